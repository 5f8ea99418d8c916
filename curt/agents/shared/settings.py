"""What the agents' settings have in common, and the made-up session that tries them out."""

from collections.abc import Iterable, Mapping

from curt.agents.shared.payloads import CALL_EVENT, KINDS, fields_announcing
from curt.model.events import Call
from curt.support.codec import Json, object_of

# Copilot CLI runs Claude Code's entry too, and blocks a call if that fails. It sets this variable.
BLOCKS_ON_FAILURE_VARIABLE = "COPILOT_CLI"


def system_path(path: str, environment: Mapping[str, str]) -> str:
    """Where an administrator's file is. `CURT_SYSTEM_ROOT` stands in for `/`, to try one out."""
    return environment.get("CURT_SYSTEM_ROOT", "").rstrip("/") + path


def command_handlers(
    command: str, blocking: str | None, events: Iterable[str], end_seconds: int
) -> dict[str, Json]:
    handlers: dict[str, Json] = {event: {"type": "command", "command": command} for event in events}
    handlers["SessionEnd"]["timeout"] = end_seconds
    for event, handler in handlers.items():
        if blocking and KINDS.get(event) == "call":
            handler |= {"command": blocking, "onFailure": "block"}
    return handlers


def trial_payloads(session: str, call: Call) -> dict[str, Json]:
    start = {"session_id": session, "hook_event_name": "SessionStart", "source": "startup"}
    return {"SessionStart": start | {"cwd": call.cwd}, CALL_EVENT: fields_announcing(call, session)}


def stops_call(reply: Json) -> bool:
    return object_of(reply.get("hookSpecificOutput")).get("permissionDecision") in ("ask", "deny")
