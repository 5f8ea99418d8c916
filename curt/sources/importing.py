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
from curt.sources.gather import Bundle, Gathering
from curt.sources.index import ImportIndex
from curt.sources.locate import Found, distinct, locate
from curt.sources.merge import additions
from curt.store.store import Store
from curt.support.files import Stamp, StrPath, stamp
from curt.support.workers import Workers


class ImportReport(Struct):
    """What an import did. `calls` were added, and `failed` files or sessions gave nothing."""

    files: int = 0
    unchanged_files: int = 0
    failed: int = 0
    new_sessions: int = 0
    updated_sessions: int = 0
    calls: int = 0
    problems: list[str] = []
    unknown_types: dict[str, int] = {}


class Stored(Struct):
    """What was added to one session's log."""

    session: str
    is_new: bool = False
    events: int = 0
    calls: int = 0
    failure: str | None = None
    damage: list[str] = []


def import_sessions(
    paths: Sequence[StrPath], store: Store, environment: Mapping[str, str], workers: Workers
) -> ImportReport:
    """Import these files and folders or, with no paths, every agent's history."""
    found = _find(paths, store, environment)
    index = ImportIndex(store)
    changed = [each for each in found if not index.is_current(each.path)]
    unchanged = len(found) - len(changed)
    report = ImportReport(files=unchanged, unchanged_files=unchanged)
    if not changed:
        return report
    with TemporaryFile() as spool:
        gathering = Gathering(spool)
        clean = _read(changed, gathering, store.redactor(), report, workers)
        failed = set()
        bundles = gathering.bundles(index.owners())
        for stored in workers.map("Storing", partial(_store, store), bundles, len(gathering)):
            _tally(report, stored)
            if stored.failure:
                failed.add(stored.session)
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
    """Read the files. Returns the stamp and the sessions of each that had no problem."""
    clean = {}
    unknown: Counter[str] = Counter()
    stamps = {each.path: stamp(each.path) for each in found}
    for file in gathering.read(found, redactor, workers):
        report.files += 1
        report.problems += file.problems
        unknown.update(file.unknown_types)
        if not file.problems:
            clean[file.found.path] = stamps[file.found.path], {part.session for part in file.parts}
        elif not file.parts:
            report.failed += 1
    report.unknown_types = dict(unknown.most_common())
    return clean


def _store(store: Store, bundle: Bundle) -> Stored:
    session = bundle.open()
    try:
        return add_to_store(session, store)
    except (CurtError, OSError) as error:
        failure = f"session {session.id} was not stored: {describe(error)}"
        return Stored(session.id, failure=failure)


def add_to_store(session: Session, store: Store) -> Stored:
    """Append what the session's log lacks. The session must be redacted already."""
    store.create()
    with locked(store.log_path(session.id)) as log:
        is_new = log.head.count == 0
        known = Session(session.header, []) if is_new else parse_log(log.read(), log.path)
        added: list[events.Event] = [*log.notes(time.time_ns() // 1_000_000)]
        added += _without_scrubbed_text(known, additions(known, session))
        if added or is_new:
            to_write = [session.header, *added] if is_new else added
            log.repack([events.encode(event) for event in to_write])
            # `last` is the log that was written last, which should not depend on import order.
            active = min(max(known.ended, session.ended, 0) / 1000, time.time())
            os.utime(log.path, (active, active))
    calls = sum(isinstance(event, events.Call) and not event.inherited for event in added)
    damage = [f"{log.path}: {each}" for each in known.problems]
    return Stored(session.id, is_new, events=len(added), calls=calls, damage=damage)


def _without_scrubbed_text(known: Session, news: list[events.Event]) -> list[events.Event]:
    """Empty the events from before the last scrub: they may hold the secret that it removed."""
    notes = (e for e in known.events if isinstance(e, events.Note) and e.name == events.SCRUBBED)
    scrubbed = max((note.ts for note in notes if note.data.get("events")), default=-1)
    kept = (e if e.ts > scrubbed else _without_text(e) for e in news)
    return [event for event in kept if event]


def _without_text(event: events.Event) -> events.Event | None:
    if isinstance(event, events.Call):
        return replace(event, input=None, cwd="", links={}, branch=None)
    if isinstance(event, events.Result):
        event = replace(event, before=None, before_length=None)
        return replace(event, output="", input=None, detail={}, sha256=None, length=None)
    return event if isinstance(event, events.Usage) else None


def _tally(report: ImportReport, stored: Stored) -> None:
    report.calls += stored.calls
    report.problems += stored.damage
    report.new_sessions += stored.is_new
    report.updated_sessions += bool(stored.events) and not stored.is_new
    if stored.failure:
        report.failed += 1
        report.problems.append(stored.failure)
