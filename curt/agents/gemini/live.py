"""What a hook's payload leaves out, looked up in the files that the running client writes."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from curt.agents.gemini.calls import id_of, text_in
from curt.agents.gemini.prompts import SENT_BACK, message_in
from curt.agents.tail import latest_lines
from curt.support.codec import Json, list_of, object_of, parse_json, text_of

_REPLY = '"type":"gemini"'
_PROMPT = '"type":"user","content":[{"text"'  # a tool's result is a user's message too
_SEARCHED_FOLDERS = 200  # the client searches 50, but leaves out those that git ignores
_NEVER_SEARCHED = (".git", "node_modules", ".venv")


class Scheduled(NamedTuple):
    """The calls of one reply that have the same tool and input."""

    ids: list[str]
    subagent: str | None = None


def scheduled(chat: str, session: str, tool: str, arguments: object) -> Scheduled:
    """Find a call that has not ended, in the latest reply of the main agent or of a subagent."""
    for subagent, path in _chats(chat, session):
        reply = next(_latest(path, "gemini", _REPLY), {})
        calls = map(object_of, list_of(reply.get("toolCalls")))
        alike = [
            call for call in calls if (call.get("name"), call.get("args")) == (tool, arguments)
        ]
        if any(call.get("status") == "scheduled" for call in alike):
            return Scheduled([id_of(call, reply) for call in alike], subagent)
    return Scheduled([])


def edited_path(path: str, project: str) -> str:
    """The file that an edit will change. For a missing `b.py` the client takes `src/b.py`."""
    if os.path.isabs(path) or os.path.lexists(os.path.join(project, path)):
        return path
    folders, found = [project], []
    for folder in islice(folders, _SEARCHED_FOLDERS):  # the list grows, so the nearest come first
        with suppress(OSError, ValueError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    folders += [] if entry.name in _NEVER_SEARCHED else [entry.path]
                elif entry.path.endswith(f"/{path}"):
                    found.append(os.path.relpath(entry.path, project))
    return found[0] if len(found) == 1 else path


def last_reply(chat: str) -> str:
    return _text(next(_latest(chat, "gemini", _REPLY), {}))


def was_sent_back(chat: str) -> bool:
    """Whether curt has denied a stop in this turn. The client forgets that after a call."""
    return _text(next(_latest(chat, "user", _PROMPT), {})).startswith(SENT_BACK)


def is_attended(chat: str, session: str) -> bool:
    """Whether a person typed this turn's prompt, and so is there to answer a question.

    No payload or variable says so, but only the interactive client keeps a list of what was typed.
    The entry must be newer than the prompt before, since a script may resume a person's session.
    """
    typed = list_of(_document(os.path.join(os.path.dirname(os.path.dirname(chat)), "logs.json")))
    entries = (entry for entry in map(object_of, typed[::-1]) if entry.get("sessionId") == session)
    if (entry := next(entries, None)) is None:
        return False
    messages = _latest(chat, "user", _PROMPT)
    latest = next((each for each in messages if not _text(each).startswith(SENT_BACK)), {})
    if not latest or _typed(latest) != text_of(entry.get("message")).strip():
        return False
    previous = next(filter(_typed, messages), {})
    return text_of(previous.get("timestamp")) < text_of(entry.get("timestamp"))


def _text(message: Json) -> str:
    return text_in(message.get("content")).strip()


def _typed(message: Json) -> str | None:
    prompt = message_in(_text(message), 0)
    return prompt.text if prompt and prompt.role == "user" else None


def _chats(chat: str, session: str) -> Iterator[tuple[str | None, str]]:
    """The main agent's file and then the subagents', the one that was written last first."""
    yield None, chat
    with suppress(OSError, ValueError):
        files = os.scandir(os.path.join(os.path.dirname(chat), os.path.basename(session)))
        for file in sorted(files, key=lambda file: -file.stat().st_mtime):
            yield os.path.splitext(file.name)[0], file.path


def _latest(chat: str, kind: str, mark: str) -> Iterator[Json]:
    """A chat's messages of one type, the last first. `mark` finds their lines without parsing."""
    if chat.endswith(".json"):
        messages = map(object_of, list_of(object_of(_document(chat)).get("messages"))[::-1])
        return (message for message in messages if message.get("type") == kind)
    return (line for line in latest_lines(chat, mark) if line.get("type") == kind)


def _document(path: str) -> object:
    if os.path.isfile(path):  # opening a pipe would hang
        with suppress(OSError, ValueError), open(path, "rb") as file:
            return parse_json(file.read())
    return None
