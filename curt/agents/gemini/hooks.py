"""Gemini CLI's hook payloads as events, and the replies that it takes."""

from collections.abc import Mapping

from curt.agents.gemini import calls, live
from curt.agents.gemini.prompts import SENT_BACK, attachments_in, message_in
from curt.agents.jsonl import milliseconds
from curt.agents.missing_results import missing_results
from curt.agents.payload import Answer, Kind, Payload, mcp_tool, required
from curt.agents.shared import payloads
from curt.model.events import Call, Decision, End, Event, Message, Note, Start
from curt.model.profiles.gemini import PROFILE
from curt.store.ledger import Ledger
from curt.support.codec import Json, object_of, text_of

CALL_EVENT = "BeforeTool"
KINDS: dict[str, Kind] = {
    "SessionStart": "start",
    CALL_EVENT: "call",
    "Notification": "approval",
    "AfterAgent": "stop",
    "SessionEnd": "end",
}
ANSWERS: dict[Decision, str | None] = {"allow": None, "warn": None, "ask": "ask", "deny": "deny"}
IDENTIFYING_FIELDS = (
    "session_id",
    "hook_event_name",
    "tool_name",
    "cwd",
    "transcript_path",
    "timestamp",
)
INPUT_FIELDS = ("tool_input",)

_NO_REPLY = "[no response text]"

recognises = payloads.recognises


def payload_of(fields: Json, ts: int) -> Payload:
    session, event = required(fields, "session_id"), required(fields, "hook_event_name")
    payload = Payload(fields, ts, session, event, KINDS.get(event, "other"))
    payload.folders = (payload.text("cwd"),)
    payload.transcript = payload.text("transcript_path")
    payload.is_sent_back = fields.get("stop_hook_active") is True
    payload.sent = milliseconds(fields.get("timestamp"))
    return payload


def situate(payload: Payload, environment: Mapping[str, str]) -> None:
    chat, session = payload.transcript, payload.session
    if payload.event in (CALL_EVENT, "AfterTool"):
        tool, arguments = payload.text("tool_name"), payload.fields.get("tool_input")
        ids, payload.subagent = live.scheduled(chat, session, tool, arguments)
        if tool == calls.EDIT and (edit := object_of(arguments)).get("old_string"):
            path = calls.without_mention(text_of(edit.get("file_path")), payload.folder)
            edit["file_path"] = live.edited_path(path, payload.folder)
    if payload.kind == "call":
        payload.call_ids = ids
        payload.can_ask = live.is_attended(chat, session)  # with nobody there it waits for ever
    if payload.kind == "stop":
        payload.is_sent_back |= live.was_sent_back(chat)


def project_root(payload: Payload, environment: Mapping[str, str], recorded: str) -> str:
    return recorded or payload.folder


def call_of(payload: Payload) -> Call:
    fields = ({"tool_name": "unknown"} if payload.stub else {}) | payload.fields
    tool = required(fields, "tool_name")
    if mcp := object_of(fields.get("mcp_context")):
        tool = mcp_tool(text_of(mcp.get("server_name")), text_of(mcp.get("tool_name")) or tool)
    call = calls.call_of(payload.ts, "", tool, fields.get("tool_input"), payload.folder)
    call.subagent = payload.subagent
    return call


def translate(payload: Payload, ledger: Ledger) -> list[Event]:
    match payload.event:
        case "SessionStart":
            return [Start(payload.ts, payload.text("source"))]
        case "BeforeAgent":
            return _prompt(payload, ledger)
        case "BeforeTool":
            return [call_of(payload)]
        case "AfterTool":
            return _ended_call(payload)
        case "Notification":
            data = {name: payload.text(name) for name in ("notification_type", "message")}
            return [Note(payload.ts, payload.event, data=data)]
        case "AfterAgent":
            return [*missing_results(PROFILE.name, payload, ledger), _final_answer(payload)]
        case "SessionEnd":
            end = End(payload.ts, payload.text("reason"))
            return [*missing_results(PROFILE.name, payload, ledger), end]
    return []  # the rest come with every request to the model, and tell nothing new


def _prompt(payload: Payload, ledger: Ledger) -> list[Event]:
    text = payload.text("prompt")
    reads = [*attachments_in(text, payload.ts, payload.folder, payload.sent)]
    if any(isinstance(read, Call) and ledger.knows(read.id) for read in reads):
        return []  # another entry has stored this prompt
    return [*filter(None, [message_in(text, payload.ts), *reads])]


def _ended_call(payload: Payload) -> list[Event]:
    call, response = call_of(payload), object_of(payload.fields.get("tool_response"))
    output = calls.text_in(response.get("llmContent"))
    failure = response.get("error")
    error = text_of(object_of(failure).get("message")) or output if failure else None
    result = calls.result_of(payload.ts, call, output, error, response.get("returnDisplay"))
    result.input = call.input
    if payload.stub:
        result.outcome = "unknown"
    return [call, result]


def _final_answer(payload: Payload) -> Event:
    """The turn's last message. The payload has all of the turn's text, in one piece."""
    text = payload.text("prompt_response").strip()
    if text in ("", _NO_REPLY):
        return Note(payload.ts, payload.event, data={"stop_hook_active": payload.is_sent_back})
    last = live.last_reply(payload.transcript)
    return Message(payload.ts, "assistant", last if last and text.endswith(last) else text)


def reply(answer: Answer, payload: Payload | None) -> Json:
    """The person is shown `systemMessage`, and the model `reason`. It never says `allow`."""
    is_call = payload is None or payload.kind == "call"
    fields: Json = {}
    shown = [answer.notice]
    if answer.decision == "deny":
        fields = {"decision": "deny", "reason": ("" if is_call else SENT_BACK) + answer.reason}
    elif is_call:
        shown.insert(0, answer.reason)
        if answer.decision == "ask":
            fields["decision"] = "ask"
        if answer.rewritten:
            fields["hookSpecificOutput"] = {"tool_input": answer.rewritten}
    if any(shown):
        fields["systemMessage"] = "\n".join(filter(None, shown))
    return fields
