"""One adapter per agent turns its payloads into events. Nothing else asks which agent it was."""

from importlib import import_module
from typing import TYPE_CHECKING, cast

from curt.errors import CurtError, did_you_mean

if TYPE_CHECKING:
    from curt.agents.adapter import Hooks, Settings

DEFAULT_AGENT = "claude-code"

_PACKAGES = {"claude-code": "curt.agents.claude"}

AGENTS = tuple(_PACKAGES)


def hooks_of(agent: str) -> "Hooks":
    return cast("Hooks", _module(agent, "hooks"))


def settings_of(agent: str) -> "Settings":
    return cast("Settings", _module(agent, "settings"))


def _module(agent: str, part: str) -> object:
    if agent not in _PACKAGES:
        hint = did_you_mean(agent, AGENTS) or f"curt knows {', '.join(AGENTS)}"
        raise CurtError(f"unknown agent `{agent}`", hint)
    return import_module(f"{_PACKAGES[agent]}.{part}")
