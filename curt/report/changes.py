"""The calls that differ between two sessions, as entries."""

from collections.abc import Sequence

from curt.differ.diff import Change
from curt.model.session import Session
from curt.report import comparison
from curt.report.blocks import Block, block
from curt.report.entries import Entry, EntryMaker, error_line
from curt.report.frame import anchor
from curt.report.wording import opening


def changed_entries(changes: Sequence[Change], a: Session, b: Session) -> list[Entry]:
    makers = {
        "a": EntryMaker.for_calls(a, len(a.calls)),
        "b": EntryMaker.for_calls(b, len(b.calls)),
    }
    return [_entry(change, makers) for change in changes]


def _entry(change: Change, makers: dict[str, EntryMaker]) -> Entry:
    a, b = makers["a"].session, makers["b"].session
    sides = (("a", a, change.a), ("b", b, change.b))
    calls = {side: session.calls[n - 1] for side, session, n in sides if n}
    shown = "b" if change.b else "a"
    entry = makers[shown].call(calls[shown])
    entry.what = change.target[:300]
    entry.number = " ".join(f"{side}#{call.n}" for side, call in calls.items())
    entry.marks = [change.kind]
    entry.decision = None
    if change.a:
        # Two copies of one session have the same id.
        in_a = anchor(a.id, f"a{change.a}" if a.id == b.id else change.a)
        entry.anchor, entry.alias = (entry.anchor, in_a) if change.b else (in_a, "")
    for outcome in ("failed", "refused"):
        if where := [side for side, call in calls.items() if call.outcome == outcome]:
            entry.marks.append(outcome)
            entry.notes[outcome] = f"{outcome} in {' and '.join(where)}"
    if change.fields:
        failures = {side: call for side, call in calls.items() if call.outcome == "failed"}
        entry.remarks = [f"Differs in {', '.join(change.fields)}."]
        entry.error = " ".join(
            f"error in {side}: {error_line(call) or opening(call.output, 200)}"
            for side, call in failures.items()
        )
        entry.blocks = [
            Block(name, [*comparison.pieces(field, context=300)])
            for name, field in change.fields.items()
        ]
        for side, call in failures.items():
            entry.blocks.append(block(f"error in {side}", call.output, makers[side].room))
    return entry
