"""Put one gathered session into its log: append what is new, correct, or restore."""

import os
import time

from msgspec import Struct

from curt.errors import CurtError, describe
from curt.log.read import parse_log
from curt.log.repeats import each_text_once
from curt.log.write import LogFile, locked
from curt.model.events import RESTORED, Activity, Call, Event, Note, encode
from curt.model.session import Session
from curt.sources import revise
from curt.sources.gather import Gathered, UnknownFields, encode_with_unknown
from curt.store.removals import removal_times
from curt.store.store import Store
from curt.support.codec import hash_bytes
from curt.support.files import write_atomically


class Stored(Struct):
    """What was added to one session's log."""

    session: str
    is_new: bool = False
    events: int = 0
    calls: int = 0
    failure: str | None = None
    damage: list[str] = []
    was_removed: bool = False  # by `curt rm`, while the import ran
    has_copies: bool = False  # whether it holds a copy of another session's history


def store_gathered(store: Store, removals_read: int, parts: Gathered) -> Stored:
    """`add_to_store` for a worker: a failure is returned, not raised."""
    try:
        session, unknown = parts.open(), parts.unknown_fields
        return add_to_store(session, store, parts.is_transcript, unknown, removals_read)
    except (CurtError, OSError) as error:
        failure = f"session {parts.session} was not stored: {describe(error)}"
        return Stored(parts.session, failure=failure)


def add_to_store(
    session: Session,
    store: Store,
    is_transcript: bool = False,
    unknown: UnknownFields | None = None,
    removals_read: int | None = None,
) -> Stored:
    """Append what the session's log lacks. The session must be redacted already.

    Only an agent's own transcript, read without a problem, may correct or restore a log.
    `removals_read` is where the list of removals ended when the caller read it. A session that
    `curt rm` has deleted since then is not stored.
    """
    store.create()
    now = time.time_ns() // 1_000_000
    with locked(store.log_path(session.id)) as log:
        data = log.read()
        # `curt rm` notes a removal under this same lock, so none can come between.
        removed = {} if removals_read is None else removal_times(store.root, removals_read)
        if os.path.basename(log.path) in removed:
            if not data:
                os.unlink(log.path)  # locking made it
            return Stored(session.id, was_removed=True)
        known = parse_log(data, log.path) if data else Session(session.header, [])
        if data and is_transcript and any(damage.kind == "corrupt" for damage in known.damage):
            stored = _restore(log, known, session, now)
        else:
            if is_transcript:
                added = revise.revision(known, session, store.redactor().event, now)
            else:
                added = revise.completion(known, session)
            stored = _append(log, known, [*log.notes(now), *added], unknown or {})
        if stored.events or stored.is_new:
            # `last` is the log that was written last, which should not depend on import order.
            active = min(max(known.ended, session.ended, 0), now) / 1000
            os.utime(log.path, (active, active))
    stored.has_copies = any(isinstance(e, Activity) and e.inherited for e in session.events)
    return stored


def _append(log: LogFile, known: Session, added: list[Event], unknown: UnknownFields) -> Stored:
    is_new = log.head.count == 0
    to_write = [known.header, *added] if is_new else added
    if to_write:
        log.repack([encode_with_unknown(event, unknown) for event in each_text_once(to_write)])
    damage = [f"{log.path}: {problem}" for problem in known.problems]
    calls = _new_calls(known, added)
    return Stored(known.id, is_new, events=len(added), calls=calls, damage=damage)


def _restore(log: LogFile, damaged: Session, transcript: Session, now: int) -> Stored:
    """Rewrite a corrupt log with the transcript's help, and keep the damaged file beside it."""
    data = log.read()
    kept = f"{log.path}.damaged-{hash_bytes(data)[:4].hex()}"
    write_atomically(kept, data)
    header = damaged.header if damaged.lines else transcript.header
    whole = revise.restoration(damaged, transcript)
    facts = {
        "head": log.head.hash.hex(),
        "damage": damaged.problems,
        "file": os.path.basename(kept),
    }
    note = Note(now, RESTORED, data=facts, origin="curt")
    log.replace([encode(event) for event in each_text_once([header, *whole, note])])
    report = (
        f"{log.path} was corrupt ({damaged.problems[0]}), and was restored from its transcript. "
        f"Any verdicts in the damaged part are lost. The damaged file is {kept}"
    )
    calls = _new_calls(damaged, whole)
    return Stored(transcript.id, events=len(whole), calls=calls, damage=[report])


def _new_calls(known: Session, added: list[Event]) -> int:
    added_ids = {event.id for event in added if isinstance(event, Call) and not event.inherited}
    return len(added_ids - {call.id for call in known.calls})
