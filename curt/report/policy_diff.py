"""The wording of `check --against`, for any format."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from curt.model.profiles import tool_named
from curt.policy.comparison.compare import Comparison, Difference
from curt.policy.comparison.examples import Example
from curt.report.wording import count
from curt.support.codec import to_json

LEFT_OUT = "--format json lists them all"
_LONGEST_ROUND = 4  # of calls that are shown once, if they repeat
_MOST_ROWS = 12


class Round(NamedTuple):
    """A row of an example: a run of calls that is repeated `times` times."""

    numbers: str
    calls: list[Example]  # empty in the row that stands for those left out
    times: int = 1


def headline(report: Comparison) -> str:
    if report.same:
        return "The same: no session gets another verdict."
    kinds = {"looser": report.looser, "stricter": report.stricter}
    changes = [f"{word} in {count(len(found), 'rule')}" for word, found in kinds.items() if found]
    text = f"The new policy is {' and '.join(changes)}." if changes else "No difference was found."
    if report.unchecked:
        text += f" {count(len(report.unchecked), 'rule')} could not be checked."
    return text


def rounds(difference: Difference) -> list[Round]:
    """The calls that show a difference, as a few rows. The last is the call that is judged."""
    *earlier, last = difference.calls
    rows = list(_folded(earlier))
    if len(rows) > _MOST_ROWS:
        rows[_MOST_ROWS // 2 : -2] = [Round("…", [])]
    return [*rows, Round(str(len(difference.calls)), [last])]


def target(call: Example) -> str:
    """The call's command, path or URL, or its whole input if more than that matters."""
    fields, tool = call.input, tool_named(call.tool, call.input)
    main = fields.get(tool.main)
    if main and fields.items() <= tool.sample(main).items():
        return str(main)
    return to_json(fields) if fields else ""


def _folded(calls: list[Example]) -> Iterator[Round]:
    """A row for each call, but one for a call or a round of calls that repeats."""
    at = 0
    while at < len(calls):
        size = max(range(1, _LONGEST_ROUND + 1), key=lambda size: _repeated(calls, at, size))
        length = size + _repeated(calls, at, size)
        numbers = str(at + 1) if length == 1 else f"{at + 1}-{at + length}"
        yield Round(numbers, calls[at : at + size], length // size)
        at += length


def _repeated(calls: list[Example], start: int, size: int) -> int:
    """How many calls after the first round of this size only repeat it."""
    slices = (calls[at : at + size] for at in range(start, len(calls), size))
    _, alike = next(groupby(slices))
    return (sum(1 for _ in alike) - 1) * size
