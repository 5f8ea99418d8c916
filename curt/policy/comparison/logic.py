"""Facts about one action, formulas made of them, and whether one action can satisfy several.

A fact's `implies` and `excludes` may miss a relation, which only leaves a rule unchecked. They must
never claim a relation that some action breaks.
"""

import re
from collections.abc import Hashable, Iterable
from fnmatch import fnmatchcase
from glob import has_magic
from itertools import product

from msgspec import Struct

from curt.policy.pr.commands import Choice, RunPattern
from curt.policy.pr.syntax import fits

# A formula is a number in its `Logic`, and its negative is its negation. Equal ones share a number.
Formula = int
NEVER, ALWAYS = 1, -1

_MOST_GUESSES = 200


class Fact(Struct, frozen=True, cache_hash=True):
    """Something that may be true of an action."""

    kind: str  # unless empty, it can be true only of actions of this kind

    def implies(self, other: "Fact") -> bool:
        return other == Fact(self.kind)

    def excludes(self, other: "Fact") -> bool:
        return bool(self.kind and other.kind) and self.kind != other.kind


class Opaque(Fact, frozen=True):
    """A fact that cannot be reasoned about. Two are the same if their keys are equal."""

    key: Hashable


class Does(Fact, frozen=True):
    """The action is this operation on a file. An action has only one operation."""

    op: str
    is_remote: bool = False

    def excludes(self, other: Fact) -> bool:
        return other != self if isinstance(other, Does) else super().excludes(other)


class Tool(Fact, frozen=True):
    """The call's tool, or its `tool.action`, fits a pattern."""

    pattern: str

    def implies(self, other: Fact) -> bool:
        if isinstance(other, Tool):
            return fits(other.pattern, self.pattern)
        return super().implies(other)

    def excludes(self, other: Fact) -> bool:
        if isinstance(other, Tool):
            return other != self and not {"*", "."} & {*self.pattern, *other.pattern}
        return super().excludes(other)


class Runs(Fact, frozen=True):
    """The action is a command that fits a `run` pattern."""

    program: Choice
    operands: tuple[Choice | None, ...]
    options: frozenset[Choice]

    @classmethod
    def of(cls, pattern: RunPattern) -> "Runs":
        return cls("command", pattern.program, pattern.operands, frozenset(pattern.options))

    def implies(self, other: Fact) -> bool:
        if not isinstance(other, Runs):
            return super().implies(other)
        if not other.program.wild and not self.program.plain <= other.program.plain:
            return False  # a quick test that settles most pairs
        return (
            _is_narrower(self.program, other.program)
            and len(self.operands) >= len(other.operands)
            and all(map(_is_narrower, self.operands, other.operands))
            and all(map(self._requires, other.options))
        )

    def _requires(self, option: Choice) -> bool:
        """Whether every command that fits this pattern has the option."""
        return any(
            ours.plain <= option.plain and set(ours.wild) <= set(option.wild)
            for ours in self.options
        )

    def excludes(self, other: Fact) -> bool:
        if not isinstance(other, Runs):
            return super().excludes(other)
        words = zip((self.program, *self.operands), (other.program, *other.operands), strict=False)
        for ours, theirs in words:
            if ours is None or theirs is None:
                break
            if not _may_overlap(ours, theirs):
                return True
        return False


class At(Fact, frozen=True):
    """One of a file's paths fits a glob. A link gives it two, so no glob excludes another."""

    glob: str
    exceptions: frozenset[str]

    def implies(self, other: Fact) -> bool:
        if not isinstance(other, At):
            return super().implies(other)
        return _is_within(self.glob, other.glob) and all(
            any(_is_within(exception, mine) for mine in self.exceptions)
            for exception in other.exceptions
        )


class Reaches(Fact, frozen=True):
    """A host fits a glob."""

    glob: str

    def implies(self, other: Fact) -> bool:
        if not isinstance(other, Reaches):
            return super().implies(other)
        return not {"?", "["} & {*self.glob, *other.glob} and fits(other.glob, self.glob)

    def excludes(self, other: Fact) -> bool:
        if not isinstance(other, Reaches):
            return super().excludes(other)
        pairs = [(self.glob, other.glob), (other.glob, self.glob)]
        return any(not has_magic(host) and not fnmatchcase(host, glob) for host, glob in pairs)


