"""Adoption: a fork takes over the history that it copied, once the original is deleted.

Copied history counts only in the session that it came from, so without this it would be lost.
The fork's log gets a correction, as an import would write. So every reader and every cache sees
the change, and none has to ask whether a parent still exists.
"""

import os
import time
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from curt.log.read import parse_log
from curt.log.write import locked
from curt.model.corrections import is_transcribed, key_of
from curt.model.events import CORRECTED, Event, Note, encode
from curt.model.session import Session
from curt.sources.lineage import (
    Mark,
    Owners,
    copied_marks,
    mark_inherited,
    marks_of,
    pack_marks,
    unpack_marks,
)
from curt.sources.log_cache import StoredCache
from curt.store.store import Store
from curt.support.workers import Workers


class LogMarks(Struct, array_like=True):
    """The calls and model requests in one log, as far as ownership goes."""

    path: str
    session: str
    names_parent: bool  # whether its header says that it is a fork
    owned: bytes  # packed marks
    copied: list[Mark]  # from another session


class StoreLineage:
    """Which session in the store owns each call and request, from a cache of the logs' marks."""

    def __init__(self, store: Store, workers: Workers) -> None:
        self._cache = StoredCache(store, "marks", LogMarks, _marks_in)
        self._workers = workers._replace(scheduler=None)  # a cluster may not have these files

    def logs(self) -> list[LogMarks]:
        """For each stored log, the calls and model requests that it owns or has copied.

        An unreadable log is skipped without a warning. Whatever reads it next reports it.
        """
        return self._cache.values(lambda problem: None, self._workers)

    def adopt_orphaned_history(self) -> list[str]:
        """Give each copy that has lost its original to one fork. Returns those forks' ids."""
        logs = self.logs()
        forks = [log for log in logs if log.copied]
        if not forks:
            return []
        owners = owners_in(logs)
        heirs = []
        # The shortest copy first, so that what stays inherited is always the start of a session.
        for fork in sorted(forks, key=lambda fork: (len(fork.copied), fork.session)):
            copies = owners.claim(fork.session, fork.copied, fork.names_parent)
            if any(mark.id not in copies for mark in fork.copied) and _adopt(fork.path, copies):
                heirs.append(fork.session)
        return heirs


def owners_in(logs: Iterable[LogMarks]) -> Owners:
    owners = Owners()
    for log in logs:
        owners.add(log.session, unpack_marks(log.owned))
    return owners


def remove_logs(store: Store, logs: Iterable[str], workers: Workers) -> list[str]:
    """Delete logs, and return the ids of the forks that adopt their history."""
    lineage = StoreLineage(store, workers)  # loaded first, because removal drops every cache
    store.remove(logs)
    return lineage.adopt_orphaned_history()


def _marks_in(session: Session) -> LogMarks:
    return LogMarks(
        path=session.path,
        session=session.id,
        names_parent=session.header.parent is not None,
        owned=pack_marks(marks_of(session.events)),
        copied=copied_marks(session.events),
    )


def _adopt(path: str, copies: set[str]) -> bool:
    """Correct the log so that it inherits only `copies`. Returns whether that changed it."""
    now = time.time_ns() // 1_000_000
    with locked(path) as log:
        if not (data := log.read()):  # it was deleted meanwhile, and locking made an empty file
            os.unlink(path)
            return False
        before = os.stat(path)
        if correction := _correction(parse_log(data, path), copies, now):
            log.repack([encode(event) for event in (*log.notes(now), *correction)])
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))  # it must not become `last`
    return bool(correction)


def _correction(fork: Session, copies: set[str], now: int) -> list[Event]:
    """A note that withdraws the events whose `inherited` is now wrong, then those events anew."""
    old = [event for event in fork.events if is_transcribed(event)]
    new = [replace(event, inherited=False) for event in old]
    mark_inherited(Session(fork.header, [*new]), copies)
    changed = {key_of(event) for event, was in zip(new, old, strict=True) if event != was}
    if not changed:
        return []
    note = Note(now, CORRECTED, data={"withdrawn": sorted(changed)}, origin="curt")
    return [note, *(event for event in new if key_of(event) in changed)]
