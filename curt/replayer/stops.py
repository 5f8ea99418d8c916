"""The part of a replay that is about the ends of turns."""

from collections.abc import Iterator

from msgspec import Struct

from curt.model.events import Decision
from curt.model.session import Session
from curt.replayer.rerun import Rerun, key_of

_LONGEST_QUOTE = 200


class ReplayedStop(Struct):
    """`n` counts the session's stops. `after` and `because` are numbers of calls."""

    session: str
    n: int
    after: int
    said: str
    was: Decision = "allow"
    now: Decision = "allow"
    rule: str | None = None
    at: str | None = None
    reason: str | None = None
    because: int | None = None
    unsure: str | None = None

    @property
    def is_notable(self) -> bool:
        return self.now != "allow" or self.was != "allow" or self.unsure is not None

    @property
    def is_newly_denied(self) -> bool:
        return self.now == "deny" != self.was


def compare_stops(
    session: Session, new: Rerun, old: Rerun | None
) -> Iterator[tuple[ReplayedStop, int]]:
    """Each of the session's own stops that is judged now or was before, with its key in a rerun."""
    for stop in session.stops:
        key = key_of(stop)
        replayed = ReplayedStop(session.id, stop.n, stop.after, stop.said[:_LONGEST_QUOTE])
        if key in new.matches:
            verdict = new.verdict(key)
            replayed.now, replayed.rule = verdict.action, verdict.rule
            replayed.at, replayed.reason = verdict.at, verdict.reason
            replayed.because, replayed.unsure = new.because(key), new.unsure(key)
        if old and key in old.matches:
            replayed.was = old.verdict(key).action
            replayed.unsure = replayed.unsure or old.unsure(key)
        elif not old and stop.verdict:
            replayed.was = stop.verdict.action
        if not stop.event.inherited and (key in new.matches or replayed.is_notable):
            yield replayed, key
