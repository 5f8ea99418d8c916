# MOVED  # ruff: noqa
from curt.permissions.accidents import accidents as accidents
