# MOVED  # ruff: noqa
from curt.agents.codex.calls import read_output as read_output
