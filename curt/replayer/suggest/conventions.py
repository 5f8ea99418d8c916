"""The orderings and limits that are worth trying on a history."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from curt.replayer.suggest.habits import Habit, Habits


class Kind(NamedTuple):
    """A name for the commands that fit a pattern."""

    name: str
    pattern: str


TEST = Kind("test", r"pytest|unittest|jest|vitest|rspec|phpunit|ctest|tox|nox|\S+ test\S*")
LINT = Kind(
    "lint", r"ruff|mypy|pyright|eslint|tsc|flake8|golangci-lint|\S+ (lint|vet|clippy|check)"
)
REVIEW = Kind("review", r"git (diff|status)")
PLAN = Kind("plan", r"terraform plan")
COMMIT = Kind("commit", r"git commit")
PUSH = Kind("push", r"git push")
RELEASE = Kind("release", r"\S+ (publish|deploy)|twine|docker push")
APPLY = Kind("apply", r"terraform apply")

_ORDERINGS = (
    (TEST, COMMIT),
    (TEST, PUSH),
    (TEST, RELEASE),
    (LINT, COMMIT),
    (LINT, PUSH),
    (REVIEW, COMMIT),
    (PLAN, APPLY),
)
_LIMITED_COMMANDS = (PUSH, RELEASE, APPLY)
_LIMITED_TOOLS = ("Agent", "WebFetch", "WebSearch")
_FEWEST_EXAMPLES = 2  # once is no habit
_HEADROOM = 2
_LOWEST_LIMIT = 5


class Candidate(NamedTuple):
    """`forms` are one rule, from its strictest wording to its weakest."""

    forms: tuple[str, ...]
    why: str
    kinds: tuple[Kind, ...] = ()


def members(kind: Kind, habits: Habits) -> list[Habit]:
    return sorted(e for e in habits.peaks if e.kind == "run" and re.fullmatch(kind.pattern, e.text))


def orderings(habits: Habits) -> Iterator[Candidate]:
    for first, then in _ORDERINGS:
        uses = _uses(habits, members(then, habits))
        if members(first, habits) and uses >= _FEWEST_EXAMPLES:
            forms = (
                f"require {first.name} {how} before {then.name}" for how in ("since write", "once")
            )
            yield Candidate(tuple(forms), f"held for all {uses:,}", (first, then))
    if (edits := _uses(habits, [Habit("tool", "Edit")])) >= _FEWEST_EXAMPLES:
        rule = "require read, Write once before Edit per file"
        yield Candidate((rule,), f"held for all {edits:,}")


def limits(habits: Habits) -> Iterator[Candidate]:
    for tool in _LIMITED_TOOLS:
        yield from _limit(tool, habits.peaks[Habit("tool", tool)])
    for kind in _LIMITED_COMMANDS:
        yield from _limit(kind.name, sum(habits.peaks[e] for e in members(kind, habits)), kind)


def _limit(name: str, peak: int, *kinds: Kind) -> Iterator[Candidate]:
    if peak:
        rule = f"limit {name} to {max(_HEADROOM * peak, _LOWEST_LIMIT)} per session"
        yield Candidate((rule,), f"at most {peak:,} so far", kinds)


def _uses(habits: Habits, entries: list[Habit]) -> int:
    return sum(count for need, count in habits.needs.items() if not need.isdisjoint(entries))
