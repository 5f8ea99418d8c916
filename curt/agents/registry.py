"""One adapter per agent turns its payloads and transcripts into events.

Nothing else asks which agent it was. An adapter's modules load only when they are needed.
"""

from collections.abc import Iterable
from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

from curt.errors import CurtError, did_you_mean

if TYPE_CHECKING:
    from curt.agents.protocol import Headless, Hooks, Settings, Transcripts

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


def agent_behind(payloads: Iterable[dict[str, Any]]) -> str:
    """For payloads that came with no `--agent`. Codex's have signs, and Claude Code's none."""
    for fields in payloads:
        transcript = str(fields.get("transcript_path")).replace("\\", "/").rpartition("/")[2]
        has_turn = "turn_id" in fields and "model" in fields
        if (
            has_turn
            or transcript.startswith("rollout-")
            or fields.get("tool_name") == "apply_patch"
        ):
            return "codex"
    return DEFAULT_AGENT


def _module(agent: str, part: str) -> object:
    if agent not in _PACKAGES:
        hint = did_you_mean(agent, AGENTS) or f"curt knows {', '.join(AGENTS)}"
        raise CurtError(f"unknown agent `{agent}`", hint)
    return import_module(f"{_PACKAGES[agent]}.{part}")
