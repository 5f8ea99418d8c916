"""A subagent's rollout: where to find it, and where its copy of its parent's history ends."""

import re
from collections.abc import Sequence
from pathlib import Path

from curt.agents.codex.calls import decode_if_json
from curt.agents.codex.prompts import typed_text
from curt.agents.content import content_text
from curt.agents.jsonl import milliseconds
from curt.support.codec import Json, integer_of, object_of, text_of

HISTORY_FOLDERS = ("sessions", "archived_sessions")

_THREAD_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_TIMED_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7")  # a version 7 UUID, which sorts by time
_HANDOVER = "You are the newly spawned agent."
_COPYING_MS = 1000
_HEAD_BYTES = 64 * 1024


def thread_named(path: str) -> str:
    """The thread id in a rollout's file name, or else the whole name without its suffix."""
    named = _THREAD_ID.search(Path(path).name)
    return named[0] if named else Path(path).stem


def parent_of(meta: Json) -> str:
    """The thread that spawned this one, if it is a subagent."""
    spawn = object_of(object_of(meta.get("source")).get("subagent")).get("thread_spawn")
    parent = text_of((object_of(spawn) | meta).get("parent_thread_id"))
    for thread in (parent, text_of(meta.get("session_id"))):
        if thread and thread != meta.get("id"):
            return thread
    return ""


def rollouts_elsewhere(path: Path) -> list[Path]:
    """The later rollouts in other days' folders, or the archive, that name this thread."""
    path = path.absolute()
    if re.search(r"/\d{4}/\d\d/\d\d$", path.parent.as_posix()):
        top = path.parents[3]
    elif path.parent.name in HISTORY_FOLDERS:
        top = path.parent
    else:
        return []
    tops = [top]
    if top.name in HISTORY_FOLDERS:
        tops = [top.with_name(name) for name in HISTORY_FOLDERS]
    others = (other for top in tops for other in top.rglob("rollout-*"))
    later = (other for other in others if other.name > path.name and other.parent != path.parent)
    thread = thread_named(path.name).encode()
    return [other for other in later if thread in _head(other)]


def _head(path: Path) -> bytes:
    import zstandard

    try:
        with zstandard.open(path) if path.suffix == ".zst" else open(path, "rb") as file:
            return bytes(file.read(_HEAD_BYTES))
    except (OSError, zstandard.ZstdError):
        return b""


def split_history(lines: Sequence[Json]) -> tuple[list[Json], list[Json]]:
    """Split a subagent's lines into two rollouts: any copy of its parent's, and the rest."""
    meta = _payload(lines[0])
    start = _end_of_copy(meta, lines)
    copied = list(lines[1:start])
    if copied and copied[0].get("type") != "session_meta":
        shared = {key: meta.get(key) for key in ("session_id", "cwd", "timestamp", "history_mode")}
        copied.insert(0, lines[0] | {"payload": shared | {"id": parent_of(meta)}})
    elif copied:  # the copy's lines were numbered afresh
        parent = _payload(copied[0]) | {"subagent_history_start_ordinal": None}
        copied[0] = copied[0] | {"payload": parent}
    return copied, [lines[0], *lines[start:]]


def _end_of_copy(meta: Json, lines: Sequence[Json]) -> int:
    """The position of the subagent's first line, by the best sign that this version gives."""
    if first_ordinal := integer_of(meta.get("subagent_history_start_ordinal")):
        for position, line in enumerate(lines[1:], 1):
            ordinal = integer_of(line.get("ordinal"))
            if not ordinal or ordinal >= first_ordinal:
                return position
        return len(lines)
    threads = (_payload(line).get("id") for line in lines if line.get("type") == "session_meta")
    if not meta.get("forked_from_id") and all(thread == meta.get("id") for thread in threads):
        return 1
    return _handover(text_of(meta.get("id")), lines) or _first_late_task(lines)


def _handover(thread: str, lines: Sequence[Json]) -> int | None:
    """The position at which a thread is given its task, or None.

    That is the first turn whose id is younger than the thread's, or the message of handover
    before it. Without such ids it is the last line that hands over a task.
    """
    found = None
    tasks = set()
    for position, line in enumerate(lines):
        payload = _payload(line)
        turn = text_of(payload.get("turn_id"))
        if _TIMED_ID.match(thread) and _TIMED_ID.match(turn) and turn[:13] >= thread[:13]:
            return found if found and _is_handover(lines[found]) else position
        if payload.get("name") == "spawn_agent":
            tasks.add(text_of(object_of(decode_if_json(payload.get("arguments"))).get("message")))
        elif _is_handover(line) or ((prompt := _prompt(line)) and prompt in tasks):
            found = position
            tasks.clear()
    return found


def _first_late_task(lines: Sequence[Json]) -> int:
    """The position of the first prompt after the copied replies.

    A copy is written at once, so the replies in the rollout's first second are taken for copied.
    """
    copied_by = milliseconds(lines[0].get("timestamp")) + _COPYING_MS
    replies = [position for position, line in enumerate(lines) if _is_reply(line)]
    early = [
        position
        for position in replies
        if milliseconds(lines[position].get("timestamp")) <= copied_by
    ]
    prompts = [position for position, line in enumerate(lines) if _prompt(line)]
    for after in (*early[-1:], *replies[:1]):
        if task := next((position for position in prompts if position > after), None):
            return task
    return early[-1] + 1 if early else 1


def _payload(line: Json) -> Json:
    return object_of(line.get("payload"))


def _prompt(line: Json) -> str:
    payload = _payload(line)
    if payload.get("type") == "user_message":
        return text_of(payload.get("message"))
    return typed_text(payload.get("content")) if payload.get("role") == "user" else ""


def _is_reply(line: Json) -> bool:
    payload = _payload(line)
    return payload.get("role") == "assistant" or "call_id" in payload


def _is_handover(line: Json) -> bool:
    return content_text(_payload(line).get("output")).startswith(_HANDOVER)
