"""What `plugin.js` sends, as events, and the replies that it takes."""

from collections.abc import Mapping

from curt.agents.opencode import parts
from curt.agents.payload import Answer, Kind, Payload, required
from curt.model.events import Call, Decision, Event, Message, Note
from curt.store.ledger import Ledger
from curt.support.codec import Json, integer_of, list_of, object_of, text_of

PROMPT, CALL, RESULT = "chat.message", "tool.execute.before", "tool.execute.after"
USAGE, STOP = "session.step.ended", "session.idle"

KINDS: dict[str, Kind] = {CALL: "call", STOP: "stop"}
# Version 1 cannot ask. Version 2 can, but `--auto` says yes, and a plugin is not told of that flag.
ANSWERS: dict[Decision, str | None] = {"allow": None, "warn": None, "ask": "deny", "deny": "deny"}
IDENTIFYING_FIELDS = ("sessionID", "opencodeEvent", "subagentID", "callID", "tool", "directory")
INPUT_FIELDS = ("args",)


def recognises(fields: Json) -> bool:
    return "opencodeEvent" in fields and "sessionID" in fields


def payload_of(fields: Json, ts: int) -> Payload:
    session, event = required(fields, "sessionID"), required(fields, "opencodeEvent")
    subagent = text_of(fields.get("subagentID")) or None
    return Payload(
        fields,
        ts,
        session,
        event,
        "other" if subagent and event == STOP else KINDS.get(event, "other"),
        folders=(text_of(fields.get("directory")),),
        subagent=subagent,
        call_id=text_of(fields.get("callID")) or None,
        is_sent_back=fields.get("isSentBack") is True,
    )


def situate(payload: Payload, environment: Mapping[str, str]) -> None:
    if payload.kind == "stop":
        from curt.agents.opencode.transcript import database_path

        payload.transcript = str(database_path(environment))


def project_root(payload: Payload, environment: Mapping[str, str], recorded: str) -> str:
    return recorded or payload.folder


def call_of(payload: Payload) -> Call:
    id, tool = required(payload.fields, "callID"), required(payload.fields, "tool")
    arguments, version = payload.fields.get("args"), integer_of(payload.fields.get("version")) or 2
    call = parts.call_from(payload.ts, id, tool, arguments, payload.folder, version)
    call.subagent = payload.subagent
    call.permission_mode = payload.text("agent") or None
    return call


def translate(payload: Payload, ledger: Ledger) -> list[Event]:
    ts, fields, subagent = payload.ts, payload.fields, payload.subagent
    event: Event | None
    if payload.event == CALL:
        event = call_of(payload)
    elif payload.event == RESULT:
        call = call_of(payload)
        if result := parts.result_from(ts, call, object_of(fields.get("state"))):
            result.input = call.input
        return [call, result] if result else []
    elif payload.event == PROMPT:
        return _prompt(payload, ledger)
    elif payload.event == STOP and payload.text("text").strip():
        event = Message(ts, "assistant", payload.text("text"), subagent=subagent)
    elif payload.event == USAGE:
        model, tokens = payload.text("model"), fields.get("tokens")
        event = parts.usage_from(ts, fields.get("created"), model, tokens, subagent)
    else:
        event = Note(ts, payload.event, data=fields, subagent=subagent)
    return [event] if event else []


def _prompt(payload: Payload, ledger: Ledger) -> list[Event]:
    ts, id, subagent = payload.ts, payload.text("messageID"), payload.subagent
    given = [*map(object_of, list_of(payload.fields.get("parts")))]
    reads = [*parts.attachments_in(ts, id, given, payload.folder, subagent)]
    if any(isinstance(read, Call) and ledger.knows(read.id) for read in reads):
        return []  # a second plugin repeats it
    message = parts.prompt_from(ts, id, given, subagent)
    return [message, *reads] if message else [*reads]


def reply(answer: Answer, payload: Payload | None) -> Json:
    fields: Json = {"notice": answer.notice}
    if answer.decision == "ask":
        fields["deny"] = f"{answer.reason} Ask the user to do it."
    elif answer.decision == "deny":
        fields["deny"] = answer.reason or "curt: denied"
    else:
        fields |= {"warning": answer.reason, "args": answer.rewritten}
    return {name: value for name, value in fields.items() if value}
