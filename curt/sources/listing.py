# MOVED  # ruff: noqa
from curt.sources.upkeep import summaries as summaries
from curt.sources.selection import read_log as read_log
from curt.sources.log_cache import _FEW_BYTES as _FEW_BYTES
