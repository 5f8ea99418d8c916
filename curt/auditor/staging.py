# MOVED  # ruff: noqa
from curt.auditor.tables import encode as encode
