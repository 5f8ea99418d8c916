# MOVED  # ruff: noqa
from curt.permissions.claude.entries import parse_entry as parse_entry
