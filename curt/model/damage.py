# MOVED  # ruff: noqa
from curt.model.events import Damage as Damage
