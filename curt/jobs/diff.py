"""`curt diff`: how the calls of two sessions differ. Ids, times and the checkout's path do not."""

import re
from collections.abc import Callable
from typing import Any, Literal

from deepdiff import DeepDiff
from deepdiff.helper import NotPresent
from msgspec import Struct

from curt.codec import Json, fingerprint
from curt.jobs.align import Keys, align
from curt.session import RecordedCall, Session

PROJECT = "$PROJECT"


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


class Diff(Struct):
    same: bool
    summary: DiffSummary
    changes: list[Change]


class _Compared(Struct):
    """A call, reduced to what counts as a difference."""

    n: int
    tool: str
    target: str
    facts: Json

    @property
    def keys(self) -> Keys:
        request = fingerprint([self.tool, self.facts["input"]])
        return fingerprint(self.facts), request, (self.tool, self.target), self.tool


def diff(a: Session, b: Session) -> Diff:
    """What happened in `b` that did not in `a`, and the other way round."""
    left, right = _comparable(a), _comparable(b)
    summary, changes = DiffSummary(), []
    for i, j in align([call.keys for call in left], [call.keys for call in right]):
        change = _change(None if i is None else left[i], None if j is None else right[j])
        kind = change.kind if change else "equal"
        setattr(summary, kind, getattr(summary, kind) + 1)
        changes += [change] if change else []
    return Diff(not changes, summary, changes)


def _change(a: _Compared | None, b: _Compared | None) -> Change | None:
    if a and b:
        fields = {} if fingerprint(a.facts) == fingerprint(b.facts) else _fields(a.facts, b.facts)
        return Change("changed", a.n, b.n, b.tool, b.target, fields) if fields else None
    if a:
        return Change("removed", a.n, None, a.tool, a.target)
    assert b
    return Change("added", None, b.n, b.tool, b.target)


def _fields(a: Json, b: Json) -> dict[str, FieldChange]:
    tree = DeepDiff(
        a,
        b,
        view="tree",
        threshold_to_diff_deeper=0,
        zip_ordered_iterables=True,
        ignore_private_variables=False,
    )
    fields = {
        ".".join(map(str, level.path(output_format="list"))): FieldChange(
            *(None if isinstance(side, NotPresent) else side for side in (level.t1, level.t2))
        )
        for levels in tree.values()
        for level in levels
    }
    return dict(sorted(fields.items()))


def _comparable(session: Session) -> list[_Compared]:
    neutral = _neutraliser(session)
    return [_reduce(call, neutral) for call in session.calls]


def _reduce(call: RecordedCall, neutral: Callable[[str], str]) -> _Compared:
    facts = {
        "tool": call.tool,
        "input": _map_text(call.input, neutral),
        "outcome": call.outcome,
        "verdict": call.verdict.action if call.verdict else "allow",
    }
    if call.result and call.result.input is not None:
        facts["ran_as"] = _map_text(call.result.input, neutral)
    target = neutral(call.target_in(lambda path: neutral(path).removeprefix(f"{PROJECT}/")))
    return _Compared(call.n, call.tool, target, facts)


def _neutraliser(session: Session) -> Callable[[str], str]:
    """Replaces the project's path, and ids that the client made up, wherever inputs use them."""
    made_up: list[object] = [session.id]
    for call in session.calls:
        detail = call.result.detail if call.result else {}
        made_up += [call.subagent, *(v for k, v in detail.items() if k.endswith("Id"))]
    ids = dict.fromkeys(each for each in made_up if isinstance(each, str) and len(each) >= 6)
    stand_ins = {each: f"$ID{number}" for number, each in enumerate(ids)}
    if len(session.project) > 1:
        stand_ins[session.project.rstrip("/\\")] = PROJECT
    if not stand_ins:
        return lambda text: text
    pattern = re.compile(rf"(?<![\w-])(?:{'|'.join(map(re.escape, stand_ins))})(?![\w-])")
    return lambda text: pattern.sub(lambda match: stand_ins[match[0]], text)


def _map_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _map_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_map_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
