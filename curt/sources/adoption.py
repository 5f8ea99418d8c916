"""Copied history counts in the session that it was copied from. If that is gone, a fork adopts it.

The fork's log gets a correction, as an import would write. So every reader and every cache sees
the change, and none has to ask whether a parent still exists.
"""

import os
import time

from msgspec.structs import replace

from curt.log.read import parse_log
from curt.log.write import locked
from curt.model.corrections import is_transcribed, key_of
from curt.model.events import CORRECTED, Event, Note, encode
from curt.model.session import Session
from curt.sources.index import ImportIndex
from curt.sources.lineage import mark_inherited
from curt.store.store import Store


def adopt_orphaned_history(store: Store) -> list[str]:
    """Give each copy that has lost its original to one fork. Returns those forks' ids."""
    owners, forks = ImportIndex(store).lineage()
    heirs = []
    # The shortest copy first, so that what stays inherited is always the start of a session.
    for fork in sorted(forks, key=lambda fork: (len(fork.copied), fork.session)):
        copies = owners.claim(fork.session, fork.copied, fork.names_parent)
        if any(mark.id not in copies for mark in fork.copied) and _adopt(fork.path, copies):
            heirs.append(fork.session)
    return heirs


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
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))  # it is not now `last`
    return bool(correction)


def _correction(fork: Session, copies: set[str], now: int) -> list[Event]:
    old = [event for event in fork.events if is_transcribed(event)]
    new = [replace(event, inherited=False) for event in old]
    mark_inherited(Session(fork.header, [*new]), copies)
    changed = {key_of(event) for event, was in zip(new, old, strict=True) if event != was}
    if not changed:
        return []
    note = Note(now, CORRECTED, data={"withdrawn": sorted(changed)}, origin="curt")
    return [note, *(event for event in new if key_of(event) in changed)]
