"""A cache that lets `curt import` skip the files and logs that it has read already."""

import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress

from msgspec import Struct

from curt.errors import CurtError
from curt.log.frames import Head
from curt.log.read import parse_log
from curt.sources.lineage import Mark, Owners, marks_of
from curt.store import checkpoint
from curt.store.store import Store
from curt.support.codec import hash_bytes
from curt.support.files import Stamp, read_settled, stamp


class Imported(Struct, array_like=True):
    """A file that was imported without a problem, and the logs that took it."""

    stamp: Stamp
    logs: dict[str, int | None]  # with their checksums: a log that has changed may lack it


class _LogMarks(Struct, array_like=True):
    stamp: Stamp
    session: str
    marks: list[Mark]


class ImportIndex:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._path = os.path.join(store.cache, "imported")
        loaded = checkpoint.load(self._path, dict[bytes, Imported])
        self._files = loaded[1] if loaded else {}

    def is_current(self, path: str) -> bool:
        known = self._files.get(_key(path))
        return bool(known and known.stamp == stamp(path) and known.logs == _checksums(known.logs))

    def logs_of(self, path: str) -> set[str]:
        known = self._files.get(_key(path))
        return set(known.logs) if known else set()

    def remember(self, path: str, read_at: Stamp, logs: Iterable[str]) -> None:
        self._files[_key(path)] = Imported(read_at, _checksums(logs))

    def save(self) -> None:
        checkpoint.save(self._path, Head(), self._files)

    def owners(self) -> Owners:
        """Who owns each call and request in the store."""
        owners = Owners()
        for each in self._marks():
            owners.add(each.session, each.marks)
        return owners

    def _marks(self) -> Iterator[_LogMarks]:
        for log in self._store.logs():
            cache = os.path.join(self._store.cache, f"{os.path.basename(log)}.marks")
            now = stamp(log)
            loaded = checkpoint.load(cache, _LogMarks)
            if loaded and loaded[1].stamp == now:
                yield loaded[1]
                continue
            with suppress(CurtError, OSError):  # whatever reads that log next will say why
                session = parse_log(read_settled(log), log)
                marks = _LogMarks(now, session.id, marks_of(session.events))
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
