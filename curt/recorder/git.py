# MOVED  # ruff: noqa
from curt.support.checkouts import branch_at as branch_at
