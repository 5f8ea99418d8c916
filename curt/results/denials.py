# MOVED  # ruff: noqa
from curt.analysis.denials import Denial as Denial
from curt.analysis.denials import denials_in as denials_in
