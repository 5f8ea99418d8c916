# MOVED  # ruff: noqa
from curt.analysis.testing import Testing as Testing
from curt.analysis.testing import testing_of as testing_of
