"""The hook payloads that have the same form in several agents, as events."""

from collections.abc import Mapping

from curt.agents.payload import Kind, Payload, input_of, required
from curt.model.events import Call, End, Event, Message, Note, Start
from curt.store.ledger import Ledger
from curt.support.codec import Json, text_of

CALL_EVENT = "PreToolUse"
SKILL_EVENT = "PreSkillShellCommand"  # Claude Code is about to run a command in a skill's text
HOOK_PROMPT = "<hook_prompt"  # the start of the reason why a hook denied a stop in Codex

KINDS: dict[str, Kind] = {
    "SessionStart": "start",
    CALL_EVENT: "call",
    SKILL_EVENT: "call",
    "PermissionRequest": "approval",
    "Stop": "stop",
    "ConfigChange": "settings",
    "SessionEnd": "end",
}
IDENTIFYING_FIELDS = (
    "session_id",
    "hook_event_name",
    "tool_name",
    "tool_use_id",
    "agent_id",
    "cwd",
    "transcript_path",
)
INPUT_FIELDS = ("tool_input", "tool_calls")

_REFUSABLE_SETTINGS = ("user_settings", "project_settings", "local_settings")
# Sent with nearly every event, and of no use to a note.
_ROUTINE_FIELDS = frozenset(
    {"session_id", "transcript_path", "cwd", "hook_event_name", "agent_id", "prompt_id"}
    | {"turn_id", "model", "effort", "context_window", "tool_input", "tool_use_id"}
)


def recognises(fields: Json) -> bool:
    return "hook_event_name" in fields and "session_id" in fields


def payload_of(fields: Json, ts: int) -> Payload:
    def text(name: str) -> str:
        return text_of(fields.get(name))

    session, event = required(fields, "session_id"), required(fields, "hook_event_name")
    kind = KINDS.get(event, "other")
    is_subagents_stop = kind == "stop" and text("agent_id")
    if is_subagents_stop or (kind == "settings" and text("source") not in _REFUSABLE_SETTINGS):
        kind = "other"
    return Payload(
        fields,
        ts,
        session,
        event,
        kind,
        folders=(text("cwd"), text("workspace_cwd")),
        transcript=text("transcript_path"),
        subagent=text("agent_id") or None,
        call_id=text("tool_use_id") or None,
        settings_file=text("file_path"),
        is_sent_back=fields.get("stop_hook_active") is True,
    )


def situate(payload: Payload, environment: Mapping[str, str]) -> None:
    """These payloads say all that there is to know."""


def call_of(payload: Payload) -> Call:
    fields = payload.fields
    if payload.stub:  # the part that was skimmed may lack these
        fields = {"tool_use_id": f"stub-{payload.ts}", "tool_name": "unknown"} | fields
    return Call(
        ts=payload.ts,
        id=required(fields, "tool_use_id"),
        tool=required(fields, "tool_name"),
        input=input_of(fields.get("tool_input")),
        cwd=payload.folder,
        subagent=payload.subagent,
        permission_mode=payload.text("permission_mode") or None,
    )


def fields_announcing(call: Call, session: str) -> Json:
    """The reverse of `call_of`: what every version of Claude Code and Codex sends before a call."""
    return {
        "session_id": session,
        "cwd": call.cwd,
        "permission_mode": "default",
        "hook_event_name": CALL_EVENT,
        "tool_name": call.tool,
        "tool_input": call.input,
        "tool_use_id": call.id,
        **({"agent_id": call.subagent} if call.subagent else {}),
    }


def note_of(payload: Payload, call: str | None = None) -> Note:
    data = {name: value for name, value in payload.fields.items() if name not in _ROUTINE_FIELDS}
    if call is None and "tool_input" in payload.fields:
        data["tool_input"] = payload.fields["tool_input"]  # no call event stores it
    return Note(payload.ts, payload.event, call, data, subagent=payload.subagent)


def translate(payload: Payload, ledger: Ledger) -> list[Event]:
    match payload.event:
        case "SessionStart":
            return [Start(payload.ts, payload.text("source"), payload.text("model") or None)]
        case "SessionEnd":
            return [End(payload.ts, payload.text("reason"))]
        case "UserPromptSubmit":
            return [prompt_of(payload)]
        case "Stop" | "SubagentStop":
            return [_final_answer(payload)]
        case "PermissionRequest":
            tool_input = payload.fields.get("tool_input")
            call = ledger.find_open(payload.text("tool_name"), payload.subagent, tool_input)
            return [note_of(payload, call)]
        case "ConfigChange":
            return []
    return [note_of(payload)]


def prompt_of(payload: Payload) -> Message:
    text = payload.text("prompt")
    is_machine_text = text.startswith(("<task-notification>", HOOK_PROMPT))
    role = "system" if payload.subagent or is_machine_text else "user"
    id = payload.text("prompt_id") or payload.text("turn_id") or None
    return Message(payload.ts, role, text, id, subagent=payload.subagent)


def _final_answer(payload: Payload) -> Event:
    text = payload.text("last_assistant_message")
    is_compaction = payload.subagent and payload.fields.get("agent_type") == ""
    if not text or is_compaction:
        return note_of(payload)
    return Message(payload.ts, "assistant", text, subagent=payload.subagent)