def _may_overlap(one: Choice, other: Choice) -> bool:
    """Whether some word may fit both choices. Two wildcards are assumed to."""
    if one.wild and other.wild:
        return True
    return any(map(one.fits, other.plain)) or any(map(other.fits, one.plain))


def _is_narrower(one: Choice | None, other: Choice | None) -> bool:
    """Whether every word that fits `one` fits `other`."""
    if one is None or other is None:
        return one is other
    return all(map(other.fits, one.plain)) and ("*" in other.wild or {*one.wild} <= {*other.wild})


def _is_within(glob: str, other: str) -> bool:
    """Whether all that fits one glob fits another.

    It knows the two usual shapes: all that is in a folder, and a name or ending anywhere.
    """
    if glob == other:
        return True
    if not re.fullmatch(r"[\w.*/~-]+", glob) or ".." in glob or "//" in glob:
        return False
    if folder := re.fullmatch(r"([\w./~-]+/)\*\*", other):
        return glob.startswith(folder[1])
    if ending := re.fullmatch(r"\*\*/(\*?)([\w.-]*\w)", other):
        return glob.endswith(ending[2]) if ending[1] else f"/{glob}".endswith(f"/{ending[2]}")
    return False


class Logic:
    """A small satisfiability solver. It numbers formulas, and tests which can hold together."""

    def __init__(self) -> None:
        self._numbers: dict[Fact | frozenset[Formula], Formula] = {frozenset(): NEVER}
        self._facts: dict[Formula, Fact] = {}
        self._disjunctions: dict[Formula, frozenset[Formula]] = {NEVER: frozenset()}
        self._implied: dict[Formula, list[Formula]] = {}

    def fact(self, fact: Fact) -> Formula:
        number = self._numbers.setdefault(fact, len(self._numbers) + 1)
        self._facts[number] = fact
        return number

    def any_of(self, formulas: Iterable[Formula]) -> Formula:
        parts = frozenset(
            part for formula in formulas for part in self._disjunctions.get(formula, [formula])
        )
        if ALWAYS in parts:
            return ALWAYS
        if len(parts) == 1:
            return min(parts)
        number = self._numbers.setdefault(parts, len(self._numbers) + 1)
        self._disjunctions[number] = parts
        return number

    def all_of(self, *formulas: Formula) -> Formula:
        return -self.any_of(-formula for formula in formulas)

    def implies(self, one: Formula, other: Formula) -> bool:
        return one == other or not self.is_possible(one, -other)

    def is_possible(self, *formulas: Formula) -> bool:
        """Whether the formulas can all hold. False is certain, and True may mean it gave up."""
        cases: list[tuple[set[Formula], list[Formula]]] = [(set(), list(formulas))]
        for _ in range(_MOST_GUESSES):
            if not cases:
                return False
            earlier, assumed = cases.pop()
            if (held := self._propagate(earlier, assumed)) is None:
                continue
            disjunctions = (
                self._disjunctions[formula] for formula in held & self._disjunctions.keys()
            )
            undecided = [
                sorted(part for part in parts if -part not in held)
                for parts in disjunctions
                if held.isdisjoint(parts)
            ]
            if not undecided:
                return True
            cases += [(held, [part]) for part in min(undecided, key=len)]
        return bool(cases)

    def _propagate(self, earlier: set[Formula], assumed: list[Formula]) -> set[Formula] | None:
        """Everything that follows without guessing, or None if there is a contradiction."""
        held = set(earlier)
        while assumed:
            formula = assumed.pop()
            if -formula in held:
                return None
            if formula not in held:
                held.add(formula)
                assumed += [-part for part in self._disjunctions.get(-formula, ())]
                if formula in self._facts:
                    assumed += self._implied_by(formula)
        true = held & self._facts.keys()
        for one, other in product(true - earlier, true):
            if self._facts[one].excludes(self._facts[other]):
                return None
        return held

    def _implied_by(self, number: Formula) -> list[Formula]:
        if number not in self._implied:
            fact = self._facts[number]
            self._implied[number] = [n for n, other in self._facts.items() if fact.implies(other)]
        return self._implied[number]
