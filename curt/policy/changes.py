"""Which rules differ between two versions of a policy, as they are written."""

import re
from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Literal, NamedTuple

from curt.policy.file import WrittenRule, evenly_spaced
from curt.policy.policy import Policy
from curt.policy.verdict import Rule

Kind = Literal["removed", "changed", "added"]


class PolicyChange(NamedTuple):
    """One rule that differs between two policies.

    `old` or `new` is None for a rule that only one has. `maps` are the names that differ.
    """

    kind: Kind
    old: Rule | None
    new: Rule | None
    maps: tuple[str, ...] = ()


# What can change while a rule stays about the same thing: its verdict, numbers and clauses.
_SETTINGS = re.compile(
    r"^(block|warn|require human-approval before) | (except|after|else|on|in|to \d+|per) .*"
)
# Ways to tell that two rules are versions of one, the surest first.
_LIKENESSES: list[Callable[[WrittenRule], Hashable]] = [
    lambda written: repr((written.form, sorted(written.definitions.items()))),
    lambda written: evenly_spaced(written.rule.text),
    lambda written: _SETTINGS.sub("", evenly_spaced(written.rule.text)),
]


@lru_cache(maxsize=1)  # replay asks again for each session
def changes(old: Policy, new: Policy) -> list[PolicyChange]:
    """The rules that differ. One that only moved, or has another `saying`, does not."""
    before, after = _written(old), _written(new)
    changed = []
    for likeness in _LIKENESSES:
        candidates: dict[Hashable, list[WrittenRule]] = {}
        for written in reversed(before.values()):
            candidates.setdefault(likeness(written), []).append(written)
        for now in [*after.values()]:
            if alike := candidates.get(likeness(now)):
                was = alike.pop()
                del before[was.rule], after[now.rule]
                if (was.form, was.definitions) != (now.form, now.definitions):
                    changed.append(
                        PolicyChange("changed", was.rule, now.rule, _redefined(was, now))
                    )
    removed = [PolicyChange("removed", rule, None) for rule in before]
    return [*removed, *changed, *(PolicyChange("added", None, rule) for rule in after)]


def _redefined(was: WrittenRule, now: WrittenRule) -> tuple[str, ...]:
    """The names whose maps differ between two versions of a rule.

    A name that only one of two different rules uses is part of that difference.
    """
    old, new = was.definitions, now.definitions
    names = old.keys() | new.keys() if was.form == now.form else old.keys() & new.keys()
    return tuple(sorted(name for name in names if old.get(name) != new.get(name)))


def _written(policy: Policy) -> dict[Rule, WrittenRule]:
    return {written.rule: written for file in policy.files for written in file.written_rules()}
