"""The part of a replay that is about the ends of turns."""

from collections.abc import Iterator

from msgspec import Struct

from curt.model.events import Decision
from curt.model.timeline import RecordedStop
from curt.replayer.rerun import Rerun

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
        return self.now == "deny" and self.was != "deny"


def compare_stops(new: Rerun, old: Rerun | None) -> Iterator[tuple[RecordedStop, ReplayedStop]]:
    """Each of the session's own stops that is judged now or was before."""
    session = new.session
    for stop in session.stops:
        replayed = ReplayedStop(session.id, stop.n, stop.after, stop.said[:_LONGEST_QUOTE])
        if stop in new.matches:
            verdict = new.verdict(stop)
            replayed.now, replayed.rule = verdict.action, verdict.rule
            replayed.at, replayed.reason = verdict.at, verdict.reason
            replayed.because, replayed.unsure = new.because(stop), new.unsure(stop)
        if old and stop in old.matches:
            replayed.was = old.verdict(stop).action
            replayed.unsure = replayed.unsure or old.unsure(stop)
        elif not old and stop.verdict:
            replayed.was = stop.verdict.action
        if not stop.event.inherited and (stop in new.matches or replayed.is_notable):
            yield stop, replayed
