"""Gather whole sessions from files. A session may span files, and a file hold several sessions.

Each file is read once and redacted. Its parts wait in a temporary file, so that memory holds
one session at a time however long the history is.
"""

import os
from collections import ChainMap, Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import IO

import msgspec
import zstandard
from msgspec import Struct

from curt.errors import CurtError
from curt.log.read import parse_lines
from curt.model import events
from curt.model.session import Session
from curt.redaction.redactor import Redactor
from curt.sources.files import read_file
from curt.sources.lineage import Mark, Owners, mark_inherited, marks_of
from curt.sources.locate import Found
from curt.sources.merge import combine
from curt.sources.unknown_fields import UnknownFields, name_of, with_unknown_fields
from curt.support.workers import Workers
from curt.version import __version__


class Part(Struct):
    """What one file holds of one session."""

    session: str
    path: str
    is_fork: bool
    started: int
    ended: int
    marks: bytes  # a list of `Mark`, as MessagePack
    data: bytes  # the log lines, compressed
    is_transcript: bool  # an agent's own, and read without a problem
    unknown_fields: UnknownFields


class FileResult(Struct):
    """What came of reading one file. With an `error`, it has no parts."""

    found: Found
    parts: list[Part] = []
    problems: list[str] = []
    unknown_types: dict[str, int] = {}
    error: CurtError | None = None


class Bundle(Struct):
    """The parts of one session, ready to send to a worker."""

    session: str
    parts: list[tuple[str, bytes]]  # the `path` and `data` of each
    copies: set[str]  # the ids that it inherited from another session
    is_transcript: bool
    unknown_fields: UnknownFields
    since: int | None = None  # the time of the earliest event that is wanted

    def open(self) -> Session:
        sessions = [
            parse_lines(zstandard.decompress(data).split(b"\n"), path) for path, data in self.parts
        ]
        whole = combine(sessions)
        mark_inherited(whole, self.copies)
        wanted = [event for event in whole.events if self.since is None or event.ts >= self.since]
        return Session(whole.header, wanted, whole.path)


class Gathering:
    """The sessions in the files read so far. `spool` is an empty temporary file."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool = spool
        self._parts: dict[str, list[tuple[Part, int, int]]] = {}  # with its place in the spool

    def __len__(self) -> int:
        return len(self._parts)

    def sessions(self) -> list[str]:
        return list(self._parts)

    def drop(self, session: str) -> None:
        del self._parts[session]

    def read(
        self, files: Sequence[Found], redactor: Redactor, workers: Workers
    ) -> Iterator[FileResult]:
        """Add the files. One that was not expected to help, and does not, has no result."""
        for result in workers.each("Reading", partial(_read, redactor), files):
            if result.found.kind == "companion":
                result.parts = [part for part in result.parts if part.session in self._parts]
            for part in result.parts:
                offset = self._spool.seek(0, os.SEEK_END)
                length = self._spool.write(part.data)
                part.data = b""
                self._parts.setdefault(part.session, []).append((part, offset, length))
            if result.parts or result.found.is_expected:
                yield result

    def bundles(self, owners: Owners) -> Iterator[Bundle]:
        """Each session, with originals before their forks as far as the files tell."""
        for session in sorted(self._parts, key=self._originals_first):
            parts = self._parts[session]
            packed = (msgspec.msgpack.decode(part.marks, type=list[Mark]) for part, _, _ in parts)
            marks = [mark for own in packed for mark in own]
            copies = owners.claim(session, marks, any(part.is_fork for part, _, _ in parts))
            data = [(part.path, self._fetch(at, length)) for part, at, length in parts]
            is_transcript = all(part.is_transcript for part, _, _ in parts)
            unknown = dict(ChainMap(*(part.unknown_fields for part, _, _ in parts)))
            yield Bundle(session, data, copies, is_transcript, unknown)

    def _originals_first(self, session: str) -> tuple[bool, int, int, str]:
        parts = [part for part, _, _ in self._parts[session]]
        is_fork = any(part.is_fork for part in parts)
        return is_fork, min(p.started for p in parts), max(p.ended for p in parts), session

    def _fetch(self, offset: int, length: int) -> bytes:
        self._spool.seek(offset)
        return self._spool.read(length)


def _read(redactor: Redactor, found: Found) -> FileResult:
    try:
        contents = read_file(found.path)
    except CurtError as error:
        return FileResult(found, problems=[f"skipped: {error.message}"], error=error)
    problems = contents.problems
    unknown_types: Counter[str] = Counter()
    for session in contents.sessions:
        problems += session.problems
        unknown_types.update(session.unknown_types)
    is_transcript = contents.is_transcript and not problems
    parts = [_part(session, redactor, is_transcript) for session in contents.sessions]
    return FileResult(found, parts, [f"{found.path}: {each}" for each in problems], unknown_types)


def _part(session: Session, redactor: Redactor, is_transcript: bool) -> Part:
    header = msgspec.structs.replace(session.header, curt=session.header.curt or __version__)
    lines = [events.encode(redactor.event(event)) for event in (header, *session.events)]
    return Part(
        session=session.id,
        path=session.path,
        is_fork=header.parent is not None,
        started=header.ts,
        ended=session.ended,
        marks=msgspec.msgpack.encode(marks_of(session.events)),
        data=zstandard.compress(b"\n".join(lines), 1),
        is_transcript=is_transcript,
        unknown_fields={
            name_of(redactor.event(event)): redactor.value(fields)
            for event, fields in with_unknown_fields(session.lines)
        },
    )
