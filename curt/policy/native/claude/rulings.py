# MOVED  # ruff: noqa
from curt.permissions.claude.rulings import deciding as deciding
