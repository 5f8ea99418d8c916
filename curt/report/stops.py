"""The wording of a replay's stops, shared by the terminal, the HTML page and Markdown."""

from collections import Counter
from collections.abc import Iterator, Sequence

from curt.model.events import STRICTNESS
from curt.replayer.stops import ReplayedStop
from curt.report.wording import count

LISTED = 10  # where not all are asked for


def headline(stops: Sequence[ReplayedStop]) -> str:
    counts = Counter(stop.now for stop in stops)
    new = sum(stop.is_newly_denied for stop in stops)
    others = {
        "would still be denied": counts["deny"] - new,
        "would no longer be denied": sum(stop.was == "deny" != stop.now for stop in stops),
        "would be reported to the person": counts["ask"] + counts["warn"],
        "cannot be judged for sure": sum(stop.unsure is not None for stop in stops),
    }
    rest = (f"{number:,} {what}." for what, number in others.items() if number)
    return " ".join([f"{count(new, 'stop')} would now be denied.", *rest])


def most_urgent(stops: Sequence[ReplayedStop]) -> list[ReplayedStop]:
    """Changed verdicts come first, since those are what needs review."""
    return sorted(stops, key=lambda stop: (stop.was == stop.now, -STRICTNESS[stop.now]))[:LISTED]


def place(stop: ReplayedStop) -> str:
    return f"after #{stop.after}" if stop.after else "before any call"


def remarks(stop: ReplayedStop) -> Iterator[str]:
    if stop.reason:
        yield stop.reason
    if stop.because:
        yield f"This follows from the denial of #{stop.because}."
    if stop.was != "allow":
        yield f"It was {stop.was} before."
    if stop.unsure:
        yield f"Unsure: {stop.unsure}."
