"""The wording of a diff, shared by the terminal and the HTML page."""

from collections.abc import Callable, Iterator

from curt.differ.diff import Diff, FieldChange, Side
from curt.differ.words import Piece, by_word
from curt.report.wording import count, duration, plain

_FIGURES: dict[str, Callable[[Side], str]] = {
    "Calls": lambda side: f"{side.calls:,}",
    "Failed": lambda side: f"{side.failed:,}",
    "Refused": lambda side: f"{side.refused:,}",
    "Time": lambda side: duration(side.duration_ms),
    "In tools": lambda side: duration(side.tool_ms),
    "Tokens in": lambda side: "" if side.tokens_in is None else f"{side.tokens_in:,}",
    "Tokens out": lambda side: "" if side.tokens_out is None else f"{side.tokens_out:,}",
}


def headline(report: Diff) -> str:
    summary = report.summary
    if report.same:
        return f"No difference: both made the same {count(summary.equal, 'call')}."
    tally = f"{summary.changed:,} changed, {summary.added:,} added, {summary.removed:,} removed"
    return f"{tally}, {summary.equal:,} the same."


def first_difference(report: Diff) -> str:
    a, b = (
        f"{name}#{side.parts_at}" if side.parts_at else f"the end of {name}"
        for name, side in (("a", report.a), ("b", report.b))
    )
    return "" if report.same else f"They first part at {a} and {b}."


def figures(report: Diff) -> list[tuple[str, str, str]]:
    """The totals that either session has, as a label and its value in each."""
    rows = ((label, show(report.a), show(report.b)) for label, show in _FIGURES.items())
    return [(label, a or "-", b or "-") for label, a, b in rows if a or b]


def pieces(field: FieldChange, context: int = 30) -> Iterator[Piece]:
    """A word diff of the field, with long unchanged stretches cut down to their ends."""
    found = by_word(plain(field.a), plain(field.b))
    for at, (kind, text) in enumerate(found):
        if kind == "same" and len(text) > 3 * context:
            head = text[:context] if at > 0 else ""
            tail = text[-context:] if at < len(found) - 1 else ""
            text = f"{head}…{tail}"
        yield Piece(kind, text)
