"""Compares two policies, rule by rule.

Each rule is proved to make no difference, or shown by example to make one, or listed as unchecked.
"""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from curt.errors import PolicyError
from curt.model.events import Decision
from curt.policy.comparison.examples import Example, mapped_names
from curt.policy.comparison.logic import Logic
from curt.policy.comparison.meaning import Meaning, meanings
from curt.policy.comparison.proof import Prover
from curt.policy.comparison.search import Moves, Search, StuckError, Witness
from curt.policy.nets.net import NetRule
from curt.policy.policy import Policy
from curt.policy.pr.file import pr_files
from curt.policy.pr.syntax import Rewrite, canonical
from curt.policy.verdict import Rule

_GUARD = "a guard is no net, and the other policy has none with the same settings"
_REWRITE = (
    "the policies do not have the same rewrites in the same order, so any rule may see other calls"
)
_FOREIGN_NET = (
    "no example shows a difference, but the other policy has no net that is certainly the same"
)
_NO_EXAMPLE = (
    "no example shows a difference, but one is not ruled out:"
    " it may take a call that fails, or one that could not be made from the patterns"
)


class Difference(Struct, omit_defaults=True):
    """A session whose last call the two policies judge differently."""

    rule: str  # the rule of the stricter policy that objects to the last call
    at: str
    old: Decision
    new: Decision
    calls: list[Example]
    note: str = ""  # what differs, if it is not a verdict. Then there are no calls


class Unchecked(Struct, frozen=True):
    """A rule for which a difference was neither ruled out nor found."""

    rule: str
    at: str
    why: str


class Comparison(Struct):
    same: bool
    complete: bool
    looser: list[Difference]
    stricter: list[Difference]
    unchecked: list[Unchecked]


class _Side(NamedTuple):
    policy: Policy
    meanings: list[Meaning]


def compare(new: Policy, old: Policy) -> Comparison:
    new.require_comparable()
    old.require_comparable()
    logic, mapped, moves = Logic(), mapped_names([*old.files, *new.files]), Moves([old, new])
    before, after = _side(old, logic, mapped), _side(new, logic, mapped)
    unchecked = list(_changed_rewrites(old, new))
    sees_the_same_calls = not unchecked

    def witnesses(side: _Side, other: _Side) -> Iterator[tuple[Rule, Witness]]:
        """The rules that make `side` stricter than `other`. It also adds to `unchecked`."""
        prover = Prover(logic, side.meanings, other.meanings)
        for meaning in side.meanings:
            rule, is_covered = meaning.rule, prover.is_covered(meaning)
            if is_covered and sees_the_same_calls:
                continue
            found = _search(meaning, side.policy, other.policy, moves)
            if isinstance(found, Witness):
                yield rule, found
            if is_covered:
                continue
            if not isinstance(rule, NetRule):
                unchecked.append(Unchecked(rule.name, rule.at, _GUARD))
            elif isinstance(found, str):
                unchecked.append(Unchecked(rule.name, rule.at, found))

    looser = [
        Difference(rule.name, rule.at, witness.strict, witness.mild, witness.calls)
        for rule, witness in witnesses(before, after)
    ]
    stricter = [
        Difference(rule.name, rule.at, witness.mild, witness.strict, witness.calls)
        for rule, witness in witnesses(after, before)
    ]
    looser += _final_only_in(before, after, logic, "An exception can now lift it.")
    stricter += _final_only_in(after, before, logic, "No exception can lift it any more.")
    same = not (looser or stricter or unchecked)
    return Comparison(same, not unchecked, looser, stricter, list(dict.fromkeys(unchecked)))


def _side(policy: Policy, logic: Logic, mapped: set[str]) -> _Side:
    found = [meaning for file in policy.files for meaning in meanings(file, logic, mapped)]
    return _Side(policy, found)


def _final_only_in(side: _Side, other: _Side, logic: Logic, note: str) -> Iterator[Difference]:
    """The rules `without exception` whose calls the other policy stops with liftable rules."""
    ours = [meaning for meaning in side.meanings if meaning.rule.is_final]
    if not ours:
        return
    theirs = [meaning for meaning in other.meanings if meaning.rule.is_final]
    by_any, by_final = Prover(logic, side.meanings, other.meanings), Prover(logic, ours, theirs)
    for meaning in ours:
        if by_any.is_covered(meaning) and not by_final.is_covered(meaning):
            yield Difference(meaning.rule.name, meaning.rule.at, "deny", "deny", [], note)


def _search(meaning: Meaning, policy: Policy, other: Policy, moves: Moves) -> Witness | str:
    """A session that shows the rule making a difference, or the reason why none was found.

    Plain calls are tried first, since one compound command could stand in for a whole session.
    """
    search = Search(meaning.rule, policy, other)
    try:
        found = search.witness(moves.plain) or search.witness(moves.every)
    except StuckError as reason:
        return str(reason)
    except PolicyError as error:
        return f"a net failed on a made-up call: {error.message}"
    return found or (_NO_EXAMPLE if meaning.feeds else _FOREIGN_NET)


def _changed_rewrites(old: Policy, new: Policy) -> Iterator[Unchecked]:
    before, after = _rewrites(old), _rewrites(new)
    old_effects, new_effects = list(map(_effect, before)), list(map(_effect, after))
    if old_effects == new_effects:
        return
    shared = set(old_effects) & set(new_effects)
    changed = [rewrite for rewrite in before + after if _effect(rewrite) not in shared]
    for rewrite in changed or after:  # if none changed, their order did
        yield Unchecked(f"rewrite-{rewrite.tool.text}.{rewrite.field}", rewrite.line.at, _REWRITE)


def _rewrites(policy: Policy) -> list[Rewrite]:
    return [rewrite for file in pr_files(policy.files) for rewrite in file.rewrites]


def _effect(rewrite: Rewrite) -> tuple[object, ...]:
    return canonical(rewrite.tool.text), rewrite.field, rewrite.regex, rewrite.replacement
