"""Files that the client reads for a prompt, as for `@.env`, recorded as calls of `Read`.

No hook event announces them. The transcript has them, but it lags and can be switched off. So the
hook opens a call for each file that the prompt names, and settles it when the agent next acts:
from the transcript if that tells, and otherwise as read. The transcript also supplies the files
that the prompt does not name, such as those in the text of a slash command.
"""

import os
import re
from collections.abc import Iterator

from msgspec import Struct

from curt.agents.claude.responses import add_response
from curt.agents.content import content_text
from curt.agents.payload import Payload
from curt.model.events import ATTACHED, Call, Event, Result
from curt.store.ledger import Ledger
from curt.support.codec import Json, fingerprint, object_of, parse_json, text_of
from curt.support.limits import MIB

_KINDS = ("file", "already_read_file", "selected_lines_in_ide")
# `@"my file"`, or `@file` without the punctuation after it.
_MENTION = re.compile(r'(?<![^\s。、？！])@(?:"([^"\n]{1,4096})"|(\S{0,4096}[A-Za-z0-9_]))')
_TAIL_BYTES = MIB  # of the transcript, so that a call costs the same in a session of any length
_NOT_ATTACHED = "The client did not attach this file."


class _Turn(Struct):
    """What the transcript has of the current prompt."""

    attachments: dict[str, Json] = {}  # by path
    prompt: bytes = b""  # the line that holds the prompt
    is_answered: bool = False  # the model has replied, so no more attachments will come


def attached_path(line: Json) -> str:
    """The file that a line of a transcript attaches. Empty if it is another kind of line."""
    attachment = object_of(line.get("attachment"))
    is_file = line.get("type") == "attachment" and attachment.get("type") in _KINDS
    return text_of(attachment.get("filename")) if is_file else ""


def result_of(ts: int, id: str, attachment: Json) -> Result:
    """The result of the read that an attachment stands for."""
    result = Result(ts, id, "ok", detail={"attached": True})
    add_response(result, attachment.get("content"), {"file_path": attachment.get("filename")})
    return result


def named_in_prompt(payload: Payload, ledger: Ledger) -> list[Call]:
    """A read of each file that a submitted prompt names with `@`."""
    paths = _mentions(payload.text("prompt"), payload, ledger)
    return [_read_call(path, payload, ledger) for path in paths if os.path.isfile(path)]


def settle(payload: Payload, ledger: Ledger) -> list[Event]:
    """The results of the reads that are open, and the reads that only the transcript shows."""
    if payload.subagent:
        return []
    turn = _current_turn(payload)
    pending = [id for id in ledger.open if id.startswith(ATTACHED)]
    results = {id: result_of(payload.ts, id, {}) for id in pending}
    if pending and turn.is_answered:
        prompt = content_text(object_of(_parsed(turn.prompt).get("message")).get("content"))
        for path in _mentions(prompt, payload, ledger):
            id = _call_id(path, payload)
            if id in results:  # a deny rule or the file's size may have kept it out
                results[id] = Result(payload.ts, id, "refused", _NOT_ATTACHED)
    calls = []
    for path, attachment in turn.attachments.items():
        id = _call_id(path, payload)
        if ledger.settled.get(id) != "ok":
            calls.append(_read_call(path, payload, ledger))
            results[id] = result_of(payload.ts, id, attachment)
    return [*calls, *results.values()]


def _mentions(prompt: str, payload: Payload, ledger: Ledger) -> Iterator[str]:
    """The absolute path behind each `@`, without a range of lines such as `#L10-20`."""
    home = ledger.header.home if ledger.header else ""
    names = ((quoted or bare).partition("#")[0] for quoted, bare in _MENTION.findall(prompt))
    for name in dict.fromkeys(names):
        path = home + name[1:] if name.startswith("~/") else name
        yield os.path.normpath(os.path.join(payload.text("cwd"), path))


def _call_id(path: str, payload: Payload) -> str:
    """The id of a file's read. Every hook process gets the same, so the ledger drops repeats."""
    return ATTACHED + fingerprint([payload.text("prompt_id") or payload.text("prompt"), path])


def _read_call(path: str, payload: Payload, ledger: Ledger) -> Call:
    call = Call(
        payload.ts, _call_id(path, payload), "Read", {"file_path": path}, payload.text("cwd")
    )
    if os.path.isfile(path) and os.path.realpath(path) != path:
        project = ledger.header.project if ledger.header else ""
        real = {name: os.path.realpath(name) for name in (path, project) if name}
        call.links = {name: target for name, target in real.items() if target != name}
    return call


def _current_turn(payload: Payload) -> _Turn:
    """Read the current prompt and its attachments from the end of the transcript.

    Only the lines that may matter are parsed, since this runs before every call.
    """
    turn = _Turn()
    prompt_id = payload.text("prompt_id").encode()
    data = _tail(payload.transcript) if prompt_id else b""
    found = data.find(prompt_id)
    if not data or found < 0:
        return turn
    line_start = data.rfind(b"\n", 0, found) + 1
    turn.prompt, *lines = data[line_start:].split(b"\n")
    for line in lines:
        if b'"promptId"' in line and prompt_id not in line:
            break
        if b'"compact_boundary"' in line:  # the client attaches earlier files again after it
            break
        if b'"filename"' in line and (path := attached_path(record := _parsed(line))):
            turn.attachments.setdefault(os.path.normpath(path), record["attachment"])
        elif not turn.is_answered and b'"assistant"' in line:
            turn.is_answered = _parsed(line).get("type") == "assistant"
    return turn


def _tail(path: str) -> bytes:
    if not os.path.isfile(path):
        return b""
    try:
        with open(path, "rb") as file:
            file.seek(max(os.fstat(file.fileno()).st_size - _TAIL_BYTES, 0))
            return file.read(_TAIL_BYTES)
    except OSError:
        return b""


def _parsed(line: bytes) -> Json:
    try:
        return object_of(parse_json(line))
    except ValueError:
        return {}  # the client is still writing it
