# MOVED  # ruff: noqa
from curt.policy.file import PolicyFinding as PolicyFinding
from curt.policy.file import in_order as in_order
