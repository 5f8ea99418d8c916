# MOVED  # ruff: noqa
