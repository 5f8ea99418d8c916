"""The files that hold OpenCode's sessions: its database, and what `opencode export` prints."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from curt.agents.opencode.messages import StoredSession, session_of
from curt.errors import CurtError
from curt.model.session import Session
from curt.support import limits
from curt.support.codec import decode_text, integer_of, list_of, object_of, parse_json, text_of

_SQLITE = b"SQLite format 3\0"
# Older versions print a line of their own before it.
_EXPORT = re.compile(r'(Exporting session: \w+)?\s*\{\s*"info"\s*:\s*\{[^{]*"ses_')


def owns(path: str) -> bool:
    head = _head(path)
    return head.startswith(_SQLITE) or bool(_EXPORT.match(decode_text(head, errors="replace")))


def read(path: str, problems: list[str], only: str) -> Iterable[Session]:
    if _head(path).startswith(_SQLITE):
        from curt.agents.opencode import tables

        return tables.read(path, problems, only)
    return [_exported(path)]


def _head(path: str) -> bytes:
    if not os.path.isfile(path):  # reading a pipe would use it up
        return b""
    try:
        with open(path, "rb") as file:
            return file.read(4096)
    except OSError:
        return b""


def _exported(path: str) -> Session:
    if os.path.getsize(path) > limits.FILE_BYTES:
        raise limits.too_large(path, limits.FILE_BYTES)
    text = decode_text(Path(path).read_bytes(), errors="replace")
    try:
        export = parse_json(text[text.index("{") :].encode())
    except ValueError as error:
        hint = "export it again, straight to a file, or import OpenCode's database"
        raise CurtError(f"{path} is a damaged export from OpenCode: {error}", hint) from None
    info = object_of(export.get("info"))
    session = StoredSession(
        id=text_of(info.get("id")),
        parent=text_of(info.get("parentID")),
        folder=text_of((object_of(info.get("location")) or info).get("directory")),
        created=integer_of(object_of(info.get("time")).get("created")) or 0,
        forked_from=text_of(object_of(info.get("fork")).get("sessionID")),
    )
    if not session.id:
        raise CurtError(f"{path} is an export from OpenCode that names no session")
    listed = map(object_of, list_of(export.get("messages")))
    flat = (message | object_of(message.get("info")) for message in listed)
    messages = {text_of(message.get("id")) or str(n): message for n, message in enumerate(flat)}
    return session_of([(session, messages)], path)
