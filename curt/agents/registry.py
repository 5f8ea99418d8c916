"""The agents' packages by name. Each module of a package loads when it is first needed."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, cast

from curt.errors import CurtError, did_you_mean
from curt.model.events import Decision
from curt.model.profiles import DEFAULT, PROFILES
from curt.support.codec import Json

if TYPE_CHECKING:
    from curt.agents.payload import Kind, Payload
    from curt.agents.protocol import Databases, Headless, Hooks, Settings, Transcripts, UserHook

DEFAULT_AGENT = DEFAULT.name
AGENTS = tuple(PROFILES)

# The modules that a package may go without, and what curt then cannot do.
_OPTIONAL = {
    "transcript": "read its history",
    "settings": "install its hook",
    "headless": "run it",
    "user_hook": "replay a hook of your own on its sessions",
}


def hooks_of(agent: str) -> "Hooks":
    return cast("Hooks", _module(agent, "hooks"))


def settings_of(agent: str) -> "Settings":
    return cast("Settings", _module(agent, "settings"))


def transcripts_of(agent: str) -> "Transcripts":
    return cast("Transcripts", _module(agent, "transcript"))


@cache
def all_transcripts() -> "list[Transcripts]":
    return [*map(transcripts_of, agents_with("transcript"))]


def database_of(path: str) -> "Databases | None":
    """The module that reads a file, if it is an agent's history and not JSON lines."""
    modules = (cast("Databases", _module(agent, "database")) for agent in agents_with("database"))
    try:
        return next((module for module in modules if module.owns(path)), None)
    except OSError:  # reading the file will report it
        return None


def headless_of(agent: str) -> "Headless":
    return cast("Headless", _module(agent, "headless"))


def user_hook_of(agent: str) -> "UserHook":
    return cast("UserHook", _module(agent, "user_hook"))


@cache
def agents_with(module: str) -> list[str]:
    """The agents whose package has an optional module."""
    from importlib.util import find_spec

    return [agent for agent in AGENTS if find_spec(_module_name(agent, module))]


def events_of(agent: str, kind: "Kind") -> list[str]:
    """The agent's own names for its hook events of a kind, the usual one first."""
    return [event for event, its_kind in hooks_of(agent).KINDS.items() if its_kind == kind]


def effect_of(decision: Decision, hooks: "Hooks", payload: "Payload") -> str | None:
    """What the agent does on a decision: ask, deny or nothing."""
    effect = hooks.ANSWERS[decision]
    if effect == "ask" and not payload.can_ask:
        return "deny" if decision == "ask" else None
    return effect


def agent_behind(payloads: Iterable[Json], claimed: str | None = None) -> str:
    """The agent that sent the payloads. Their signs outrank `--agent`, since entries get copied.

    The wrong agent's reply is unsafe: one runs a call that gets `ask`, and another takes the
    `allow` of a rewrite for the user's permission.
    """
    for fields in payloads:
        for profile in sorted(PROFILES.values(), key=lambda profile: profile.name != claimed):
            if any(_shows(fields, sign) for sign in profile.payload_signs):
                return profile.name
    return claimed or DEFAULT_AGENT


def _shows(fields: Json, sign: Mapping[str, str | None]) -> bool:
    return all(
        name not in fields
        if pattern is None
        else name in fields and re.search(pattern, str(fields[name]))
        for name, pattern in sign.items()
    )


def _module(agent: str, module: str) -> object:
    name = _module_name(agent, module)
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        if error.name == name and module in _OPTIONAL:
            raise CurtError(f"curt knows {agent}, but cannot {_OPTIONAL[module]}") from None
        raise


def _module_name(agent: str, module: str) -> str:
    if agent not in PROFILES:
        hint = did_you_mean(agent, AGENTS) or f"curt knows {', '.join(AGENTS)}"
        raise CurtError(f"unknown agent `{agent}`", hint)
    return f"curt.agents.{PROFILES[agent].package}.{module}"
