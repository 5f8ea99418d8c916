"""The adapters by agent name. Each of an adapter's modules loads when it is first needed."""

from collections.abc import Iterable
from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

from curt.errors import CurtError, did_you_mean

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


def agent_behind(payloads: Iterable[dict[str, Any]]) -> str:
    """The agent that sent payloads with no `--agent`. Only Codex's can be recognised."""
    return "codex" if any(map(_is_from_codex, payloads)) else DEFAULT_AGENT


def _is_from_codex(fields: dict[str, Any]) -> bool:
    transcript = str(fields.get("transcript_path")).replace("\\", "/").rpartition("/")[2]
    has_turn = "turn_id" in fields and "model" in fields
    return has_turn or transcript.startswith("rollout-") or fields.get("tool_name") == "apply_patch"


def _module(agent: str, part: str) -> object:
    if agent not in _PACKAGES:
        hint = did_you_mean(agent, AGENTS) or f"curt knows {', '.join(AGENTS)}"
        raise CurtError(f"unknown agent `{agent}`", hint)
    return import_module(f"{_PACKAGES[agent]}.{part}")
