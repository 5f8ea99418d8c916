# MOVED  # ruff: noqa
from curt.analysis.session import Denial as Denial
