"""`curt import`: bring the agents' own history into the store. It can be run again at any time."""

import os
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from tempfile import TemporaryFile

from msgspec import Struct
from msgspec.structs import replace

from curt.agents.registry import AGENTS, transcripts_of
from curt.errors import CurtError, describe
from curt.log.read import parse_log
from curt.log.write import locked
from curt.model import events
from curt.model.session import Session
from curt.redaction.redactor import Redactor
from curt.sources.gather import Bundle, Gathering, survey
from curt.sources.index import ImportIndex
from curt.sources.locate import Found, distinct, locate
from curt.sources.merge import additions
from curt.sources.others import take
from curt.store.store import Store
from curt.support.files import Stamp, StrPath, stamp
from curt.support.workers import Workers


class ImportReport(Struct):
    """`calls` counts those that were added. `failed` files or sessions gave nothing."""

    files: int = 0
    unchanged_files: int = 0
    failed: int = 0
    new_sessions: int = 0
    updated_sessions: int = 0
    calls: int = 0
    problems: list[str] = []
    unknown_types: dict[str, int] = {}


class _Stored(Struct):
    session: str
    is_new: bool = False
    events: int = 0
    calls: int = 0
    failure: str | None = None
    damage: list[str] = []


def import_sessions(
    paths: Sequence[StrPath], store: Store, environment: Mapping[str, str], workers: Workers
) -> ImportReport:
    """With no paths, every agent's history on this machine."""
    found = _find(paths, store, environment)
    index = ImportIndex(store)
    changed = [each for each in found if not index.is_current(each.path)]
    report = ImportReport(
        files=len(found) - len(changed), unchanged_files=len(found) - len(changed)
    )
    if not changed:
        return report
    with TemporaryFile() as spool:
        gathering = Gathering(spool)
        clean = _read(changed, gathering, store.redactor(), report, workers)
        failed = set()
        bundles = gathering.bundles(index.owners())
        for stored in workers.map("Storing", partial(_store, store), bundles, len(gathering)):
            _tally(report, stored)
            failed |= {stored.session} if stored.failure else set()
    for path, (read_at, sessions) in clean.items():
        if not failed & sessions:
            index.remember(path, read_at, [store.log_path(session) for session in sessions])
    if clean:
        index.save()
    return report


def _find(paths: Sequence[StrPath], store: Store, environment: Mapping[str, str]) -> list[Found]:
    for path in paths:
        if not os.path.exists(path):
            raise CurtError(f"{os.fspath(path)}: no such file or folder")
    if paths:
        return locate(paths, store)
    history = (
        path for agent in AGENTS for path in sorted(transcripts_of(agent).history(environment))
    )
    return distinct(Found(str(path), "listed") for path in history)


def _read(
    found: list[Found],
    gathering: Gathering,
    redactor: Redactor,
    report: ImportReport,
    workers: Workers,
) -> dict[str, tuple[Stamp, set[str]]]:
    """Returns the files that need no second reading, with the sessions in each."""
    clean = {}
    unknown: Counter[str] = Counter()
    stamps = {each.path: stamp(each.path) for each in found}
    surveys = workers.each("Reading", partial(survey, redactor=redactor), [*stamps])
    for surveyed, each in zip(surveys, found, strict=True):
        remarks = take(gathering, each, surveyed)
        report.problems += remarks
        report.files += bool(surveyed.parts) or each.standing in ("named", "listed")
        report.failed += bool(remarks) and not surveyed.parts
        unknown.update(surveyed.unknown_types)
        if not remarks and (surveyed.parts or each.standing in ("named", "listed")):
            clean[each.path] = stamps[each.path], {part.session for part in surveyed.parts}
    report.unknown_types = dict(unknown.most_common())
    return clean


def _store(store: Store, bundle: Bundle) -> _Stored:
    session = bundle.open()
    try:
        return add_to_store(session, store)
    except (CurtError, OSError) as error:
        return _Stored(
            session.id, failure=f"session {session.id} was not stored: {describe(error)}"
        )


def add_to_store(session: Session, store: Store) -> _Stored:
    """Append what the session's log lacks. The session must be redacted already."""
    store.create()
    with locked(store.log_path(session.id)) as log:
        is_new = log.tip.count == 0
        known = Session(session.header, []) if is_new else parse_log(log.read(), log.path)
        added = [
            *log.notes(time.time_ns() // 1_000_000),
            *_unless_scrubbed(known, additions(known, session)),
        ]
        if added or is_new:
            log.add_packed([events.encode(e) for e in [session.header] * is_new + added])
            # `last` is the log that was written last, which should not depend on import order.
            active = min(max(known.ended, session.ended, 0) / 1000, time.time())
            os.utime(log.path, (active, active))
    calls = sum(isinstance(event, events.Call) and not event.inherited for event in added)
    return _Stored(
        session.id,
        is_new,
        len(added),
        calls,
        damage=[f"{log.path}: {each}" for each in known.problems],
    )


def _unless_scrubbed(known: Session, news: list[events.Event]) -> list[events.Event]:
    """The transcript still holds what a scrub took out, and the pattern for it was not kept."""
    notes = (e for e in known.events if isinstance(e, events.Note) and e.name == events.SCRUBBED)
    scrubbed = max((note.ts for note in notes if note.data.get("events")), default=-1)
    kept = (e if e.ts > scrubbed else _without_text(e) for e in news)
    return [event for event in kept if event]


def _without_text(event: events.Event) -> events.Event | None:
    if isinstance(event, events.Call):
        return replace(event, input=None, cwd="", links={})
    if isinstance(event, events.Result):
        return replace(event, output="", input=None, detail={}, sha256=None, length=None)
    return event if isinstance(event, events.Usage) else None


def _tally(report: ImportReport, stored: _Stored) -> None:
    report.calls += stored.calls
    report.problems += stored.damage
    report.new_sessions += stored.is_new
    report.updated_sessions += bool(stored.events) and not stored.is_new
    if stored.failure:
        report.failed += 1
        report.problems.append(stored.failure)
