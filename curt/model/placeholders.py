# MOVED  # ruff: noqa
from curt.model.events import NOT_KEPT as NOT_KEPT
from curt.model.events import PLACEHOLDER as PLACEHOLDER
from curt.model.events import PLACEHOLDER_PREFIX as PLACEHOLDER_PREFIX
