# MOVED  # ruff: noqa
from curt.model.session import facts_of as facts_of
