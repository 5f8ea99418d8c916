"""Results that are kept, so that a page which asks every second for news costs little."""

import threading
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Generic

from curt.model.session import Session
from curt.support.workers import Done
from curt.viewer.library import Library, Shelved

_KEPT = 4  # of each kind, for as many open tabs


class Recent(Generic[Done]):
    """The latest few results, by all that went into them. Two tabs never do the same work."""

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


class Digest(Generic[Done]):
    """What one piece of work makes of each session. It is done again for those that change."""

    def __init__(self, library: Library, work: Callable[[Session], Done]) -> None:
        self._library = library
        self._work = work
        self._lock = threading.Lock()
        self._results: dict[str, tuple[object, Done | None]] = {}

    def missing(self, sessions: Sequence[Shelved]) -> list[Shelved]:
        results = self._results
        return [s for s in sessions if s.id not in results or results[s.id][0] != s.stamp]

    def add(self, sessions: Sequence[Shelved]) -> None:
        with self._lock:
            missing = self.missing(sessions)
            done = dict(self._library.map(partial(_with_id, self._work), missing))
            self._results |= {each.id: (each.stamp, done.get(each.id)) for each in missing}

    def of(self, session: Shelved) -> Done | None:
        stamp, result = self._results.get(session.id, (None, None))
        return result if stamp == session.stamp else None


def _with_id(work: Callable[[Session], Done], session: Session) -> tuple[str, Done]:
    return session.id, work(session)
