"""The sessions on view. A file is read again only when it has changed."""

import os
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import lru_cache, partial

from msgspec import Struct
from msgspec.structs import replace

from curt.agents.registry import database_of
from curt.analysis.saved import SavedActions
from curt.analysis.session import analyse
from curt.auditor.database import tables_of
from curt.auditor.sql import Connection
from curt.errors import CurtError
from curt.model.session import Session
from curt.report.listing import ListedSession, listed
from curt.sources.bundle import as_member, stamp_of_source
from curt.sources.importing import version_of
from curt.sources.locate import Found, is_log_or_member, locate, locate_files, starting_with
from curt.sources.log_cache import LogCache, Stamps, total_bytes
from curt.sources.selection import Report, Selection, read_log
from curt.store.acknowledgements import Acknowledgements
from curt.store.copies import Copies
from curt.support.files import Stamp, stamp
from curt.support.workers import Done, Workers

_FEW_BYTES = 1 << 20  # of logs: few enough to work through while a request waits
_BYTES_FOR_WORKERS = 8 << 20  # with fewer, starting them takes longer than they save


class NoSuchSessionError(CurtError):
    def __init__(self, id: str) -> None:
        super().__init__(f"there is no session `{id}` here", "it may have been removed")


class Shelved(Struct, frozen=True):
    """One session on view."""

    row: ListedSession
    stamp: Stamp  # changes whenever the session does
    held: Session | None = None  # the session itself, if it has no log or is kept in memory

    @property
    def size(self) -> int:
        return self.stamp[0]

    @property
    def id(self) -> str:
        return self.row.info.id


class Shelf(Struct, frozen=True):
    """The sessions on view at one moment."""

    edition: int = 0  # rises with each change
    sessions: dict[str, Shelved] = {}  # by id, the latest first
    problems: list[str] = []


class _Reading(Struct, frozen=True):
    """The sessions and problems of one log, or of all the files that are not logs."""

    sessions: list[Shelved]
    problems: list[str]


