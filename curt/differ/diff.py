"""`curt diff`: how the calls of two sessions differ.

Ids, times, the checkout's path and the order of calls that ran side by side do not count.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

from curt.differ.compared import Compared, comparable
from curt.differ.files import FileChange, file_changes
from curt.differ.pairing import Couple, couples
from curt.model.session import Session
from curt.support.codec import Json, canonical_json


class FieldChange(Struct):
    """A side that lacks the field has None."""

    a: Any
    b: Any


class Change(Struct):
    """`a` and `b` are call numbers. `fields` is keyed by path, as in `input.command`."""

    kind: Literal["changed", "added", "removed"]
    a: int | None
    b: int | None
    tool: str
    target: str
    fields: dict[str, FieldChange] = {}


class DiffSummary(Struct):
    equal: int = 0
    changed: int = 0
    added: int = 0
    removed: int = 0


class Side(Struct):
    """`parts_at` is the first call that is not as in the other session. It is None if they are
    the same, or this one had ended by then. Tokens are None if none were recorded.
    """

    session: str
    path: str
    calls: int
    failed: int
    refused: int
    parts_at: int | None
    duration_ms: int
    tool_ms: int
    tokens_in: int | None
    tokens_out: int | None


class Diff(Struct):
    same: bool
    summary: DiffSummary
    changes: list[Change]
    a: Side
    b: Side
    files: list[FileChange]


def diff(a: Session, b: Session, *, outputs: bool = False) -> Diff:
    """What happened in `b` that did not in `a`, and the other way round."""
    paired = couples(comparable(a, outputs), comparable(b, outputs))
    unequal = [couple for couple in paired if not _is_equal(couple)]
    changes = [_change(*couple) for couple in unequal]
    summary = DiffSummary(len(paired) - len(changes), **Counter(str(each.kind) for each in changes))
    after = paired[paired.index(unequal[0]) :] if unequal else []
    sides = (
        _side(session, next((own.call.n for couple in after if (own := couple[at])), None))
        for at, session in enumerate((a, b))
    )
    differing = tuple([own.call for couple in unequal if (own := couple[at])] for at in (0, 1))
    return Diff(
        not changes, summary, changes, next(sides), next(sides), file_changes((a, b), differing)
    )


def _is_equal(couple: Couple) -> bool:
    a, b = couple
    return bool(a and b and a.item.keys[0] == b.item.keys[0])


def _change(a: Compared | None, b: Compared | None) -> Change:
    if a and b:
        fields = dict(sorted(_fields("", a.facts, b.facts), key=lambda field: field[0]))
        return Change("changed", a.call.n, b.call.n, b.call.tool, b.target, fields)
    if a:
        return Change("removed", a.call.n, None, a.call.tool, a.target)
    assert b
    return Change("added", None, b.call.n, b.call.tool, b.target)


def _fields(prefix: str, a: Json, b: Json) -> Iterator[tuple[str, FieldChange]]:
    for name in a | b:
        ours, theirs = a.get(name), b.get(name)
        if name in a and name in b and canonical_json(ours) == canonical_json(theirs):
            continue
        if isinstance(ours, dict) and isinstance(theirs, dict):
            yield from _fields(f"{prefix}{name}.", ours, theirs)
        elif isinstance(ours, list) and isinstance(theirs, list):
            yield from _elements(f"{prefix}{name}.", ours, theirs)
        else:
            yield prefix + name, FieldChange(ours, theirs)


def _elements(prefix: str, a: list[Any], b: list[Any]) -> Iterator[tuple[str, FieldChange]]:
    from deepdiff import DeepDiff  # it takes longer to load than most diffs take to run
    from deepdiff.helper import NotPresent

    tree = DeepDiff(
        a,
        b,
        view="tree",
        threshold_to_diff_deeper=0,
        zip_ordered_iterables=True,
        ignore_private_variables=False,
    )
    for level in (level for levels in tree.values() for level in levels):
        sides = (None if isinstance(side, NotPresent) else side for side in (level.t1, level.t2))
        yield prefix + ".".join(map(str, level.path(output_format="list"))), FieldChange(*sides)


def _side(session: Session, parts_at: int | None) -> Side:
    outcomes = Counter(call.outcome for call in session.calls)
    return Side(
        session.id,
        session.path,
        len(session.calls),
        outcomes["failed"],
        outcomes["refused"],
        parts_at,
        session.ended - session.started,
        sum(call.duration_ms or 0 for call in session.calls),
        *(session.tokens or (None, None)),
    )
