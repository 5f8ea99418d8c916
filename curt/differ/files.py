# MOVED  # ruff: noqa
from curt.differ.file_diff import EditDifference as EditDifference
from curt.differ.file_diff import FinalEdit as FinalEdit
