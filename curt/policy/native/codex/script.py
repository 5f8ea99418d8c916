# MOVED  # ruff: noqa
from curt.permissions.codex.script import split as split
