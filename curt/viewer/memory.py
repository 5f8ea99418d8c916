"""Results that the viewer keeps in memory, so that a page which polls every second costs little."""

import threading
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Generic

from msgspec.structs import replace

from curt.analysis.session import AnalysedSession
from curt.model.session import Session
from curt.sources.locate import Found
from curt.sources.log_cache import LogCache
from curt.sources.selection import read_log
from curt.support.codec import to_json
from curt.support.workers import Done
from curt.viewer.library import Library, Shelf, Shelved, ignore_problem

_KEPT = 4  # of each kind, for as many open tabs
_ROOM_FOR_SESSIONS = 300 << 20  # bytes of memory
_BYTES_A_CALL = 15_000  # what its analysis takes, as measured on real sessions
_BYTES_A_CHARACTER = 2  # of the events as JSON


class Recent(Generic[Done]):
    """The latest few results, each under a key made of its inputs. Tabs share the work."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._results: dict[Hashable, Done] = {}

    def __contains__(self, key: Hashable) -> bool:
        return key in self._results

    def get(self, key: Hashable, work: Callable[[], Done]) -> Done:
        with self._lock:
            result = self._results.pop(key) if key in self._results else work()
            self._results[key] = result
            if len(self._results) > _KEPT:
                del self._results[next(iter(self._results))]
            return result


class SessionResults(Generic[Done]):
    """A function's result for each session on view. It is run again on those that change."""

    def __init__(self, library: Library, work: Callable[[Session], Done]) -> None:
        self._library = library
        self._work = work
        self._lock = threading.Lock()
        self._results: LogCache[Done | None] = LogCache()  # by id; None if unreadable

    def missing(self, sessions: Sequence[Shelved]) -> list[Shelved]:
        stale = self._results.stale({session.id: session.stamp for session in sessions})
        return [session for session in sessions if session.id in stale]

    def add(self, sessions: Sequence[Shelved]) -> None:
        with self._lock:
            missing = self.missing(sessions)
            results = dict(self._library.map(partial(_with_id, self._work), missing))
            for session in missing:
                self._results.put(session.id, session.stamp, results.get(session.id))

    def of(self, session: Shelved) -> Done | None:
        return self._results.get(session.id, session.stamp)


class AnalysedSessions:
    """The latest sessions, as many as there is room for, with all that is worked out about them."""

    def __init__(self, room: int = _ROOM_FOR_SESSIONS) -> None:
        self._room = room
        self._lock = threading.Lock()
        self._shelf = Shelf()
        self._weights: dict[str, int] = {}

    def held_on(self, shelf: Shelf) -> Shelf:
        """The shelf, with those sessions held. One that has changed or gone is forgotten."""
        with self._lock:
            if shelf.edition != self._shelf.edition:
                self._shelf = replace(shelf, sessions={**shelf.sessions, **self._fill(shelf)})
            return self._shelf

    def _fill(self, shelf: Shelf) -> dict[str, Shelved]:
        kept, weights, room = {}, {}, self._room
        for id, shelved in shelf.sessions.items():
            if shelved.row.info.calls * _BYTES_A_CALL > room:
                continue
            earlier = self._shelf.sessions.get(id)
            if earlier and earlier.held and id in self._weights and earlier.stamp == shelved.stamp:
                session, weight = earlier.held, self._weights[id]
            elif read := shelved.held or _read(shelved):
                session, weight = _to_keep(read), _weight_of(read, shelved.row.info.calls)
            else:
                continue
            if weight > room:
                break
            kept[id], weights[id] = replace(shelved, held=session), weight
            room -= weight
        self._weights = weights
        return kept


def _read(shelved: Shelved) -> Session | None:
    return read_log(Found(shelved.row.info.path, "listed"), ignore_problem)


def _to_keep(session: Session) -> Session:
    """An analysis of its own, which shares nothing with a session that is held anyway."""
    analysed = AnalysedSession(
        **{name: getattr(session, name) for name in Session.__struct_fields__}
    )
    for call in analysed.calls:
        call.kept_requests = {}
    return analysed


def _weight_of(session: Session, calls: int) -> int:
    """About how many bytes it takes once it is analysed. A log's size says little of that."""
    return _BYTES_A_CHARACTER * len(to_json(session.events)) + _BYTES_A_CALL * calls


def _with_id(work: Callable[[Session], Done], session: Session) -> tuple[str, Done]:
    return session.id, work(session)
