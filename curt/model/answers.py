# MOVED  # ruff: noqa
from curt.model.calls import HookAnswer as HookAnswer
