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
    """One rule that differs between two policies."""

    kind: Kind
    old: Rule | None  # None if it was added
    new: Rule | None  # None if it was removed
    maps: tuple[str, ...] = ()  # the names that it uses whose maps differ


# What can change while a rule stays about the same thing: its verdict, numbers and clauses.
_SETTINGS = re.compile(
    r"^(block|warn|require human-approval before) | (except|after|else|on|in|to \d+|per|without) .*"
)
# Ways to tell that two rules are versions of one, the surest first.
_PAIRING_KEYS: list[Callable[[WrittenRule], Hashable]] = [
    lambda written: repr((written.form, sorted(written.definitions.items()))),
    lambda written: evenly_spaced(written.rule.text),
    lambda written: _SETTINGS.sub("", evenly_spaced(written.rule.text)),
]


@lru_cache(maxsize=1)  # replay asks again for each session
def changes(old: Policy, new: Policy) -> list[PolicyChange]:
    """The rules that were removed, changed or added.

    To move a rule or to reword its `saying` is not a change.
    """
    before, after = _written_rules(old), _written_rules(new)
    changed = []
    for key_of in _PAIRING_KEYS:
        candidates: dict[Hashable, list[WrittenRule]] = {}
        for written in reversed(before.values()):
            candidates.setdefault(key_of(written), []).append(written)
        for now in [*after.values()]:
            if alike := candidates.get(key_of(now)):
                was = alike.pop()
                del before[was.rule], after[now.rule]
                if (was.form, was.definitions) != (now.form, now.definitions):
                    changed.append(
                        PolicyChange("changed", was.rule, now.rule, _redefined_names(was, now))
                    )
    removed = [PolicyChange("removed", rule, None) for rule in before]
    return [*removed, *changed, *(PolicyChange("added", None, rule) for rule in after)]


def _redefined_names(was: WrittenRule, now: WrittenRule) -> tuple[str, ...]:
    """The names whose maps differ between two versions of a rule.

    If the rule itself changed too, only the names that both versions use are compared.
    """
    old, new = was.definitions, now.definitions
    names = old.keys() | new.keys() if was.form == now.form else old.keys() & new.keys()
    return tuple(sorted(name for name in names if old.get(name) != new.get(name)))


def _written_rules(policy: Policy) -> dict[Rule, WrittenRule]:
    return {written.rule: written for file in policy.files for written in file.written_rules()}
