"""What a hook's payload leaves out, looked up in the files that the running client writes."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from curt.agents.gemini.calls import id_of, text_in
from curt.agents.gemini.prompts import SENT_BACK, prompts_in
from curt.agents.tail import latest_lines
from curt.model.events import Message
from curt.support.codec import Json, list_of, object_of, parse_json, text_of

_REPLY = '"type":"gemini"'
_PROMPT = '"type":"user","content":[{"text"'  # a tool's result is a user's message too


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


def last_reply(chat: str) -> str:
    return text_in(next(_latest(chat, "gemini", _REPLY), {}).get("content")).strip()


def was_sent_back(chat: str) -> bool:
    """Whether curt has denied a stop in this turn. The client forgets that after a call."""
    latest = next(_latest(chat, "user", _PROMPT), {})
    return text_in(latest.get("content")).startswith(SENT_BACK)


def is_attended(chat: str, session: str) -> bool:
    """Whether a person typed this turn's prompt, and so is there to answer a question.

    No payload or variable says so, but only the interactive client keeps a list of what was typed.
    The entry must be newer than the prompt before, since a script may resume a person's session.
    """
    typed = list_of(_document(os.path.join(os.path.dirname(os.path.dirname(chat)), "logs.json")))
    entries = (entry for entry in map(object_of, typed[::-1]) if entry.get("sessionId") == session)
    if (entry := next(entries, None)) is None:
        return False
    prompts = [*islice(_prompts(chat), 2)]
    if not prompts or prompts[0][1].text != text_of(entry.get("message")).strip():
        return False
    return all(time < text_of(entry.get("timestamp")) for time, _ in prompts[1:])


def _prompts(chat: str) -> Iterator[tuple[str, Message]]:
    """The person's prompts, the last first, each with its time in ISO 8601."""
    for message in _latest(chat, "user", _PROMPT):
        for prompt in prompts_in(text_in(message.get("content")), 0):
            if prompt.role == "user":
                yield text_of(message.get("timestamp")), prompt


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
