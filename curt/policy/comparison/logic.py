"""Statements about one action, and whether any action can meet several of them."""

from collections.abc import Iterable
from itertools import product

from curt.policy.comparison.facts import Fact

# A formula is a number in its `Logic`, and its negative is its negation. Equal ones share a number.
Formula = int
NEVER, ALWAYS = 1, -1

_MOST_GUESSES = 200


class Logic:
    def __init__(self) -> None:
        self._numbers: dict[Fact | frozenset[Formula], Formula] = {frozenset(): NEVER}
        self._facts: dict[Formula, Fact] = {}
        self._choices: dict[Formula, frozenset[Formula]] = {NEVER: frozenset()}
        self._implied: dict[Formula, list[Formula]] = {}

    def fact(self, fact: Fact) -> Formula:
        number = self._numbers.setdefault(fact, len(self._numbers) + 1)
        self._facts[number] = fact
        return number

    def any_of(self, formulas: Iterable[Formula]) -> Formula:
        parts = frozenset(
            part for formula in formulas for part in self._choices.get(formula, [formula])
        )
        if ALWAYS in parts:
            return ALWAYS
        if len(parts) == 1:
            return min(parts)
        number = self._numbers.setdefault(parts, len(self._numbers) + 1)
        self._choices[number] = parts
        return number

    def all_of(self, *formulas: Formula) -> Formula:
        return -self.any_of(-formula for formula in formulas)

    def implies(self, one: Formula, other: Formula) -> bool:
        return one == other or not self.is_possible(one, -other)

    def is_possible(self, *formulas: Formula) -> bool:
        """Whether the formulas can all hold. Only False is certain."""
        cases: list[tuple[set[Formula], list[Formula]]] = [(set(), list(formulas))]
        for _ in range(_MOST_GUESSES):
            if not cases:
                return False
            earlier, assumed = cases.pop()
            if (held := self._with(earlier, assumed)) is None:
                continue
            choices = (self._choices[choice] for choice in held & self._choices.keys())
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
                assumed += self._implied_by(formula) if formula in self._facts else ()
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
