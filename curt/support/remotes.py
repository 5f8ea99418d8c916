# MOVED  # ruff: noqa
from curt.support.checkouts import repo_name as repo_name
