"""OpenCode's stored sessions as curt's, whether they come from its database or an export."""

import os
import re
from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from curt.agents.opencode import parts
from curt.model.events import FORMAT, Activity, Call, Event, Header, Message, Result
from curt.model.profiles.opencode import PROFILE
from curt.model.session import Session
from curt.model.timeline import in_time_order
from curt.support.codec import Json, integer_of, list_of, object_of, text_of

_HOME = re.compile(r"(.+)/\.local/share/opencode/")
_NEVER_RAN = "No tool named "  # how version 2 answers a call that reaches no hook


class StoredSession(Struct):
    """One of OpenCode's sessions. A subagent has its own."""

    id: str
    parent: str  # of a subagent
    folder: str
    created: int
    forked_from: str = ""


# By id. Version 1 has `role` and `parts` where version 2 has `type` and `content`.
Messages = dict[str, Json]


def session_of(family: list[tuple[StoredSession, Messages]], path: str) -> Session:
    """The first of these sessions, with the events of the others, which are its subagents."""
    first = family[0][0]
    top = first.parent or first.id  # a subagent may have been exported alone
    home = _HOME.match(os.path.abspath(path))
    header = Header(first.created, FORMAT, top, PROFILE.name, first.folder, home[1] if home else "")
    header.parent = first.forked_from or None
    events = (event for each, messages in family for event in _events(each, messages, top))
    return Session(header, in_time_order(events), path)


def finished(messages: Messages) -> Messages:
    """Without the answers that the model is still working on."""
    return {
        id: message
        for id, message in messages.items()
        if _role(message) != "assistant" or _time(message, "completed")
    }


def first_time(messages: Messages) -> int:
    return min((_time(each, "created") for each in messages.values()), default=0)


def _events(session: StoredSession, messages: Messages, top: str) -> Iterator[Event]:
    subagent = None if session.id == top else session.id
    running: dict[str, str] = {}  # the call that started each background command
    for id, message in sorted(messages.items(), key=lambda m: _time(m[1], "created")):
        ts = _time(message, "created") or session.created
        events = _message_events(ts, id, message, session.folder, subagent)
        for event in filter(None, [*events, _end_of_job(ts, message, running)]):
            if isinstance(event, Result) and (job := event.detail.get(PROFILE.background_detail)):
                running[job] = event.call
            event.subagent, event.origin = subagent, "transcript"
            yield event


def _end_of_job(ts: int, message: Json, running: dict[str, str]) -> Result | None:
    """The result of a background command, if this message tells the model of its end."""
    metadata = object_of(message.get("metadata"))
    call, status = running.get(text_of(metadata.get("shellID"))), integer_of(metadata.get("exit"))
    if call is None or status is None:
        return None
    output = text_of(message.get("text"))
    return Result(ts, call, "failed" if status else "ok", output, exit_code=status or None)


def _message_events(
    ts: int, id: str, message: Json, folder: str, subagent: str | None
) -> Iterator[Activity | None]:
    content = [*map(object_of, list_of(message.get("parts") or message.get("content")))]
    text = text_of(message.get("text"))
    match _role(message):
        case "user":
            files = map(object_of, list_of(message.get("files")))
            content = content or [{"type": "text", "text": text}, *files]
            yield parts.prompt_from(ts, id, content, subagent)
            yield from parts.attachments_in(ts, id, content, folder, subagent)
        case "assistant":
            yield from _turn(ts, message, content, folder, subagent)
        case _ if text:
            yield Message(ts, "system", text, id)


def _turn(
    created: int, message: Json, content: list[Json], folder: str, subagent: str | None
) -> Iterator[Activity | None]:
    """What the model said and called in answer to one request."""
    folder = text_of(object_of(message.get("path")).get("cwd")) or folder
    uses: Counter[str] = Counter()

    def next_id(id: str) -> str:  # as the plugin numbers them
        uses[id] += 1
        return f"{id}@{created}" + (f".{uses[id] - 1}" if uses[id] > 1 else "")

    ts = created
    for part in content:
        if part.get("type") == "text" and (text := text_of(part.get("text"))).strip():
            ts = max(ts, _time(part, "start"))
            yield Message(ts, "assistant", text)
        elif part.get("type") == "tool":
            id, state = text_of(part.get("callID") or part.get("id")), object_of(part.get("state"))
            ts = _time(state, "start") or _time(part, "ran") or _time(part, "created") or ts
            ended = max(ts, _time(state, "end") or _time(part, "completed"))
            for tool, each in _calls_in(text_of(part.get("tool") or part.get("name")), state):
                version = 1 if "callID" in part else 2
                call = parts.call_from(ts, next_id(id), tool, each.get("input"), folder, version)
                call.permission_mode = text_of(message.get("agent")) or None
                yield from _with_result(call, tool, each, ended)
    model = text_of(message.get("modelID") or object_of(message.get("model")).get("id"))
    if completed := _time(message, "completed"):  # until then its tokens may change
        yield parts.usage_from(completed, created, model, message.get("tokens"), subagent)


def _calls_in(tool: str, state: Json) -> Iterator[tuple[str, Json]]:
    """A call's tool and state, and those of the calls that it made if it is a script."""
    if state.get("status") in ("pending", "streaming"):  # the model is still writing it
        return
    yield tool, state
    metadata = object_of(state.get("metadata"))
    calls = [*map(object_of, list_of(metadata.get("toolCalls")))]
    failed = [inner for inner in calls if inner.get("status") == "error"]
    for inner in calls:
        # Only an error that ended the script is on record. Any other may have been a refusal.
        if inner.get("status") == "error":
            is_told = metadata.get("error") and len(failed) == 1
            inner = inner | ({"content": state.get("content")} if is_told else {"status": ""})
        yield text_of(inner.get("tool")).replace(".", "_"), inner


def _with_result(call: Call, name: str, state: Json, ended: int) -> Iterator[Activity]:
    result = parts.result_from(ended, call, state)
    if result and result.outcome == "failed" and result.output.startswith(_NEVER_RAN):
        call.tool, call.rejected = name, True  # so it is no MCP tool
    yield call
    if result:
        result.duration_ms = ended - call.ts
        yield result


def _role(message: Json) -> str:
    return text_of(message.get("role") or message.get("type"))


def _time(record: Json, name: str) -> int:
    return integer_of(object_of(record.get("time")).get(name)) or 0
