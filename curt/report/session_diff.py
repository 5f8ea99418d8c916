"""The wording of `curt diff`, shared by the terminal and the HTML page."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from rapidfuzz.distance import Prefix

from curt.analysis.session import AnalysedSession
from curt.auditor.contents import Contents
from curt.differ.diff import Change, Diff, FieldChange, Side
from curt.differ.file_diff import EditDifference, FinalEdit
from curt.differ.words import Piece, by_word
from curt.errors import CurtError
from curt.report.summary import Point, commit_point, denial_point, first_of, price, test_points
from curt.report.wording import count, duration, plain
from curt.store.store import Store

_FIGURES: dict[str, Callable[[Side], str]] = {
    "Calls": lambda side: f"{side.calls:,}",
    "Failed": lambda side: f"{side.failed:,}",
    "Refused": lambda side: f"{side.refused:,}",
    "Time": lambda side: duration(side.duration_ms),
    "In tools": lambda side: duration(side.tool_ms),
    "Tokens in": lambda side: "" if side.tokens_in is None else f"{side.tokens_in:,}",
    "Tokens out": lambda side: "" if side.tokens_out is None else f"{side.tokens_out:,}",
    "Cost": lambda side: price(side.cost_usd, side.unpriced_models),
}
_MOST_FILES = 10


class Contrast(NamedTuple):
    """How the two sessions differ in one kind of result, such as their tests."""

    title: str
    lines: list[tuple[str, Point]]  # each with its side: "a", "b", "both" or ""


def results(report: Diff) -> list[Contrast]:
    files = [line for change in report.edits[:_MOST_FILES] for line in _edit_lines(change)]
    if len(report.edits) > _MOST_FILES:
        files.append(("", Point(f"and {count(len(report.edits) - _MOST_FILES, 'more file')}")))
    return [
        Contrast("Files", files or [("", Point("no difference in what was written"))]),
        _contrast("Tests", report, lambda side: test_points(side.tests)[:2] if side.tests else []),
        _contrast("Commits", report, lambda side: first_of([*map(commit_point, side.commits)], 3)),
        _contrast("Denied", report, lambda side: first_of([*map(denial_point, side.denials)], 3)),
    ]


def show_contents(report: Diff, a: AnalysedSession, b: AnalysedSession, store: Store) -> None:
    """Set what each side left in a file in place of its last edit, where both are still known.

    This reads copies, so it is for the terminal and the local viewer alone.
    """
    for change in report.edits[:_MOST_FILES]:
        if change.a and change.b:
            ours, theirs = (_left_in(change.path, session, store) for session in (a, b))
            if ours and theirs:
                change.a.n, change.a.text = ours
                change.b.n, change.b.text = theirs


def _left_in(path: str, session: AnalysedSession, store: Store) -> tuple[int, str] | None:
    """The last call that changed a file, and the text that the hook saw in it afterwards."""
    if not any(call.real_changes for call in session.calls):
        return None
    wanted = session.site.resolve(path)
    files = ((call.n, file) for call in reversed(session.calls) for file in call.changed_files)
    n, last = next(((n, file) for n, file in files if file.path == wanted), (0, None))
    if last and last.seen and last.seen.after:
        with suppress(CurtError):
            return n, Contents(session, store).text(last.seen.after, last.seen.path)
    return None


def _contrast(title: str, report: Diff, points: Callable[[Side], list[Point]]) -> Contrast:
    ours = points(report.a)
    theirs = points(report.b)
    if ours == theirs:
        return Contrast(title, [("both", point) for point in ours])
    return Contrast(title, [("a", point) for point in ours] + [("b", point) for point in theirs])


def _edit_lines(change: EditDifference) -> Iterator[tuple[str, Point]]:
    if not (change.a and change.b):
        side, edit = ("a", change.a) if change.a else ("b", change.b)
        assert edit
        what = "deleted" if edit.op == "delete" else count(edit.edits, "edit")
        yield side, Point("", change.path, f"({what}, only in {side})")
        return
    yield "", Point("", change.path, "(edited differently)")
    start = max(Prefix.similarity(change.a.text, change.b.text) - 30, 0)
    yield "a", _edit_point(change.a, start)
    yield "b", _edit_point(change.b, start)


def _edit_point(edit: FinalEdit, start: int) -> Point:
    """One side's last edit, from `start`, which is a little before the sides differ."""
    if edit.op == "delete":
        return Point(f"  #{edit.n} deleted it")
    text = ("…" if start else "") + " ".join(edit.text[start : start + 500].split())
    return Point(f"  #{edit.n}", text, f"(of {edit.edits} edits)" if edit.edits > 1 else "")


def outcomes(change: Change) -> str:
    return " → ".join(filter(None, [change.outcome_a, change.outcome_b]))


def errors(change: Change) -> list[tuple[str, str]]:
    """For a changed call: a label and the error, for each side that has one."""
    sides = (("error in a", change.error_a), ("error in b", change.error_b))
    return [(label, error) for label, error in sides if error and change.kind == "changed"]


def headline(report: Diff) -> str:
    summary = report.summary
    if report.same and report.edits:
        return f"Both made the same {count(summary.equal, 'call')}, but left different files."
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
