"""Gemini CLI's chat files as the events that the hook would have recorded, and a few more.

A chat is a header and its messages, and a message is written again whenever it changes. Later
lines may rewind the chat or shorten it for the model. They are passed over: all of it did happen.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from curt.agents.content import counts_of
from curt.agents.gemini.calls import EDIT, call_of, id_of, result_of, text_in, tool_of
from curt.agents.gemini.prompts import attachments_in, message_in
from curt.agents.jsonl import Record, milliseconds
from curt.errors import CurtError
from curt.model.events import BATCH, FORMAT, Activity, Call, Header, Message, Note, Result, Usage
from curt.model.profiles.gemini import PROFILE
from curt.model.session import Session
from curt.model.site import Site, home_above
from curt.support.codec import Json, list_of, object_of, parse_json, read_text, text_of, to_json
from curt.support.files import stamp

SIGNS = (b'"projectHash"',)

_CHATS = "chats"
_PROJECT_FILE = ".project_root"
_NOTICES = ("info", "warning", "error")  # what the client itself showed the person
_ABSOLUTE_PATH = re.compile(r'(?<=")(?:/|[A-Za-z]:\\\\)[^"\n]{1,1000}')
_REFUSED = re.compile(
    r"Tool execution (?:blocked|denied|for )|Agent execution stopped by hook"
    r"|\[Operation Cancelled\] (?:Reason: )?User (?:denied|did not allow)"
)
# The client turns these away before any hook hears of them.
_REJECTED = re.compile(
    r'Tool ".*" not found|params\b|Path not in workspace|File path .* is ignored by'
    r"|(?:File path|Path|Directory) .*(?:must be|not within)|The '\w+' parameter|Command cannot be"
)


def history(environment: Mapping[str, str]) -> list[Path]:
    chats = Path(PROFILE.user_folder(environment), "tmp").glob(f"*/{_CHATS}/**/*.json*")
    return sorted(path for path in chats if path.suffix in (".json", ".jsonl"))


def companions(path: Path) -> list[Path]:
    """The subagents' files. A chat's name ends as their folder's begins, with the session's id."""
    start = path.stem.rpartition("-")[2]
    return sorted(path.parent.glob(f"{start}*/*.json*")) if start.isalnum() else []


def kept_elsewhere(path: str) -> object:
    folder = _project_folder(path)
    return stamp(str(folder / _PROJECT_FILE)) if folder else None


def reaches_hooks(call: Call) -> bool:
    return not call.is_attachment


def recognises(record: Json) -> bool:
    is_message = "id" in record and "timestamp" in record and "content" in record
    return "projectHash" in record or (is_message and record.get("type") in ("user", "gemini"))


def read(records: Iterable[Record], path: str) -> list[Session]:
    header: Json = {}
    messages: dict[object, Json] = {}
    for number, record in records:
        changed = object_of(record.get("$set")) or record
        header = {name: value for name, value in changed.items() if name != "messages"} | header
        for at, message in enumerate(map(object_of, list_of(changed.get("messages")))):
            messages.setdefault(text_of(message.get("id")) or (number, at), message)
        if "type" in record:
            messages[text_of(record.get("id")) or number] = record
    return _sessions(header, [*messages.values()], path)


def _sessions(header: Json, messages: list[Json], path: str) -> list[Session]:
    own_id = text_of(header.get("sessionId"))
    session_id, subagent = own_id or Path(path).stem, None
    folder = Path(path).absolute().parent
    if folder.parent.name == _CHATS:
        session_id, subagent = folder.name, session_id
    project = _project(text_of(header.get("projectHash")), messages, path)
    unknown: Counter[str] = Counter()
    events = [event for message in messages for event in _events_in(message, project, unknown)]
    for event in events:
        event.origin, event.subagent = "transcript", subagent
        if subagent and isinstance(event, Message) and event.role == "user":
            event.role = "system"
    if not events:
        return []
    started = milliseconds(header.get("startTime")) or events[0].ts
    home = Site.of(project).home or home_above(path)
    facts = Header(started, FORMAT, session_id, PROFILE.name, project, home)
    problems = [] if own_id or subagent else ["its header is missing, so it is named by its file"]
    return [Session(facts, [*events], path, problems, unknown_types=dict(unknown))]


def _events_in(message: Json, project: str, unknown: Counter[str]) -> Iterator[Activity]:
    kind, id = text_of(message.get("type")), text_of(message.get("id")) or None
    ts, text = milliseconds(message.get("timestamp")), text_in(message.get("content")).strip()
    if kind == "user":
        parts = map(object_of, list_of(message.get("content")))
        if not any("functionResponse" in part for part in parts):  # its call has that too
            if prompt := message_in(text, ts):
                prompt.id = id
                yield prompt
            yield from attachments_in(text, ts, project, id)
    elif kind == "gemini":
        if text:
            role = "system" if text.startswith(PROFILE.interruptions) else "assistant"
            yield Message(ts, role, text, id)
        if message.get("tokens"):
            yield _usage(message, ts, id)
        yield from _calls(message, ts, project)
    elif kind not in _NOTICES:
        unknown[kind or "(no type)"] += 1


def _usage(message: Json, ts: int, id: str | None) -> Usage:
    """`input` includes the cached tokens, and `output` lacks the thoughts, which are billed."""
    names = ("input", "tool", "cached", "output", "thoughts")
    sent, tools, cached, received, thoughts = counts_of(message.get("tokens"), *names)
    model = text_of(message.get("model")) or None
    return Usage(ts, id, model, max(sent - cached, 0) + tools, received + thoughts, cached)


def _calls(message: Json, ts: int, project: str) -> Iterator[Activity]:
    entries = {
        id_of(each, message): each for each in map(object_of, list_of(message.get("toolCalls")))
    }
    calls = [
        call_of(ts, id, tool_of(each), each.get("args"), project) for id, each in entries.items()
    ]
    yield from calls
    if len(calls) > 1:
        yield Note(ts, BATCH, data={"calls": [*entries]})
    for call in calls:
        _correct_path(call, entries[call.id])
        if entries[call.id].get("status") in ("success", "error", "cancelled"):
            yield _result(call, entries[call.id])


def _correct_path(call: Call, entry: Json) -> None:
    """Given a file that is not there, an edit changes the one in a subfolder that has its name."""
    edited = text_of(object_of(entry.get("resultDisplay")).get("filePath"))
    if call.tool == EDIT and call.input and edited.startswith(f"{call.cwd}/"):
        path = edited.removeprefix(f"{call.cwd}/")
        if path.endswith(f"/{call.input.get('file_path')}"):
            call.input["file_path"] = path


def _result(call: Call, entry: Json) -> Result:
    parts = list_of(entry.get("result"))
    replies = (object_of(object_of(part).get("functionResponse")) for part in parts)
    response = object_of(next(filter(None, replies), {}).get("response"))
    output = text_of(response.get("output")) + text_in(parts)
    display = entry.get("resultDisplay")
    error = None
    if entry["status"] != "success":
        error = text_of(response.get("error")) or output or text_of(display)
    ts = max(milliseconds(entry.get("timestamp")), call.ts)
    result = result_of(ts, call, output, error, display)
    call.rejected = bool(error and _REJECTED.match(error))
    if call.rejected or (error and _REFUSED.match(error)):
        result.outcome = "refused"
    elif entry["status"] == "cancelled":
        result.outcome = "unknown"  # it may have begun
    else:
        result.duration_ms = ts - call.ts
    return result


def _project_folder(path: str) -> Path | None:
    """The client's folder for the project that a chat belongs to."""
    folders = Path(path).absolute().parents[:2]
    return next((folder.parent for folder in folders if folder.name == _CHATS), None)


def _project(project_hash: str, messages: list[Json], path: str) -> str:
    """A chat has only a hash of its project's path. Older folders have no file that gives it."""
    known: Iterable[str] = ()
    if folder := _project_folder(path):
        with suppress(OSError, CurtError):
            return read_text(folder / _PROJECT_FILE).strip()
        with suppress(OSError, ValueError, CurtError):
            listed = parse_json(read_text(folder.parent.parent / "projects.json").encode())
            known = object_of(object_of(listed).get("projects"))
    calls = (object_of(call) for each in messages for call in list_of(each.get("toolCalls")))
    named = to_json([[call.get("args"), call.get("resultDisplay")] for call in calls])
    paths = {found.replace("\\\\", "\\") for found in _ABSOLUTE_PATH.findall(named)}
    above = {each[: end.start()] for each in paths for end in re.finditer(r"[/\\]|$", each)}
    return next((each for each in {*known, *above} if _hash(each) == project_hash), "")


def _hash(path: str) -> str:
    return hashlib.sha256(path.encode(errors="replace")).hexdigest()
