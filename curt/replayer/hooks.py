# MOVED  # ruff: noqa
from curt.permissions.hooks import consult as consult
