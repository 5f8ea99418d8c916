# MOVED  # ruff: noqa
from curt.analysis.session import analyse

JudgedSession = analyse  # MOVED
