"""The adapters by agent name. Each of an adapter's modules loads when it is first needed."""

import os
from collections.abc import Iterable, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

from curt.errors import CurtError, did_you_mean
from curt.support.checkouts import home_of

if TYPE_CHECKING:
    from curt.agents.protocol import Headless, Hooks, Settings, Transcripts, UserHook

DEFAULT_AGENT = "claude-code"

_PACKAGES = {"claude-code": "curt.agents.claude", "codex": "curt.agents.codex"}

AGENTS = tuple(_PACKAGES)


def hooks_of(agent: str) -> "Hooks":
    return cast("Hooks", _module(agent, "hooks"))


def settings_of(agent: str) -> "Settings":
    return cast("Settings", _module(agent, "settings"))


def transcripts_of(agent: str) -> "Transcripts":
    return cast("Transcripts", _module(agent, "transcript"))


def headless_of(agent: str) -> "Headless":
    return cast("Headless", _module(agent, "headless"))


def user_hook_of(agent: str) -> "UserHook":
    return cast("UserHook", _module(agent, "user_hook"))


def moved_folders(environment: Mapping[str, str]) -> dict[str, str]:
    """Each agent's own folder that is not in its usual place, by its usual name."""
    moved = {}
    for settings in map(settings_of, AGENTS):
        folder = os.path.normpath(settings.config_folder(environment))
        if folder.startswith("/") and folder != os.path.join(home_of(environment), settings.FOLDER):
            moved[settings.FOLDER] = folder
    return moved


def agent_behind(payloads: Iterable[dict[str, Any]], claimed: str | None = None) -> str:
    """The agent that sent the payloads. Their signs outrank `--agent`, since entries get copied.

    The wrong agent's reply is unsafe: Codex runs what gets `ask`, and Claude Code takes the
    `allow` of a rewrite for the user's permission.
    """
    for fields in payloads:
        if "prompt_id" in fields:
            return "claude-code"
        if _is_from_codex(fields):
            return "codex"
    return claimed or DEFAULT_AGENT


def _is_from_codex(fields: dict[str, Any]) -> bool:
    transcript = str(fields.get("transcript_path")).replace("\\", "/").rpartition("/")[2]
    has_turn = "turn_id" in fields and "model" in fields
    return has_turn or transcript.startswith("rollout-") or fields.get("tool_name") == "apply_patch"


def _module(agent: str, part: str) -> object:
    if agent not in _PACKAGES:
        hint = did_you_mean(agent, AGENTS) or f"curt knows {', '.join(AGENTS)}"
        raise CurtError(f"unknown agent `{agent}`", hint)
    return import_module(f"{_PACKAGES[agent]}.{part}")