class Library:
    """The selected sessions, followed as their files change."""

    def __init__(
        self, selection: Selection, workers: Workers, acks: Acknowledgements | None = None
    ) -> None:
        self.selection = _pinned(selection)
        self.acks = acks or Acknowledgements(selection.store.root)
        self._workers = workers
        self._lock = threading.Lock()
        self._shelf = Shelf()
        self._stamps: dict[str, Stamp] | None = None
        self._folder: Stamp | None = None
        self._logs: LogCache[_Reading] = LogCache()
        self._others = _Reading([], [])
        self._other_stamps: Stamps = {}

    def stamps(self, report: Report | None = None) -> dict[str, Stamp]:
        if not self.selection.names:
            return self.selection.store.stamps()
        names = [
            name
            for name in self.selection.names
            if os.path.exists(name) or as_member(os.fspath(name))
        ]
        files = locate(names, self.selection.store, report) if names else []
        return {file.path: _stamp_of(file.path) for file in files}

    def copies_stamp(self) -> Stamp:
        """It changes when a copy is added, scrubbed or removed."""
        return stamp(Copies(self.selection.store).folder)

    def shelf(self) -> Shelf:
        """The sessions as they are now. The first time, that takes reading them all."""
        with self._lock:
            folder, stamps = stamp(self.selection.store.sessions), self.stamps()
            if stamps != self._stamps:
                self._shelf = _shelf_of(self._read(stamps), self._shelf.edition + 1)
                self._stamps = stamps
            self._folder = folder
            return self._shelf

    def shelf_if_quick(self) -> Shelf | None:
        """The sessions, or None if reading them would be slow. A large store's may lag behind."""
        if not self.selection.names and self._folder == stamp(self.selection.store.sessions):
            return self._shelf if self.is_large(self._shelf.sessions.values()) else self.shelf()
        known = self._stamps or {}
        changed = (now for path, now in self.stamps().items() if now != known.get(path))
        return self.shelf() if sum(size for size, _ in changed) <= _FEW_BYTES else None

    def latest(self, number: int) -> list[ListedSession]:
        """The sessions whose logs were written last, without reading the others."""
        logs = [] if self.selection.names else self.selection.store.latest_logs(number)
        readings = (_read_log(self.selection, (log, stamp(log))) for log in logs)
        return [shelved.row for shelved in _shelf_of(readings, 0).sessions.values()]

    def session(self, id: str) -> tuple[Session, Stamp]:
        """A session and its stamp, by its id or the start of that.

        If the store has a log by that very name, no other is read.
        """
        log = self.selection.store.log_path(id)
        if not self.selection.names and os.path.isfile(log):
            session = _opened(log, now := stamp(log))
            if session.id == id and self.selection.keep.passes(session):
                return session, now
        sessions = self.shelf().sessions
        if not (shelved := sessions.get(id) or starting_with(id, sessions)):
            raise NoSuchSessionError(id)
        return shelved.held or _opened(shelved.row.info.path, shelved.stamp), shelved.stamp

    def map(self, work: Callable[[Session], Done], sessions: Sequence[Shelved]) -> Iterator[Done]:
        """The work's result for each session that can still be read, the held ones first."""
        yield from (work(shelved.held) for shelved in sessions if shelved.held)
        if logs := [shelved.row.info.path for shelved in sessions if not shelved.held]:
            selection = Selection(logs, self.selection.store, is_lenient=True)
            workers = self._workers_for(_size_of(each for each in sessions if not each.held))
            yield from selection.map("Reading", work, ignore_problem, workers)

    def tables(
        self, names: Collection[str], shelf: Shelf, saved: SavedActions | None = None
    ) -> AbstractContextManager[Connection]:
        workers = self._workers_for(_size_of(shelf.sessions.values()))
        return tables_of(self.selection, names, ignore_problem, workers, saved)

    def is_large(self, sessions: Iterable[Shelved]) -> bool:
        return _size_of(sessions) > _FEW_BYTES

    def _workers_for(self, size: int) -> Workers:
        return self._workers if size > _BYTES_FOR_WORKERS else Workers()

    def _read(self, stamps: Stamps) -> list[_Reading]:
        """A reading of each log, then one of all other files. Only what has changed is read."""
        self._logs.prune(stamps)
        stale = self._logs.stale(stamps)
        others = {
            path: stale[path]
            for path in stale
            if self.selection.names and not is_log_or_member(path)
        }
        changed = {path: stale[path] for path in stale if path not in others}
        workers = self._workers_for(total_bytes(changed))
        results = workers.each("Reading", partial(_read_log, self.selection), [*changed.items()])
        for path, reading in zip(changed, results, strict=True):
            self._logs.put(path, changed[path], reading)
        if others != self._other_stamps:
            self._others = self._read_others([*others]) if others else _Reading([], [])
            self._other_stamps = others
        logs = {path: stamps[path] for path in stamps if path not in others}
        of_bundles = _Reading([], [])
        if self.selection.names:
            self.stamps(of_bundles.problems.append)
        return [*self._logs.values(logs), self._others, of_bundles]

    def _read_others(self, paths: list[str]) -> _Reading:
        """Read transcripts and the like together, since one session may span several files."""
        problems: list[str] = []
        selection = replace(self.selection, names=paths, is_lenient=True)
        made_up_stamp = (0, self._shelf.edition)  # no bytes to read, and new at each reading
        sessions = selection.sessions(problems.append)
        shelved = [
            Shelved(listed(session), made_up_stamp, held=analyse(session)) for session in sessions
        ]
        return _Reading(shelved, problems)


def _stamp_of(path: str) -> Stamp:
    """An agent's database can change while its main file does not."""
    size, changed = stamp_of_source(path)
    return size, hash(version_of(path)) if database_of(path) else changed


def _size_of(sessions: Iterable[Shelved]) -> int:
    return sum(shelved.size for shelved in sessions)


def ignore_problem(problem: str) -> None:
    """Ignore a problem, because the shelf lists it already."""


def _pinned(selection: Selection) -> Selection:
    """The selection with its names resolved to paths, so that `last` stays one session."""
    store = selection.store
    names = [n if os.path.isdir(n) else locate_files([n], store)[0].path for n in selection.names]
    return replace(selection, names=names)


def _read_log(selection: Selection, log: tuple[str, Stamp]) -> _Reading:
    path, before = log
    problems: list[str] = []
    session = read_log(Found(path, "listed"), problems.append)
    if session is None or not selection.keep.passes(session):
        return _Reading([], problems)
    problems += [f"{path}: {problem}" for problem in session.problems]
    return _Reading([Shelved(listed(session), before)], problems)


def _shelf_of(readings: Iterable[_Reading], edition: int) -> Shelf:
    sessions: dict[str, Shelved] = {}
    problems = []
    for reading in readings:
        problems += reading.problems
        for shelved in reading.sessions:
            if sessions.setdefault(shelved.id, shelved) is not shelved:
                problems.append(f"more than one file holds session {shelved.id}")
    latest_first = sorted(sessions.items(), key=lambda item: item[1].row.ended, reverse=True)
    return Shelf(edition, dict(latest_first), problems)


@lru_cache(maxsize=4)
def _opened(log: str, stamp: Stamp) -> Session:
    """Read a log. `stamp` is only part of the cache's key, so that a changed log is read again."""
    session = read_log(Found(log, "named"), ignore_problem)
    assert session  # a named log that cannot be read is an error
    return analyse(session)  # so that pages share the work
