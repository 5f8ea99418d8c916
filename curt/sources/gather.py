"""Gather whole sessions from files. A session may span files, and a file hold several sessions.

Each file is read once and redacted. Its parts wait in a temporary file, so that memory holds
one session at a time however long the history is.
"""

import os
from collections import ChainMap, Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import IO, NamedTuple

import msgspec
import zstandard
from msgspec import Struct
from msgspec.structs import replace

from curt.errors import CurtError
from curt.log.read import parse_lines
from curt.model import events
from curt.model.events import Activity, Event, Header, Unknown
from curt.model.session import Session
from curt.redaction.redactor import Redactor
from curt.sources.formats import read_file
from curt.sources.lineage import Owners, mark_inherited, marks_of, pack_marks, unpack_marks
from curt.sources.locate import Found
from curt.sources.merge import combine
from curt.support.codec import Json, fingerprint, object_of, parse_json
from curt.support.workers import Workers
from curt.version import __version__

# Fields that a later curt wrote and this one does not know, by the `_key_of` their event.
# An import carries them through.
UnknownFields = dict[str, Json]


class Part(Struct):
    """What one file holds of one session."""

    session: str
    path: str
    agent: str
    project: str
    is_fork: bool
    started: int
    ended: int
    marks: bytes  # from `pack_marks`
    data: bytes  # the log lines, compressed
    is_transcript: bool  # an agent wrote the file, and it was read without a problem
    unknown_fields: UnknownFields


class FileResult(Struct):
    """The result of reading one file."""

    found: Found
    parts: list[Part] = []
    problems: list[str] = []
    unknown_types: dict[str, int] = {}
    error: CurtError | None = None  # why it could not be read, in which case it has no parts


class Gathered(Struct):
    """The parts of one session, ready to send to a worker."""

    session: str
    parts: list[tuple[str, bytes]]  # the `path` and `data` of each
    copies: set[str]  # the ids that it inherited from another session
    is_transcript: bool
    unknown_fields: UnknownFields
    since: int | None = None  # the time of the earliest event that is wanted

    def open(self) -> Session:
        """Merge the parts into one session."""
        sessions = [
            parse_lines(zstandard.decompress(data).split(b"\n"), path) for path, data in self.parts
        ]
        whole = combine(sessions)
        mark_inherited(whole, self.copies)
        wanted = [event for event in whole.events if self.since is None or event.ts >= self.since]
        return Session(whole.header, wanted, whole.path)


class _Spooled(NamedTuple):
    """A part whose `data` has been moved to the spool."""

    part: Part
    offset: int
    length: int


class Gathering:
    """The sessions in the files read so far. `spool` is an empty temporary file."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool = spool
        self._parts: dict[str, list[_Spooled]] = {}  # by session

    def __len__(self) -> int:
        return len(self._parts)

    def __contains__(self, session: str) -> bool:
        return session in self._parts

    def sessions(self) -> list[str]:
        return list(self._parts)

    def drop(self, session: str) -> None:
        del self._parts[session]

    def keep_only(self, is_wanted: Callable[[Part], bool]) -> None:
        """Drop each session of which no part is wanted."""
        for session, spooled in list(self._parts.items()):
            if not any(is_wanted(entry.part) for entry in spooled):
                self.drop(session)

    def read(
        self, files: Sequence[Found], redactor: Redactor, workers: Workers
    ) -> Iterator[FileResult]:
        """Add the files. One that was only tried, and holds nothing wanted, yields no result."""
        for result in workers.each("Reading", partial(_read, redactor), files):
            if result.found.kind == "companion":
                result.parts = [part for part in result.parts if part.session in self._parts]
            for part in result.parts:
                offset = self._spool.seek(0, os.SEEK_END)
                length = self._spool.write(part.data)
                part.data = b""
                self._parts.setdefault(part.session, []).append(_Spooled(part, offset, length))
            if result.parts or result.found.is_expected:
                yield result

    def gathered(self, owners: Owners) -> Iterator[Gathered]:
        """Each session, with originals before their forks as far as the files tell."""
        for session in sorted(self._parts, key=self._originals_first):
            spooled = self._parts[session]
            parts = [entry.part for entry in spooled]
            marks = [mark for part in parts for mark in unpack_marks(part.marks)]
            yield Gathered(
                session,
                parts=[(part.path, self._fetch(offset, size)) for part, offset, size in spooled],
                copies=owners.claim(session, marks, any(part.is_fork for part in parts)),
                is_transcript=all(part.is_transcript for part in parts),
                unknown_fields=dict(ChainMap(*(part.unknown_fields for part in parts))),
            )

    def _originals_first(self, session: str) -> tuple[bool, int, int, str]:
        parts = [entry.part for entry in self._parts[session]]
        is_fork = any(part.is_fork for part in parts)
        started = min(part.started for part in parts)
        ended = max(part.ended for part in parts)
        return is_fork, started, ended, session

    def _fetch(self, offset: int, length: int) -> bytes:
        self._spool.seek(offset)
        return self._spool.read(length)


def _read(redactor: Redactor, found: Found) -> FileResult:
    try:
        contents = read_file(found.path, found.only)
    except CurtError as error:
        return FileResult(found, problems=[f"skipped: {error.message}"], error=error)
    problems = [*contents.problems]
    unknown_types: Counter[str] = Counter()
    for session in contents.sessions:
        problems += session.problems
        unknown_types.update(session.unknown_types)
    is_transcript = contents.is_transcript and not contents.problems
    parts = [
        _part(session, redactor, is_transcript and not session.problems)
        for session in contents.sessions
    ]
    messages = [f"{found.path}: {problem}" for problem in problems]
    return FileResult(found, parts, messages, unknown_types)


def _part(session: Session, redactor: Redactor, is_transcript: bool) -> Part:
    header = replace(session.header, curt=session.header.curt or __version__)
    lines = [events.encode(redactor.event(event)) for event in (header, *session.events)]
    return Part(
        session=session.id,
        path=session.path,
        agent=session.agent,
        project=redactor.text(session.project),
        is_fork=header.parent is not None,
        started=header.ts,
        ended=session.ended,
        marks=pack_marks(marks_of(session.events)),
        data=zstandard.compress(b"\n".join(lines), 1),
        is_transcript=is_transcript,
        unknown_fields={
            _key_of(redactor.event(event)): redactor.value(fields)
            for event, fields in _unknown_fields_in(session.lines)
        },
    )


def _unknown_fields_in(lines: Sequence[bytes]) -> Iterator[tuple[Event, Json]]:
    """Each event of a log that has fields unknown to this curt, with those fields."""
    for line in lines:
        with suppress(ValueError, RecursionError):  # reading the log has reported it
            event = events.decode(line)
            known = ("type", *event.__struct_fields__)
            written = object_of(parse_json(line))
            fields = {name: value for name, value in written.items() if name not in known}
            if fields and not isinstance(event, Unknown):
                yield event, fields


def _key_of(event: Event) -> str:
    """A hash of what an import leaves unchanged in a redacted event."""
    if isinstance(event, Header):
        return "header"
    return fingerprint(replace(event, inherited=False) if isinstance(event, Activity) else event)


def encode_with_unknown(event: Event, unknown: UnknownFields) -> bytes:
    """An event's log line, with its unknown fields put back."""
    if unknown and (fields := unknown.get(_key_of(event))):
        return msgspec.json.encode(msgspec.to_builtins(event) | fields)
    return events.encode(event)
