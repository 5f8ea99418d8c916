"""Read a conversation file as a session. Its writers spell tool calls in several ways."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

import msgspec

from curt.agents.codex.calls import decode_if_json, parse_call, read_output
from curt.errors import CurtError
from curt.model import events
from curt.model.events import FORMAT, Call, Event, Header, Message, Note, Result, Usage
from curt.model.session import Session
from curt.redaction.redactor import AnyEvent
from curt.sources.conversation import standard, wranglebot
from curt.sources.conversation.standard import EXTRA, FOREIGN_FIELDS
from curt.support.codec import Json, integer_of, list_of, object_of, text_of, to_json

_CALL_LISTS = ("toolCalls", "tool_calls")
_ARGUMENTS = ("arguments", "args")
_LINKS = ("toolCallId", "tool_call_id")
_TOOL_NAMES = ("toolName", "tool_name")
_ERROR_FLAGS = ("isError", "tool_error")
_TOKENS = ("tokens", "usage")
_SENT = ("input", "inputTokens", "promptTokens", "input_tokens", "totalTokens")
_RECEIVED = ("output", "outputTokens", "completionTokens", "output_tokens")


def read_conversation(data: bytes, path: str) -> Session:
    try:
        document = standard.parse(data)
    except ValueError as error:
        raise CurtError(f"{path} is not a valid conversation file: {error}") from None
    conversation = document["conversation"]
    writer = text_of(document.get("generator"))
    header = Header(
        ts=integer_of(conversation["createdAt"]) or 0,
        format=FORMAT,
        session=conversation["id"] or PurePath(path).stem,
        agent=writer.replace("@", " ").partition(" ")[0] or "unknown",
        project=text_of(conversation.get("cwd")),
    )
    if writer.startswith("wranglebot"):
        header.agent = wranglebot.agent_of(conversation["messages"])
        return Session(header, [*wranglebot.read(conversation["messages"])], path)
    reader = _MessageReader(is_from_curt=EXTRA in conversation)
    found = [event for message in conversation["messages"] for event in reader.read(message)]
    if not reader.is_from_curt:
        if not any(isinstance(event, Usage) for event in found):
            found += _usage(conversation, "conversation", header.ts)
        found.append(Note(header.ts, FOREIGN_FIELDS, data=_foreign(document), origin="transcript"))
    extra = object_of(conversation.get(EXTRA))
    return Session(_restore(header, extra), [*_attached(extra), *found], path)


class _MessageReader:
    """Turns messages into events, and pairs each tool result with its call."""

    def __init__(self, is_from_curt: bool) -> None:
        self.is_from_curt = is_from_curt
        self._ids: set[str] = set()
        self._unanswered: list[tuple[str, Call]] = []  # with the id that the writer gave it

    def read(self, message: Json) -> Iterator[Event]:
        ts = integer_of(message["timestamp"]) or 0
        extra = object_of(message.get(EXTRA))
        if message["role"] == "tool":
            yield from self._result(message, ts)
        elif message["content"] or extra.get("type") == "message":
            said = Message(
                ts, message["role"], message["content"], message["id"], origin="transcript"
            )
            yield _restore(said, extra)
        for entry in map(object_of, list_of(_first(message, _CALL_LISTS))):
            name = text_of(entry.get("name"))
            arguments = decode_if_json(_first(entry, _ARGUMENTS))
            yield _restore(self._call(text_of(entry.get("id")), name, arguments, ts), extra)
        if not self.is_from_curt:
            yield from _usage(message, self._unique(f"usage-{message['id']}"), ts)
        yield from _attached(extra)

    def _unique(self, id: str) -> str:
        """An id that no earlier event has. A writer's own may be empty, or repeat."""
        unique = id if id and id not in self._ids else f"{id}#{len(self._ids) + 1}"
        self._ids.add(unique)
        return unique

    def _call(self, id: str, name: str, arguments: Any, ts: int) -> Call:
        tool, tool_input, cwd, *_ = parse_call(name, arguments)
        if self.is_from_curt:
            tool = name
            tool_input = arguments if isinstance(arguments, dict) else None
        call = Call(ts, self._unique(id), tool, tool_input, cwd, origin="transcript")
        self._unanswered.append((id, call))
        return call

    def _result(self, message: Json, ts: int) -> Iterator[Event]:
        link = text_of(_first(message, _LINKS))
        name = text_of(_first(message, _TOOL_NAMES))
        waiting = (
            (id, call)
            for id, call in self._unanswered
            if id == link or (not link and name in ("", call.tool))
        )
        if (answered := next(waiting, None)) is None:
            yield self._call(link, name or "unknown", None, ts)  # only the result was kept
            answered = self._unanswered[-1]
        self._unanswered.remove(answered)
        output = read_output(message["content"])
        failed = _first(message, _ERROR_FLAGS) or output.exit_code
        result = Result(ts, answered[1].id, "failed" if failed else "ok", message["content"])
        result.exit_code = output.exit_code or None
        result.origin = "transcript"
        yield _restore(result, object_of(message.get(EXTRA)))


def _first(fields: Json, names: tuple[str, ...]) -> Any:
    return next((fields[name] for name in names if fields.get(name) is not None), None)


def _usage(holder: Json, id: str, ts: int) -> Iterator[Usage]:
    tokens = object_of(_first(holder, _TOKENS))
    sent, received = (integer_of(_first(tokens, names)) or 0 for names in (_SENT, _RECEIVED))
    if sent or received:
        yield Usage(
            ts, id, text_of(holder.get("model")) or None, sent, received, origin="transcript"
        )


def _restore(event: AnyEvent, extra: Json) -> AnyEvent:
    """The event as curt exported it, if `extra` holds the rest of an event of its type."""
    kind = type(event).__name__.lower()
    if extra.get("type") != kind:
        return event
    shown = {name: getattr(event, name) for name in ("ts", *standard.SHOWN_FIELDS[kind])}
    try:
        return msgspec.convert(extra | shown, type(event))
    except msgspec.ValidationError:
        return event


def _attached(extra: Json) -> Iterator[Event]:
    """The events that an export attached to a message, such as verdicts."""
    for fields in list_of(extra.get("then")):
        try:
            yield events.decode(to_json(fields).encode())
        except ValueError:
            continue


def _foreign(document: Json) -> Json:
    """The fields that curt does not read, kept so that an export can write them back."""

    def others(fields: Json, known: Any) -> Json:
        return {name: value for name, value in fields.items() if name not in known}

    conversation = document["conversation"]
    read = {*standard.MESSAGE_FIELDS, *_CALL_LISTS, *_LINKS, *_ERROR_FLAGS}
    messages = {message["id"]: others(message, read) for message in conversation["messages"]}
    return {
        "document": others(
            document, ("curt", "version", "conversation", "generator", "extensions")
        ),
        "conversation": others(conversation, ("id", "messages")),
        "messages": {id: fields for id, fields in messages.items() if fields},
    }
