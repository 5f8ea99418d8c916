# MOVED  # ruff: noqa
from curt.model.calls import patch_sections as patch_sections
from curt.model.calls import patched_files as patched_files
