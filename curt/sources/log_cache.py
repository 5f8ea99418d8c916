"""The one cache of values that are worked out from logs. A value is kept until its log changes.

`LogCache` decides what is out of date, by each log's stamp. The viewer holds one in memory, and
the SQL tables keep one beside their Parquet files. `StoredCache` is one in a file of its own:
give it a name and a function of a session.

A stamp is always taken before its log is read, so a log that changes meanwhile is read again.
"""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar

from msgspec import Struct

from curt.log.frames import Head
from curt.model.session import Session
from curt.sources.locate import Found
from curt.sources.selection import Report, read_log
from curt.store import checkpoint
from curt.store.store import Store
from curt.support.files import Stamp
from curt.support.workers import Workers

Value = TypeVar("Value")
Stamps = Mapping[str, Stamp]  # of some logs as they are now, by path

_FEW_BYTES = 256 * 1024  # of changed logs: reading them costs less than workers, or a large save


def total_bytes(stamps: Stamps) -> int:
    return sum(size for size, _ in stamps.values())


class LogCache(Struct, Generic[Value]):
    """A value for each log, with the stamp that the log had when the value was worked out."""

    entries: dict[str, tuple[Stamp, Value]] = {}

    def get(self, log: str, stamp: Stamp) -> Value | None:
        entry = self.entries.get(log)
        return entry[1] if entry and entry[0] == stamp else None

    def stale(self, stamps: Stamps) -> dict[str, Stamp]:
        """The logs that are new or have changed."""
        entries = self.entries
        return {
            log: stamp
            for log, stamp in stamps.items()
            if log not in entries or entries[log][0] != stamp
        }

    def has_deleted(self, stamps: Stamps) -> bool:
        """Whether it holds a value for a log that is gone. That must not stay on disk."""
        return not self.entries.keys() <= stamps.keys()

    def put(self, log: str, stamp: Stamp, value: Value) -> None:
        self.entries[log] = stamp, value

    def prune(self, stamps: Stamps) -> None:
        """Forget the logs that are gone or have changed."""
        self.entries = {
            log: entry for log, entry in self.entries.items() if stamps.get(log) == entry[0]
        }

    def values(self, stamps: Stamps) -> list[Value]:
        """The values of these logs, in their order. None of them may be stale."""
        return [self.entries[log][1] for log in stamps]


class _Unreadable(Struct):
    why: str


class StoredCache(Generic[Value]):
    """What `derive` makes of each session in the store, kept in the file `cache/<name>`.

    The file is read when this object is made. One that is missing, damaged, half written or
    from other code counts as empty. If it cannot be saved, the answers are the same.
    """

    def __init__(
        self, store: Store, name: str, kind: type[Value], derive: Callable[[Session], Value]
    ) -> None:
        self._store = store
        self._path = os.path.join(store.cache, name)
        self._derive = derive
        loaded = checkpoint.load(self._path, LogCache[kind])  # type: ignore[valid-type]
        self._cache: LogCache[Value] = loaded[1] if loaded else LogCache()

    def values(self, report: Report, workers: Workers) -> list[Value]:
        """The value of each log as it is now. An unreadable one is reported, and tried again."""
        stamps = self._store.stamps()
        stale = self._cache.stale(stamps)
        needs_saving = self._needs_saving(stamps, stale)
        if total_bytes(stale) <= _FEW_BYTES:
            workers = workers._replace(jobs=1)
        results = workers.each("Reading", partial(_derive_from_log, self._derive), [*stale])
        for log, result in zip(stale, results, strict=True):
            if isinstance(result, _Unreadable):
                report(result.why)
                del stamps[log]
            else:
                self._cache.put(log, stale[log], result)
        current = self._cache.values(stamps)
        if needs_saving:
            self._save()
        return current

    def _needs_saving(self, stamps: Stamps, stale: Stamps) -> bool:
        """A save rewrites the whole file, so a small change in a large store does not earn one."""
        if self._cache.has_deleted(stamps):
            return True
        if self._cache.entries and not os.path.exists(self._path):  # `rm` has dropped the caches
            return True
        return total_bytes(stale) > min(_FEW_BYTES, total_bytes(stamps) // 100)

    def _save(self) -> None:
        """Save what is still true, unless another process holds the lock.

        `rm` and `scrub` change a log and then delete the caches under the same lock. So either
        the new stamps show their change, or they delete this file afterwards.
        """
        with suppress(OSError, UnicodeEncodeError), self._store.cache_lock(timeout=0):
            self._cache.prune(self._store.stamps())
            Path(self._path).unlink(missing_ok=True)  # a longer file's end would stay behind
            checkpoint.save(self._path, Head(), self._cache)


def _derive_from_log(derive: Callable[[Session], Value], log: str) -> Value | _Unreadable:
    failures: list[str] = []
    session = read_log(Found(log, "listed"), failures.append)
    return derive(session) if session else _Unreadable(failures[0])
