"""Statements about one action, and whether any action can meet several of them."""

from collections.abc import Iterable

from curt.policy.comparison.facts import Fact

# A formula is a number in its `Logic`, and its negative is its negation. Equal ones share a number.
Formula = int
NEVER, ALWAYS = 1, -1

_MOST_GUESSES = 300


class Logic:
    def __init__(self) -> None:
        self._numbers: dict[Fact | frozenset[Formula], Formula] = {frozenset(): NEVER}
        self._facts: dict[Formula, Fact] = {}
        self._choices: dict[Formula, frozenset[Formula]] = {NEVER: frozenset()}

    def fact(self, fact: Fact) -> Formula:
        number = self._numbers.setdefault(fact, len(self._numbers) + 1)
        self._facts[number] = fact
        return number

    def any_of(self, formulas: Iterable[Formula]) -> Formula:
        parts = frozenset(part for each in formulas for part in self._choices.get(each, [each]))
        if ALWAYS in parts:
            return ALWAYS
        if len(parts) == 1:
            return min(parts)
        number = self._numbers.setdefault(parts, len(self._numbers) + 1)
        self._choices[number] = parts
        return number

    def all_of(self, *formulas: Formula) -> Formula:
        return -self.any_of(-each for each in formulas)

    def implies(self, one: Formula, other: Formula) -> bool:
        return one == other or not self.is_possible(one, -other)

    def is_possible(self, *formulas: Formula) -> bool:
        """No is certain. Yes means that no contradiction was found."""
        cases: list[tuple[set[Formula], list[Formula]]] = [(set(), list(formulas))]
        for _ in range(_MOST_GUESSES):
            if not cases:
                return False
            earlier, assumed = cases.pop()
            if (held := self._with(earlier, assumed)) is None:
                continue
            choices = (self._choices[each] for each in held if each in self._choices)
            unmade = [
                sorted(part for part in parts if -part not in held)
                for parts in choices
                if held.isdisjoint(parts)
            ]
            if not unmade:
                return True
            cases += [(held, [part]) for part in min(unmade, key=len)]
        return bool(cases)

    def _with(self, earlier: set[Formula], assumed: list[Formula]) -> set[Formula] | None:
        """All that follows with no guess, or None for a contradiction."""
        held = set(earlier)
        while assumed:
            formula = assumed.pop()
            if -formula in held:
                return None
            if formula not in held:
                held.add(formula)
                assumed += [-part for part in self._choices.get(-formula, ())]
        new = held - earlier
        for true in held & self._facts.keys():
            for other in held if true in new else new:
                if fact := self._facts.get(abs(other)):
                    clashes = self._facts[true].excludes if other > 0 else self._facts[true].implies
                    if clashes(fact):
                        return None
        return held
