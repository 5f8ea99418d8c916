"""The hook events and handlers that have the same form in both agents."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from curt.agents.payload import Payload
from curt.model.events import End, Event, Message, Start
from curt.store.ledger import Ledger
from curt.support.codec import Json

HOOK_PROMPT = "<hook_prompt"  # the start of the reason why a hook denied a stop in Codex


class Versions(NamedTuple):
    tested: str
    oldest: str  # that can have the hook
    trouble: str  # what an older one does


def system_path(path: str, environment: Mapping[str, str]) -> str:
    """Where an administrator's file is. `CURT_SYSTEM_ROOT` stands in for `/`, to try one out."""
    return environment.get("CURT_SYSTEM_ROOT", "").rstrip("/") + path


def translate(payload: Payload, ledger: Ledger) -> list[Event]:
    match payload.event:
        case "SessionStart":
            return [Start(payload.ts, payload.text("source"), payload.text("model") or None)]
        case "SessionEnd":
            return [End(payload.ts, payload.text("reason"))]
        case "UserPromptSubmit":
            return [prompt(payload)]
        case "Stop" | "SubagentStop":
            return [_final_answer(payload)]
        case "PermissionRequest":
            tool_input = payload.fields.get("tool_input")
            call = ledger.find_open(payload.text("tool_name"), payload.subagent, tool_input)
            return [payload.note(call)]
    return [payload.note()]


def prompt(payload: Payload) -> Message:
    text = payload.text("prompt")
    is_machine_text = text.startswith(("<task-notification>", HOOK_PROMPT))
    role = "system" if payload.subagent or is_machine_text else "user"
    id = payload.text("prompt_id") or payload.text("turn_id") or None
    return Message(payload.ts, role, text, id, subagent=payload.subagent)


def _final_answer(payload: Payload) -> Event:
    text = payload.text("last_assistant_message")
    is_compaction = payload.subagent and payload.fields.get("agent_type") == ""
    if not text or is_compaction:
        return payload.note()
    return Message(payload.ts, "assistant", text, subagent=payload.subagent)


def command_handlers(command: str, events: Iterable[str], end_seconds: int) -> dict[str, Json]:
    by_event: dict[str, Json] = {event: {"type": "command", "command": command} for event in events}
    by_event["SessionEnd"]["timeout"] = end_seconds
    return by_event
