"""The sessions on view. A file is read again only when it has changed."""

import os
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import lru_cache, partial

from msgspec import Struct
from msgspec.structs import replace

from curt.auditor.database import tables_of
from curt.auditor.sql import Connection
from curt.errors import CurtError
from curt.log.read import is_log
from curt.model.session import Session
from curt.report.listing import ListedSession, listed
from curt.sources.locate import Found, locate
from curt.sources.selection import Selection, read_log
from curt.support.files import Stamp, stamp
from curt.support.workers import Done, Workers

_FEW_BYTES = 1 << 20  # of logs: a reader can wait for work on these
_BYTES_FOR_WORKERS = 8 << 20  # with fewer, starting them takes longer than they save


class NoSuchSessionError(CurtError):
    def __init__(self, id: str) -> None:
        super().__init__(f"there is no session `{id}` here", "it may have been removed")


class Shelved(Struct, frozen=True):
    """A session, and the `stamp` that changes with it. Only one that has no log is `held`."""

    row: ListedSession
    stamp: object
    size: int = 0
    held: Session | None = None

    @property
    def id(self) -> str:
        return self.row.info.id


class Shelf(Struct, frozen=True):
    """The sessions at one moment, by id, the latest first. `edition` rises with each change."""

    edition: int = 0
    sessions: dict[str, Shelved] = {}
    problems: list[str] = []


class _Reading(Struct, frozen=True):
    """What came of one log, or of all other files, which may share their sessions."""

    stamp: object
    sessions: list[Shelved]
    problems: list[str]


class Library:
    def __init__(self, selection: Selection, workers: Workers) -> None:
        self.selection = _pinned(selection)
        self._workers = workers
        self._lock = threading.Lock()
        self._shelf = Shelf()
        self._stamps: dict[str, Stamp] | None = None
        self._folder: Stamp | None = None
        self._readings: dict[str, _Reading] = {}

    def stamps(self) -> dict[str, Stamp]:
        if not self.selection.names:
            return self.selection.store.stamps()
        names = [name for name in self.selection.names if os.path.exists(name)]
        found = locate(names, self.selection.store) if names else []
        return {each.path: stamp(each.path) for each in found}

    def shelf(self) -> Shelf:
        """The sessions as they are now. The first time, that takes reading them all."""
        with self._lock:
            folder, stamps = stamp(self.selection.store.sessions), self.stamps()
            if stamps != self._stamps:
                self._readings = self._read(stamps)
                self._shelf = _shelf_of(self._readings.values(), self._shelf.edition + 1)
                self._stamps = stamps
            self._folder = folder
            return self._shelf

    def shelf_at_hand(self) -> Shelf | None:
        """The sessions, unless that takes long. Those of a large store may have grown since."""
        if not self.selection.names and self._folder == stamp(self.selection.store.sessions):
            return self._shelf if self.is_large(self._shelf.sessions.values()) else self.shelf()
        known = self._stamps or {}
        changed = (now for path, now in self.stamps().items() if now != known.get(path))
        return self.shelf() if sum(size for size, _ in changed) <= _FEW_BYTES else None

    def latest(self, number: int) -> list[ListedSession]:
        """Those whose logs were written last, without reading the others."""
        logs = [] if self.selection.names else self.selection.store.latest_logs(number)
        readings = (_read_log(self.selection, (log, stamp(log))) for log in logs)
        return [each.row for each in _shelf_of(readings, 0).sessions.values()]

    def session(self, id: str) -> tuple[Session, object]:
        """With its stamp. One that is in the store under its own name needs no shelf."""
        log = self.selection.store.log_path(id)
        if not self.selection.names and os.path.isfile(log):
            session = _opened(log, now := stamp(log))
            if session.id == id and self.selection.keep.passes(session):
                return session, now
        if not (shelved := self.shelf().sessions.get(id)):
            raise NoSuchSessionError(id)
        return shelved.held or _opened(shelved.row.info.path, shelved.stamp), shelved.stamp

    def map(self, work: Callable[[Session], Done], sessions: Sequence[Shelved]) -> Iterator[Done]:
        """The work's result for each session that can still be read, the held ones first."""
        yield from (work(each.held) for each in sessions if each.held)
        if logs := [each.row.info.path for each in sessions if not each.held]:
            selection = Selection(logs, self.selection.store, is_lenient=True)
            workers = self._workers_for(each.size for each in sessions)
            yield from selection.map("Reading", work, _already_told, workers)

    def tables(self, names: Collection[str], shelf: Shelf) -> AbstractContextManager[Connection]:
        workers = self._workers_for(each.size for each in shelf.sessions.values())
        return tables_of(self.selection, names, _already_told, workers)

    def is_large(self, sessions: Iterable[Shelved]) -> bool:
        return sum(each.size for each in sessions) > _FEW_BYTES

    def _workers_for(self, sizes: Iterable[int]) -> Workers:
        return self._workers if sum(sizes) > _BYTES_FOR_WORKERS else Workers()

    def _read(self, stamps: Mapping[str, Stamp]) -> dict[str, _Reading]:
        known = self._readings
        readings = {p: known[p] for p in stamps if p in known and known[p].stamp == stamps[p]}
        rest = {path: now for path, now in stamps.items() if path not in readings}
        others = {p: now for p, now in rest.items() if self.selection.names and not is_log(p)}
        logs = [(path, now) for path, now in rest.items() if path not in others]
        workers = self._workers_for(size for _, (size, _) in logs)
        read = workers.each("Reading", partial(_read_log, self.selection), logs)
        readings |= {path: reading for (path, _), reading in zip(logs, read, strict=True)}
        if others:
            is_same = "" in known and known[""].stamp == others
            readings[""] = known[""] if is_same else self._read_others(others)
        return readings

    def _read_others(self, stamps: Mapping[str, Stamp]) -> _Reading:
        problems: list[str] = []
        selection = replace(self.selection, names=[*stamps], is_lenient=True)
        edition = self._shelf.edition
        sessions = selection.sessions(problems.append)
        return _Reading(stamps, [Shelved(listed(s), edition, held=s) for s in sessions], problems)


def _already_told(problem: str) -> None:
    """The shelf has each file's problems, so whatever reads the file again need not."""


def _pinned(selection: Selection) -> Selection:
    """With paths for names, so that `last` stays one session. A wrong name is an error now."""
    store = selection.store
    names = [n if os.path.isdir(n) else locate([n], store)[0].path for n in selection.names]
    return replace(selection, names=names)


def _read_log(selection: Selection, log: tuple[str, Stamp]) -> _Reading:
    path, before = log
    problems: list[str] = []
    session = read_log(Found(path, "listed"), problems.append)
    if session is None or not selection.keep.passes(session):
        return _Reading(before, [], problems)
    problems += [f"{path}: {problem}" for problem in session.problems]
    return _Reading(before, [Shelved(listed(session), before, size=before[0])], problems)


def _shelf_of(readings: Iterable[_Reading], edition: int) -> Shelf:
    sessions: dict[str, Shelved] = {}
    problems = []
    for reading in readings:
        problems += reading.problems
        for each in reading.sessions:
            if sessions.setdefault(each.id, each) is not each:
                problems.append(f"more than one file holds session {each.id}")
    latest_first = sorted(sessions.items(), key=lambda item: item[1].row.ended, reverse=True)
    return Shelf(edition, dict(latest_first), problems)


@lru_cache(maxsize=4)
def _opened(log: str, stamp: object) -> Session:
    """The `stamp` keeps the cache from giving a log as it was."""
    session = read_log(Found(log, "named"), _already_told)
    assert session  # a named log that cannot be read is an error
    return session
