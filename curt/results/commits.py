# MOVED  # ruff: noqa
from curt.analysis.commits import Commit as Commit
from curt.analysis.commits import commits_of as commits_of
