"""Which rules differ between two versions of a policy, as they are written."""

import re
from collections.abc import Callable, Hashable, Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from curt.policy.file import PolicyFile
from curt.policy.nets.net import NetRule
from curt.policy.petriflow.parse import PetriFlowRules
from curt.policy.policy import Policy
from curt.policy.pr.file import PrRules
from curt.policy.pr.syntax import FieldMap, Map, fits
from curt.policy.verdict import Rule

Definitions = dict[str, object]  # for each mapped name that a rule rests on, its maps
Kind = Literal["removed", "changed", "added"]


class PolicyChange(NamedTuple):
    """`old` or `new` is None for a rule that only one has. `maps` are the names that differ."""

    kind: Kind
    old: Rule | None
    new: Rule | None
    maps: tuple[str, ...] = ()


class _Written(NamedTuple):
    rule: Rule
    form: object  # equal for rules that say the same of the same names
    definitions: Definitions


# What can change while a rule stays about the same thing: its verdict, numbers and clauses.
_SETTINGS = re.compile(
    r"^(block|warn|require human-approval before) | (except|after|else|on|in|to \d+|per) .*"
)
# Ways to tell that two rules are versions of one, the surest first.
_LIKENESSES: list[Callable[[_Written], Hashable]] = [
    lambda each: repr((each.form, sorted(each.definitions.items()))),
    lambda each: _spaced(each.rule.text),
    lambda each: _SETTINGS.sub("", _spaced(each.rule.text)),
]


@lru_cache(maxsize=1)  # replay asks again for each session
def changes(old: Policy, new: Policy) -> list[PolicyChange]:
    """A rule that only moved, or has another `saying`, has not changed."""
    before, after = _written(old), _written(new)
    changed = []
    for likeness in _LIKENESSES:
        candidates: dict[Hashable, list[_Written]] = {}
        for each in reversed(before.values()):
            candidates.setdefault(likeness(each), []).append(each)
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


def _redefined(was: _Written, now: _Written) -> tuple[str, ...]:
    """A name that only one of two different rules uses is part of that difference."""
    old, new = was.definitions, now.definitions
    names = old.keys() | new.keys() if was.form == now.form else old.keys() & new.keys()
    return tuple(sorted(name for name in names if old.get(name) != new.get(name)))


def _spaced(text: str) -> str:
    return re.sub(r" ?, ?", ", ", text)


def _written(policy: Policy) -> dict[Rule, _Written]:
    return {each.rule: each for file in policy.files for each in _written_in(file)}


def _written_in(file: PolicyFile) -> Iterator[_Written]:
    if isinstance(file, PrRules):
        yield from _pr_rules(file)
        return
    if file.is_native:
        yield from (_Written(rule, _spaced(rule.text), {}) for rule in file.rules)
        return
    for rule in file.rules:
        assert isinstance(rule, NetRule)
        if isinstance(file, PetriFlowRules):
            yield _Written(rule, rule.text, _petriflow_definitions(file, rule))
        else:  # functions cannot be compared, but the file that holds them can
            yield _Written(rule, file.source.text if file.source.kind == "py" else rule.net, {})


def _pr_rules(file: PrRules) -> Iterator[_Written]:
    maps: dict[str, list[Map]] = {}
    for each in file.maps:
        maps.setdefault(each.given, []).append(each)
    defined = {name: sorted({_form_of(each) for each in own}) for name, own in maps.items()}
    for rule in file.rules:
        triggers = file.triggers[rule] if isinstance(rule, NetRule) else []
        used = [name for each in triggers for name in each.selector.patterns + each.unless.patterns]
        pending = [name for name in maps if any(fits(pattern, name) for pattern in used)]
        definitions: Definitions = {}
        while pending:
            if (name := pending.pop()) in maps and name not in definitions:
                definitions[name] = defined[name]
                pending += [needed for each in maps[name] for needed in each.needs]
        yield _Written(rule, _spaced(rule.text), definitions)
    for rewrite in file.rewrites:  # no rule of the gate, but it changes what every rule sees
        text = rewrite.line.statement
        yield _Written(Rule("rewrite", rewrite.line.at, text), (text, rewrite.regex), {})


def _form_of(each: Map) -> str:
    """A statement's text has its spaces evened out, but in a pattern they count."""
    patterns = [condition.regex for condition in each.conditions]
    return repr((each.line.statement, patterns, each.regex if isinstance(each, FieldMap) else None))


def _petriflow_definitions(file: PetriFlowRules, rule: NetRule) -> Definitions:
    """There the first map that fits a call names it, so the earlier maps of its tool count too."""
    definitions: Definitions = {}
    for name in rule.net.gated:
        own = [position for position, each in enumerate(file.maps) if each.name == name]
        tools = {file.maps[position].tool for position in own} or {name.partition(".")[0]}
        rivals = [each for each in file.maps[: own[-1] + 1 if own else None] if each.tool in tools]
        if rivals:
            definitions[name] = [(m.tool, m.field, m.pattern, m.name) for m in rivals]
    return definitions
