"""A cache that lets `curt import` skip the files and logs that it has read already."""

import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress

from msgspec import Struct

from curt.agents.registry import AGENTS, transcripts_of
from curt.errors import CurtError
from curt.log.frames import Head
from curt.log.read import parse_log
from curt.sources.lineage import Mark, Owners, copied_marks, marks_of
from curt.store import checkpoint
from curt.store.store import Store
from curt.support.codec import fingerprint, hash_bytes
from curt.support.files import Stamp, read_settled, stamp

Version = tuple[Stamp, str]  # of a file, and of what its agent keeps about it elsewhere


class Imported(Struct, array_like=True):
    """A file that was imported without a problem, and the logs that took it."""

    version: Version
    logs: dict[str, int | None]  # with their checksums: a log that has changed may lack it


class LogMarks(Struct, array_like=True):
    """A log's own calls and requests, and those that it `copied` from another session."""

    path: str
    stamp: Stamp
    session: str
    names_parent: bool
    marks: list[Mark]
    copied: list[Mark]


def version_of(path: str) -> Version:
    elsewhere = [transcripts_of(agent).kept_elsewhere(path) for agent in AGENTS]
    return stamp(path), fingerprint(elsewhere)


class ImportIndex:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._path = os.path.join(store.cache, "imported")
        loaded = checkpoint.load(self._path, dict[bytes, Imported])
        self._files = loaded[1] if loaded else {}

    def is_current(self, path: str) -> bool:
        known = self._files.get(_key(path))
        if known is None:
            return False
        return known.version == version_of(path) and known.logs == _checksums(known.logs)

    def logs_of(self, path: str) -> set[str]:
        known = self._files.get(_key(path))
        return set(known.logs) if known else set()

    def remember(self, path: str, read_at: Version, logs: Iterable[str]) -> None:
        self._files[_key(path)] = Imported(read_at, _checksums(logs))

    def save(self) -> None:
        checkpoint.save(self._path, Head(), self._files)

    def lineage(self) -> tuple[Owners, list[LogMarks]]:
        """Who owns each call and request in the store, and the logs that hold copies of any."""
        owners, forks = Owners(), []
        for log in self._marks():
            owners.add(log.session, log.marks)
            if log.copied:
                forks.append(log)
        return owners, forks

    def _marks(self) -> Iterator[LogMarks]:
        for log in self._store.logs():
            cache = os.path.join(self._store.cache, f"{os.path.basename(log)}.marks")
            now = stamp(log)
            loaded = checkpoint.load(cache, LogMarks)
            if loaded and (loaded[1].path, loaded[1].stamp) == (log, now):
                yield loaded[1]
                continue
            with suppress(CurtError, OSError):  # whatever reads that log next will say why
                session = parse_log(read_settled(log), log)
                names_parent = session.header.parent is not None
                owned, copied = marks_of(session.events), copied_marks(session.events)
                marks = LogMarks(log, now, session.id, names_parent, owned, copied)
                checkpoint.save(cache, Head(), marks)
                yield marks


def _key(path: str) -> bytes:
    """A hash, because a transcript's path names its project, which may be redacted."""
    return hash_bytes(os.fsencode(os.path.realpath(path)))


def _checksums(logs: Iterable[str]) -> dict[str, int | None]:
    return {log: _checksum(log) for log in logs}


def _checksum(log: str) -> int | None:
    """Of the bytes, because a failing disk changes neither a file's size nor its time."""
    try:
        return zlib.crc32(read_settled(log))
    except (CurtError, OSError):
        return None
