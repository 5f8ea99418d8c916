"""Cursor's hook payloads as events. It sends the same ones to Claude Code's entry.

Nothing in a subagent's events names its parent, so it has a log of its own.
"""

import posixpath
from collections.abc import Mapping

from curt.agents.content import counts_of
from curt.agents.cursor.results import decoded, result_of
from curt.agents.payload import Answer, Kind, Payload, input_of, mcp_tool, required
from curt.model.events import Call, Decision, End, Event, Message, Note, Result, Start, Usage
from curt.model.profiles.cursor import PROFILE
from curt.store.ledger import Ledger
from curt.support.codec import Json, integer_of, list_of, object_of, text_of

# Cursor would run a call that gets `ask`, so it is denied instead.
ANSWERS: dict[Decision, str | None] = {"allow": None, "warn": None, "ask": "deny", "deny": "deny"}

KINDS: dict[str, Kind] = {
    "sessionStart": "start",
    "preToolUse": "call",
    "stop": "stop",
    "sessionEnd": "end",
}
IDENTIFYING_FIELDS = ("conversation_id", "hook_event_name", "tool_name", "tool_use_id", "cwd")
INPUT_FIELDS = ("tool_input",)

# Sent with every event. A note needs none of them, and the address is not curt's to keep.
_ROUTINE_FIELDS = frozenset(
    {"conversation_id", "session_id", "hook_event_name", "cursor_version", "workspace_roots"}
    | {"user_email", "transcript_path", "model"}
)
_OWN_PROMPT = "curt: "  # the reason for a denied stop comes back as the user's next message


def recognises(fields: Json) -> bool:
    return "hook_event_name" in fields and "cursor_version" in fields


def payload_of(fields: Json, ts: int) -> Payload:
    session, event = required(fields, "conversation_id"), required(fields, "hook_event_name")
    if event == "stop" and fields.get("status") in ("aborted", "error"):
        event = "interrupted"  # the agent did not choose to end its turn
    return Payload(
        fields,
        ts,
        session,
        event,
        KINDS.get(event, "other"),
        folders=tuple(map(text_of, list_of(fields.get("workspace_roots")))),
        call_id=_call_id(text_of(fields.get("tool_name")), text_of(fields.get("tool_use_id"))),
        is_sent_back=bool(integer_of(fields.get("loop_count"))),
    )


def _call_id(tool: str, given: str) -> str | None:
    """The two halves of an edit may share Cursor's id, which can also have a line break in it."""
    return "-".join([tool, *given.split()]) if given else None


def situate(payload: Payload, environment: Mapping[str, str]) -> None:
    """Put the project first among a workspace's folders. A stub has none of them."""
    if project := environment.get(PROFILE.project_variable):
        payload.folders = (project, *payload.folders)


def project_root(payload: Payload, environment: Mapping[str, str], recorded: str) -> str:
    return recorded or payload.folder


def call_of(payload: Payload) -> Call:
    tool = payload.text("tool_name") if payload.stub else required(payload.fields, "tool_name")
    tool_input = input_of(decoded(payload.fields.get("tool_input")))
    cwd = payload.text("cwd")
    if tool.startswith("MCP:"):
        tool = mcp_tool(payload.text("mcp_server_name"), tool.removeprefix("MCP:"))
    elif tool == "Shell":
        given = object_of(tool_input)
        cwd = text_of(given.get("working_directory")) or text_of(given.get("cwd")) or cwd
    return Call(
        ts=payload.ts,
        id=payload.call_id or "",
        tool=tool or "unknown",
        input=tool_input,
        cwd=posixpath.normpath(posixpath.join(payload.folder, cwd)) if cwd else payload.folder,
    )


def reply(answer: Answer, payload: Payload | None) -> Json:
    """It never says `allow`, which may skip the user's own prompt."""
    if payload and payload.kind != "call":
        return {"followup_message": answer.reason} if answer.decision == "deny" else {}
    is_denied = ANSWERS[answer.decision] == "deny"
    advice = " Ask the user to do it." if answer.decision == "ask" else ""
    said = {
        "permission": "deny" if is_denied else None,
        "updated_input": None if is_denied else answer.rewritten,
        "agent_message": answer.reason + advice,
        "user_message": "\n".join(filter(None, [answer.reason.partition("\n")[0], answer.notice])),
    }
    return {name: value for name, value in said.items() if value}


def translate(payload: Payload, ledger: Ledger) -> list[Event]:
    ts = payload.ts
    match payload.event:
        case "sessionStart":
            return [Start(ts, "startup", payload.text("model") or None)]
        case "beforeSubmitPrompt":
            text = payload.text("prompt")
            role = "system" if text.startswith(_OWN_PROMPT) else "user"
            id = payload.text("generation_id") or None
            return [Message(ts, role, text, id)]
        case "preToolUse":
            return [call_of(payload)]
        case "postToolUse" | "postToolUseFailure":
            call = call_of(payload)  # repeated, in case the hook did not see it begin
            return [call, result_of(payload, call, ledger.settled.get(call.id) == "refused")]
        case "afterAgentResponse" if payload.text("text"):
            return [Message(ts, "assistant", payload.text("text"))]
        case "subagentStart" | "preCompact":
            return [_note(payload)]
        case "subagentStop":
            return [*_task_result(payload, ledger), _note(payload)]
        case "stop" | "interrupted":
            note = _note(payload)
            note.data["again"] = payload.is_sent_back
            return [*_unanswered(payload, ledger), *_usage(payload), note]
        case "sessionEnd":
            return [*_unanswered(payload, ledger), End(ts, payload.text("reason"))]
    return []  # the events for shells, files and MCP tell of the same calls again


def _note(payload: Payload) -> Note:
    data = {name: value for name, value in payload.fields.items() if name not in _ROUTINE_FIELDS}
    return Note(payload.ts, payload.event, data=data)


def _task_result(payload: Payload, ledger: Ledger) -> list[Result]:
    """The result of the call that started a subagent, which may get no event of its own."""
    id = _call_id("Task", payload.text("subagent_id"))
    if not (id and ledger.knows(id)):
        return []
    is_done = payload.text("status") == "completed"
    return [Result(payload.ts, id, "ok" if is_done else "failed", payload.text("summary"))]


def _unanswered(payload: Payload, ledger: Ledger) -> list[Result]:
    """Results for the calls still open. Claude Code's entry is not told of one that fails."""
    return [Result(payload.ts, id, "unknown") for id in ledger.open]


def _usage(payload: Payload) -> list[Usage]:
    """The tokens of a whole turn. Cursor's count of input includes what was cached."""
    names = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
    sent, output, read, written = counts_of(payload.fields, *names)
    if not (sent or output):
        return []
    turn = f"{payload.text('generation_id')}-{payload.fields.get('loop_count', 0)}"
    model = payload.text("model_id") or payload.text("model") or None
    fresh = max(sent - read - written, 0)
    return [Usage(payload.ts, turn, model, fresh, output, read, written)]
