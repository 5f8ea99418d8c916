# MOVED  # ruff: noqa
from curt.policy.pr.examples import map_examples as map_examples
