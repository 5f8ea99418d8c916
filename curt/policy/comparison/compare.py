"""Each rule of two policies is proved to make no difference, shown to make one, or unchecked."""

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


class Difference(Struct):
    """Calls that two policies judge differently. The stricter one's `rule` stops the last."""

    rule: str
    at: str
    old: Decision
    new: Decision
    calls: list[Example]


class Unchecked(Struct, frozen=True):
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
    before, after = (
        _Side(
            policy, [meaning for file in policy.files for meaning in meanings(file, logic, mapped)]
        )
        for policy in (old, new)
    )
    unchecked = list(_changed_rewrites(old, new))
    sees_the_same_calls = not unchecked

    def witnesses(own: _Side, other: _Side) -> Iterator[tuple[Rule, Witness]]:
        prover = Prover(logic, own.meanings, other.meanings)
        for meaning in own.meanings:
            rule, is_covered = meaning.rule, prover.is_covered(meaning)
            if is_covered and sees_the_same_calls:
                continue
            found = _search(meaning, own.policy, other.policy, moves)
            if isinstance(found, Witness):
                yield rule, found
            if is_covered:
                continue
            if not isinstance(rule, NetRule):
                unchecked.append(Unchecked(rule.name, rule.at, _GUARD))
            elif isinstance(found, str):
                unchecked.append(Unchecked(rule.name, rule.at, found))

    looser = [
        Difference(r.name, r.at, w.strict, w.mild, w.calls) for r, w in witnesses(before, after)
    ]
    stricter = [
        Difference(r.name, r.at, w.mild, w.strict, w.calls) for r, w in witnesses(after, before)
    ]
    same = not (looser or stricter or unchecked)
    return Comparison(same, not unchecked, looser, stricter, list(dict.fromkeys(unchecked)))


def _search(meaning: Meaning, own: Policy, other: Policy, moves: Moves) -> Witness | str:
    """A witness, or why there is none. Plain calls go first: a session can fit in a long one."""
    search = Search(meaning.rule, own, other)
    try:
        found = search.witness(moves.plain) or search.witness(moves.every)
    except StuckError as reason:
        return str(reason)
    except PolicyError as error:
        return f"a net failed on a made-up call: {error.message}"
    return found or (_NO_EXAMPLE if meaning.feeds else _FOREIGN_NET)


def _changed_rewrites(old: Policy, new: Policy) -> Iterator[Unchecked]:
    before, after = _rewrites(old), _rewrites(new)
    effects = [[_effect(rewrite) for rewrite in rewrites] for rewrites in (before, after)]
    if effects[0] != effects[1]:
        shared = {*effects[0]} & {*effects[1]}
        changed = [rewrite for rewrite in before + after if _effect(rewrite) not in shared]
        for rewrite in changed or after:
            yield Unchecked(
                f"rewrite-{rewrite.tool.text}.{rewrite.field}", rewrite.line.at, _REWRITE
            )


def _rewrites(policy: Policy) -> list[Rewrite]:
    return [rewrite for file in pr_files(policy.files) for rewrite in file.rewrites]


def _effect(rewrite: Rewrite) -> tuple[object, ...]:
    return canonical(rewrite.tool.text), rewrite.field, rewrite.regex, rewrite.replacement
