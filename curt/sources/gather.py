"""Many files to whole sessions. A session may span files, and a file hold several sessions.

Each file is read once and redacted. Its parts wait in a temporary file, so that memory holds
one session at a time however long the history is.
"""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import IO

import msgspec
import zstandard
from msgspec import Struct

from curt.errors import CurtError
from curt.log.read import parse_lines
from curt.model import events
from curt.model.session import Session
from curt.redaction.redactor import Redactor
from curt.sources.files import ForeignFileError, read_file
from curt.sources.lineage import Mark, Owners, mark_inherited, marks_of
from curt.sources.merge import combine
from curt.version import __version__


class Part(Struct):
    """What one file holds of one session. `data` is its compressed lines, `marks` a packed list."""

    session: str
    path: str
    is_fork: bool
    born: int
    ended: int
    marks: bytes
    data: bytes


class Survey(Struct):
    """What came of reading one file. With a `failure`, that is nothing."""

    path: str
    parts: list[Part] = []
    problems: list[str] = []
    unknown_types: dict[str, int] = {}
    failure: str | None = None
    hint: str | None = None
    is_foreign: bool = False


class Bundle(Struct):
    """All that it takes to put one session together."""

    session: str
    parts: list[tuple[str, bytes]]
    copies: set[str]

    def open(self) -> Session:
        sessions = [
            parse_lines(zstandard.decompress(data).split(b"\n"), path) for path, data in self.parts
        ]
        whole = combine(sessions)
        mark_inherited(whole, self.copies)
        return Session(whole.header, whole.events, whole.path)


def survey(path: str, redactor: Redactor) -> Survey:
    try:
        contents = read_file(path)
    except CurtError as error:
        is_foreign = isinstance(error, ForeignFileError)
        return Survey(path, failure=error.message, hint=error.hint, is_foreign=is_foreign)
    found = Survey(path, problems=contents.problems)
    for session in contents.sessions:
        found.parts.append(_part(session, redactor))
        found.problems += session.problems
        found.unknown_types = dict(Counter(found.unknown_types) + Counter(session.unknown_types))
    return found


def _part(session: Session, redactor: Redactor) -> Part:
    header = msgspec.structs.replace(session.header, curt=session.header.curt or __version__)
    lines = [events.encode(header), *(events.encode(redactor.event(e)) for e in session.events)]
    return Part(
        session.id,
        session.path,
        header.parent is not None,
        header.ts,
        session.ended,
        msgspec.msgpack.encode(marks_of(session.events)),
        zstandard.compress(b"\n".join(lines), 1),
    )


class Gathering:
    """`spool` is an empty temporary file."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool = spool
        self._parts: dict[str, list[tuple[Part, int, int]]] = {}

    def __len__(self) -> int:
        return len(self._parts)

    def __contains__(self, session: str) -> bool:
        return session in self._parts

    def add(self, parts: Sequence[Part]) -> None:
        for part in parts:
            offset = self._spool.seek(0, os.SEEK_END)
            length, part.data = self._spool.write(part.data), b""
            self._parts.setdefault(part.session, []).append((part, offset, length))

    def bundles(self, owners: Owners) -> Iterator[Bundle]:
        """Originals before their forks, as far as the files tell which is which."""
        for session in sorted(self._parts, key=self._seniority):
            parts = self._parts[session]
            packed = (msgspec.msgpack.decode(part.marks, type=list[Mark]) for part, _, _ in parts)
            marks = [mark for own in packed for mark in own]
            copies = owners.claim(session, marks, any(part.is_fork for part, _, _ in parts))
            data = [(part.path, self._fetch(at, length)) for part, at, length in parts]
            yield Bundle(session, data, copies)

    def _seniority(self, session: str) -> tuple[bool, int, int, str]:
        parts = [part for part, _, _ in self._parts[session]]
        is_fork = any(part.is_fork for part in parts)
        return is_fork, min(p.born for p in parts), max(p.ended for p in parts), session

    def _fetch(self, offset: int, length: int) -> bytes:
        self._spool.seek(offset)
        return self._spool.read(length)
