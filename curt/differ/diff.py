"""`curt diff`: how the results and the calls of two sessions differ.

Ids, times, the checkout's path and the order of calls that ran side by side do not count.
"""

from collections import Counter
from itertools import chain
from typing import Any, Literal

from msgspec import Struct

from curt.analysis.commits import Commit, commits_of
from curt.analysis.session import AnalysedSession, Denial, analyse, denials_in
from curt.analysis.testing import Testing, testing_of
from curt.differ.file_diff import EditDifference, FileDifference, compare_files
from curt.differ.pairing import ComparedCall, comparable, pair_calls
from curt.model.events import Outcome
from curt.model.prices import Cost, session_cost
from curt.model.profiles import without_error_tags
from curt.model.timeline import RecordedCall
from curt.sources.selection import GivenSession, session_from
from curt.support.codec import Json

_ERROR_CHARS = 300


class FieldChange(Struct):
    """A field's value on each side, or None where a side lacks it."""

    a: Any
    b: Any


class Change(Struct):
    """A call that differs between the two sessions."""

    kind: Literal["changed", "added", "removed"]
    a: int | None  # its number on each side, or None where that side lacks it
    b: int | None
    tool: str
    target: str
    fields: dict[str, FieldChange] = {}  # with keys like `input.command`
    outcome_a: Outcome | None = None
    outcome_b: Outcome | None = None
    error_a: str | None = None  # the start and end of the error, if it failed or was refused
    error_b: str | None = None


class DiffSummary(Struct):
    equal: int = 0
    changed: int = 0
    added: int = 0
    removed: int = 0


class Side(Struct):
    """One session's totals and results."""

    session: str
    path: str
    calls: int
    failed: int
    refused: int
    parts_at: int | None  # its first call at or after the first difference, if it has one
    duration_ms: int
    tool_ms: int
    tokens_in: int | None  # None if none were recorded
    tokens_out: int | None
    tests: Testing | None = None
    commits: list[Commit] = []
    denials: list[Denial] = []
    cost_usd: float | None = None
    unpriced_models: list[str] = []


class Diff(Struct):
    same: bool
    summary: DiffSummary
    changes: list[Change]
    a: Side
    b: Side
    files: list[FileDifference]
    edits: list[EditDifference] = []


def diff(a: GivenSession, b: GivenSession, *, outputs: bool = False) -> Diff:
    """What happened in `b` that did not in `a`, and the other way round."""
    a = analyse(session_from(a, "`a`"))
    b = analyse(session_from(b, "`b`"))
    pairs = pair_calls(comparable(a, outputs), comparable(b, outputs))
    unequal = [pair for pair in pairs if not _are_equal(*pair)]
    changes = [_change(*pair) for pair in unequal]
    kinds = Counter(str(change.kind) for change in changes)
    rest = pairs[pairs.index(unequal[0]) :] if unequal else []
    files, edits = compare_files(a, b, unequal)
    return Diff(
        same=not changes,
        summary=DiffSummary(equal=len(pairs) - len(changes), **kinds),
        changes=changes,
        a=_side(a, parts_at=next((ours.call.n for ours, _ in rest if ours), None)),
        b=_side(b, parts_at=next((theirs.call.n for _, theirs in rest if theirs), None)),
        files=files,
        edits=edits,
    )


def _are_equal(a: ComparedCall | None, b: ComparedCall | None) -> bool:
    """Whether both sides have the call, with the same facts. The first key holds those."""
    return a is not None and b is not None and a.item.keys[0] == b.item.keys[0]


def _change(a: ComparedCall | None, b: ComparedCall | None) -> Change:
    shown = b or a
    assert shown
    change = Change("added" if b else "removed", None, None, shown.call.tool, shown.target)
    if a:
        change.a, change.outcome_a, change.error_a = _ending(a.call)
    if b:
        change.b, change.outcome_b, change.error_b = _ending(b.call)
    if a and b:
        change.kind = "changed"
        change.fields = _changed_fields(a.facts, b.facts)
    return change


def _ending(call: RecordedCall) -> tuple[int, Outcome, str | None]:
    """The call's number, outcome and error. Most programs give the cause first or last."""
    if call.outcome not in ("failed", "refused"):
        return call.n, call.outcome, None
    error = call.output.strip() or (call.verdict and call.verdict.reason) or ""
    error = without_error_tags(error)
    if len(error) > _ERROR_CHARS:
        error = f"{error[: _ERROR_CHARS // 2]}…{error[-_ERROR_CHARS // 2 :]}"
    return call.n, call.outcome, error or None


def _changed_fields(a: Json, b: Json) -> dict[str, FieldChange]:
    """The values that differ, by their dotted paths, such as `input.edits.0.text`."""
    from deepdiff import DeepDiff  # slow to load, and not needed unless a call has changed
    from deepdiff.helper import NotPresent

    tree = DeepDiff(
        a,
        b,
        view="tree",
        threshold_to_diff_deeper=0,  # however unlike two objects are, compare them key by key
        zip_ordered_iterables=True,  # compare lists by position
        ignore_private_variables=False,  # a key may begin with `__`
        custom_operators=[_WholeText()],
    )
    fields = {}
    for level in chain.from_iterable(tree.values()):
        path = ".".join(map(str, level.path(output_format="list")))
        sides = [None if isinstance(side, NotPresent) else side for side in (level.t1, level.t2)]
        fields[path] = FieldChange(*sides)
    return {path: fields[path] for path in sorted(fields)}


class _WholeText:
    """A deepdiff operator that compares texts whole. Its own diff of their lines is quadratic."""

    def match(self, level: Any) -> bool:
        return isinstance(level.t1, str)

    def give_up_diffing(self, level: Any, diff_instance: Any) -> bool:
        if level.t1 != level.t2:
            diff_instance.custom_report_result("values_changed", level)
        return True


def _side(session: AnalysedSession, parts_at: int | None) -> Side:
    cost = session_cost(session) or Cost(None, [])
    outcomes = Counter(call.outcome for call in session.calls)
    tokens_in, tokens_out = session.tokens or (None, None)
    return Side(
        session=session.id,
        path=session.path,
        calls=len(session.calls),
        failed=outcomes["failed"],
        refused=outcomes["refused"],
        parts_at=parts_at,
        duration_ms=session.ended - session.started,
        tool_ms=sum(call.duration_ms or 0 for call in session.calls),
        tokens_in=tokens_in,
        tokens_out=tokens_out,
        tests=testing_of(session),
        commits=commits_of(session),
        denials=denials_in(session.calls, session.site),
        cost_usd=cost.usd,
        unpriced_models=cost.unpriced_models,
    )
