"""The wording of a replay, shared by the terminal, the HTML page and Markdown."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from curt.model.events import STRICTNESS
from curt.replayer.replay import ReplayedCall, ReplaySummary
from curt.report.wording import count

_VERBS = {"deny": "denies", "ask": "asks about", "warn": "warns of"}


class Group(NamedTuple):
    """The calls that one rule decided, those that are now allowed, or those that are unsure."""

    kind: str
    name: str
    calls: list[ReplayedCall]

    @property
    def heading(self) -> str:
        sessions = count(len({call.session for call in self.calls}), "session")
        extent = f"{count(len(self.calls), 'call')} in {sessions}"
        if self.is_rule:
            return f"{self.name} {_VERBS[self.kind]} {extent}"
        return f"{self.name}: {extent}"

    @property
    def is_rule(self) -> bool:
        return self.kind in _VERBS

    @property
    def reason(self) -> str:
        return (self.calls[0].reason or "").removeprefix(f"{self.name}: ") if self.is_rule else ""


def headline(summary: ReplaySummary) -> str:
    where = f" in {count(summary.sessions, 'session')}" if summary.sessions != 1 else ""
    return f"{summary.newly_denied:,} of {count(summary.calls, 'call')}{where} would now be denied."


def other_counts(summary: ReplaySummary) -> str:
    others = {
        "would still be denied": summary.deny - summary.newly_denied,
        "would no longer be denied": summary.newly_allowed,
        "would need approval": summary.ask,
        "would get a warning": summary.warn,
        "would be rewritten": summary.rewritten,
        "cannot be judged for sure": summary.unsure,
        "had been thrown out by the agent's client, and no policy sees those": summary.rejected,
    }
    return " ".join(f"{number:,} {what}." for what, number in others.items() if number)


def remarks(call: ReplayedCall) -> Iterator[str]:
    """The sentences that follow a verdict's reason."""
    if call.because:
        yield f"This follows from the denial of #{call.because}."
    if call.was != "allow":
        yield f"It was {call.was} before."
    if call.rewritten:
        yield f"Rewritten to {call.rewritten.get('command', call.rewritten)}"
    if call.unsure:
        yield uncertainty(call)


def uncertainty(call: ReplayedCall) -> str:
    return f"Unsure: {call.unsure}."


def groups(calls: Sequence[ReplayedCall]) -> list[Group]:
    """The calls in groups: the strictest first, and among equals the largest."""
    found: dict[tuple[str, str], list[ReplayedCall]] = {}
    for call in sorted(calls, key=lambda call: -STRICTNESS[call.now]):
        if call.rule:
            found.setdefault((call.now, call.at or call.rule), []).append(call)
        elif call.was != "allow":
            found.setdefault(("allow", "Now allowed"), []).append(call)
        if call.unsure:
            found.setdefault(("unsure", "Unsure"), []).append(call)
    order = [*_VERBS, "allow", "unsure"]
    listed = (Group(*key, members) for key, members in found.items())
    return sorted(listed, key=lambda group: (order.index(group.kind), -len(group.calls)))
