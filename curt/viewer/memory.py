"""Results that the viewer keeps in memory, so that a page which polls every second costs little."""

import threading
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Generic

from curt.model.session import Session
from curt.sources.log_cache import LogCache
from curt.support.workers import Done
from curt.viewer.library import Library, Shelved

_KEPT = 4  # of each kind, for as many open tabs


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


def _with_id(work: Callable[[Session], Done], session: Session) -> tuple[str, Done]:
    return session.id, work(session)
