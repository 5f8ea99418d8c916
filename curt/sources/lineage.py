"""Which session a call belongs to, when a fork has copied it. No I/O."""

import struct
from collections.abc import Iterable, Set

from msgspec import Struct

from curt.model.events import Activity, Call, Event, Result, Usage
from curt.model.session import Session

# Real ids are long and random. Short ones, like `call_1`, recur in unrelated sessions.
_UNIQUE_ID_CHARS = 16
_CLAIM = struct.Struct("<Iq?")  # the session's number, the time, and whether a hook saw it


class Mark(Struct, array_like=True, frozen=True, gc=False):
    """A call or a model request. A copy keeps its id."""

    id: str
    ts: int
    by_hook: bool


def marks_of(events: Iterable[Event]) -> list[Mark]:
    return [
        Mark(event.id, event.ts, event.origin == "hook")
        for event in events
        if isinstance(event, Call | Usage) and event.id and not event.inherited
    ]


class Owners:
    """The first session to claim a mark owns it.

    There is a claim for every call in the store. So ids are kept as hashes, and claims packed.
    """

    def __init__(self) -> None:
        self._sessions: dict[str, int] = {}
        self._claims: dict[int, bytes] = {}

    def add(self, session: str, marks: Iterable[Mark]) -> None:
        number = self._sessions.setdefault(session, len(self._sessions))
        for mark in marks:
            claim = _CLAIM.pack(number, hash(mark.ts), mark.by_hook)
            self._claims[hash(mark.id)] = self._claims.get(hash(mark.id), b"") + claim

    def claim(self, session: str, marks: Iterable[Mark], is_fork: bool) -> set[str]:
        """Claim what nobody else owns. Returns the ids of the rest, which are copies."""
        copies = set()
        for mark in marks:
            claims = [*_CLAIM.iter_unpack(self._claims.get(hash(mark.id), b""))]
            if any(owner == self._sessions.get(session) for owner, _, _ in claims):
                continue
            if not mark.by_hook and any(is_fork or _same_moment(mark, *c[1:]) for c in claims):
                copies.add(mark.id)
            else:
                self.add(session, [mark])
        return copies


def _same_moment(mark: Mark, ts: int, by_hook: bool) -> bool:
    """Claude Code's copies keep their times. A hook has its own clock, so there the id must do."""
    return len(mark.id) >= _UNIQUE_ID_CHARS if by_hook else hash(mark.ts) == ts


def mark_inherited(session: Session, copies: Set[str]) -> None:
    """Copied history comes first, so all that was said up to its last copy is inherited too."""
    copied = [e for e in session.events if isinstance(e, Call | Usage) and e.id in copies]
    until = max((event.ts for event in copied), default=None)
    for event in session.events if until is not None else ():
        if isinstance(event, Call | Usage | Result):
            event.inherited |= (event.call if isinstance(event, Result) else event.id) in copies
        elif isinstance(event, Activity) and event.origin == "transcript":
            event.inherited |= until is not None and event.ts <= until
