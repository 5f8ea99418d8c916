"""Which session a call belongs to, when a fork has copied it. No I/O."""

import struct
from collections.abc import Iterable, Set

import msgspec
from msgspec import Struct

from curt.model.events import Activity, Call, Event, Result, Usage
from curt.model.session import Session

# Real ids are long and random. Short ones, like `call_1`, recur in unrelated sessions.
_UNIQUE_ID_CHARS = 16
_CLAIM = struct.Struct("<Iq?")  # the session's number, the time, and whether a hook saw it


class Mark(Struct, array_like=True, frozen=True, gc=False):
    """What identifies a call or a model request. A fork's copy of it has the same id."""

    id: str
    ts: int
    by_hook: bool  # whether a hook recorded it


def marks_of(events: Iterable[Event]) -> list[Mark]:
    """The marks of the events that are not inherited."""
    return [
        Mark(event.id, event.ts, event.origin == "hook")
        for event in events
        if isinstance(event, Call | Usage) and event.id and not event.inherited
    ]


def copied_marks(events: Iterable[Event]) -> list[Mark]:
    """The marks of inherited events. An attachment has none, since a hook gives it another id."""
    return [
        Mark(event.id, event.ts, by_hook=False)
        for event in events
        if isinstance(event, Call | Usage) and event.id and event.inherited
        if not (isinstance(event, Call) and event.is_attachment)
    ]


def pack_marks(marks: list[Mark]) -> bytes:
    """Marks as bytes, which take far less memory while they wait to be used."""
    return msgspec.msgpack.encode(marks)


def unpack_marks(packed: bytes) -> list[Mark]:
    return msgspec.msgpack.decode(packed, type=list[Mark])


class Owners:
    """Which session owns each mark: the first to claim it.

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
            is_copy = any(is_fork or _is_copy(mark, ts, by_hook) for _, ts, by_hook in claims)
            if is_copy and not mark.by_hook:
                copies.add(mark.id)
            else:
                self.add(session, [mark])
        return copies


def _is_copy(mark: Mark, ts: int, by_hook: bool) -> bool:
    """Whether a mark is a copy of the claim with the same id, which has this time and origin."""
    if by_hook:  # the hook's clock is not the transcript's, so only the id can tell
        return len(mark.id) >= _UNIQUE_ID_CHARS
    return hash(mark.ts) == ts


def mark_inherited(session: Session, copies: Set[str]) -> None:
    """Flag the copied events. History comes first, so all up to the last copy is copied too."""
    times = [e.ts for e in session.events if isinstance(e, Call | Usage) and e.id in copies]
    if not times:
        return
    until = max(times)
    calls = (e for e in session.events if isinstance(e, Call) and e.origin == "transcript")
    copies = copies | {call.id for call in calls if call.is_attachment and call.ts <= until}
    for event in session.events:
        if isinstance(event, Call | Usage):
            event.inherited |= event.id in copies
        elif isinstance(event, Result):
            event.inherited |= event.call in copies
        elif isinstance(event, Activity) and event.origin == "transcript":
            event.inherited |= event.ts <= until
