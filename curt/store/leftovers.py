# MOVED  # ruff: noqa
from curt.store.removals import leftovers_of as leftovers_of
