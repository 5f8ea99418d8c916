# MOVED  # ruff: noqa
from curt.sources.upkeep import summaries as summaries
