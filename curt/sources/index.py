"""A cache that lets `curt import` skip the files and logs that it has read already."""

import os
import zlib
from collections.abc import Iterable

from msgspec import Struct

from curt.agents.registry import AGENTS, transcripts_of
from curt.errors import CurtError
from curt.log.frames import Head
from curt.store import checkpoint
from curt.store.store import Store
from curt.support.codec import fingerprint, hash_bytes
from curt.support.files import Stamp, read_settled, stamp

Version = tuple[Stamp, str]  # of a file, and of what its agent keeps about it elsewhere


class Imported(Struct, array_like=True):
    """A file that was imported without a problem, and the logs that took it."""

    version: Version
    logs: dict[str, int | None]  # with their checksums: a log that has changed may lack it


def version_of(path: str) -> Version:
    elsewhere = [transcripts_of(agent).kept_elsewhere(path) for agent in AGENTS]
    return stamp(path), fingerprint(elsewhere)


class ImportIndex:
    def __init__(self, store: Store) -> None:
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
