"""What the terminal and the page both say of a diff."""

from collections.abc import Callable, Iterator

from curt.differ.diff import Diff, FieldChange, Side
from curt.differ.words import Piece, by_word
from curt.report.wording import count, duration, plain

_CONTEXT = 30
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


def parting(report: Diff) -> str:
    a, b = (
        f"{name}#{side.parts_at}" if side.parts_at else f"the end of {name}"
        for name, side in (("a", report.a), ("b", report.b))
    )
    return "" if report.same else f"They first part at {a} and {b}."


def figures(report: Diff) -> list[tuple[str, str, str]]:
    """A label, and its value on each side."""
    rows = ((label, show(report.a), show(report.b)) for label, show in _FIGURES.items())
    return [(label, a or "-", b or "-") for label, a, b in rows if a or b]


def pieces(field: FieldChange, context: int = _CONTEXT) -> Iterator[Piece]:
    """The field word by word. Long stretches that are the same keep only their ends."""
    found = by_word(plain(field.a), plain(field.b))
    for at, (kind, text) in enumerate(found):
        if kind == "same" and len(text) > 3 * context:
            head, tail = text[:context] * (at > 0), text[-context:] * (at < len(found) - 1)
            text = f"{head}…{tail}"
        yield Piece(kind, text)
