"""What each rule means, with its names replaced by what they stand for."""

from collections.abc import Hashable, Iterator
from itertools import product
from math import prod

from msgspec import Struct, json
from msgspec.structs import replace

from curt.actions.action import BUILT_IN_NAMES, EXPLICIT_KINDS, EXPLICIT_NAMES, FILE_NAMES, Trait
from curt.actions.globs import expand_braces
from curt.policy.comparison.logic import (
    ALWAYS,
    NEVER,
    At,
    Does,
    Fact,
    Formula,
    Logic,
    Opaque,
    Reaches,
    Runs,
    Tool,
)
from curt.policy.file import PolicyFile
from curt.policy.nets.net import Net, NetRule
from curt.policy.pr.commands import Choice, RunPattern
from curt.policy.pr.file import PrRules
from curt.policy.pr.nets import TARGET, UNRESTRICTED
from curt.policy.pr.syntax import (
    Condition,
    FieldMap,
    Guarded,
    HostMap,
    Limit,
    Map,
    NameMap,
    PathMap,
    Require,
    RuleStatement,
    RunMap,
    Selector,
    canonical,
    fits,
)
from curt.policy.verdict import Rule

_MOST_SPLITS = 8  # of the operands and options of one pattern


class Meaning(Struct):
    """A rule in a form that can be compared with a rule of another policy."""

    rule: Rule
    key: Hashable  # rules with equal keys always judge alike
    # The actions that reach the net under each label, in the order in which they would.
    # Only the nets of a `.pr` file have these.
    feeds: dict[str, Formula] = {}


def meanings(file: PolicyFile, logic: Logic, mapped: set[str]) -> Iterator[Meaning]:
    """What each of a file's rules means.

    `mapped` has the names that either policy maps. They are taken not to be tools.
    """
    if isinstance(file, PrRules):
        yield from map(_Translator(file, logic, mapped).meaning_of, file.rules)
        return
    maps = file.tagging_key()
    for rule in file.rules:
        assert isinstance(rule, NetRule)
        net = rule.net
        if net.tool_mapper or net.validate_call or net.on_deferred_result:
            yield Meaning(rule, key=object())  # the same code need not do the same
        else:
            yield Meaning(rule, key=json.encode([maps, net.free_tools, _shape(net)]))


def _shape(net: Net) -> str:
    transitions = [replace(transition, name="") for transition in net.transitions]
    return json.encode([net.initial, transitions]).decode()


class _Translator:
    """Turns the names and selectors of one `.pr` file into formulas.

    It must agree with `Tagger.tags` and `PrRules.steps`, which work on one action at a time.
    """

    def __init__(self, file: PrRules, logic: Logic, mapped: set[str]) -> None:
        self._file = file
        self._logic = logic
        self._not_tools = mapped
        self._maps: dict[str, list[Map]] = {}
        for mapping in file.maps:
            self._maps.setdefault(mapping.given, []).append(mapping)
        self._known: dict[str, Formula] = {}

    def meaning_of(self, rule: Rule) -> Meaning:
        statement = self._file.statements[rule]
        if isinstance(statement, Guarded):
            paths = frozenset([*statement.paths, *self._file.source.scopes])
            return Meaning(rule, (statement.name, frozenset(statement.settings.items()), paths))
        assert isinstance(rule, NetRule)
        logic = self._logic
        feeds: dict[str, Formula] = {}
        is_per_file = isinstance(statement, Require) and statement.per_file
        # It is enough to reason about one file, since each has a marking of the same net.
        file = self._opaque("in the file") if is_per_file else ALWAYS
        for label, selector, unless in self._file.triggers[rule]:
            fitting = logic.all_of(self._selected(selector), -self._excepted(unless), file)
            if label == TARGET:
                feeds |= self._scoped(fitting, statement, rule)
            else:
                feeds[label] = fitting
        return Meaning(rule, (_shape(rule.net), *feeds.items()), feeds)

    def _scoped(self, target: Formula, rule: RuleStatement, net: NetRule) -> dict[str, Formula]:
        """The feeds of a rule's target, narrowed by its refill, branches and `in subagent`."""
        logic = self._logic
        if isinstance(rule, Limit) and rule.refill and "call" in rule.target.patterns:
            refills = logic.fact(Opaque("call", ("does", self._excepted(rule.refill))))
            target = logic.all_of(target, -refills)
        if rule.branches:
            globs = (glob for written in rule.branches for glob in expand_braces(written))
            target = logic.all_of(target, logic.any_of(self._opaque("on", glob) for glob in globs))
        if not rule.in_subagent:
            return {TARGET: target}
        feeds = {TARGET: logic.all_of(target, self._opaque("in subagent"))}
        if UNRESTRICTED in net.net.gated:
            feeds[UNRESTRICTED] = logic.all_of(target, -self._opaque("in subagent"))
        return feeds

    def _selected(self, selector: Selector) -> Formula:
        """The actions that a selector picks. A glob skips the kinds that must be named."""
        logic = self._logic
        usual = -logic.any_of(logic.fact(Fact(kind)) for kind in sorted(EXPLICIT_KINDS))
        return logic.any_of(
            logic.all_of(self._fitting(pattern), usual) if "*" in pattern else self._named(pattern)
            for pattern in selector.patterns
        )

    def _excepted(self, selector: Selector) -> Formula:
        """The actions that an exception picks. Here a glob fits every kind of action."""
        return self._logic.any_of(
            self._fitting(pattern) if "*" in pattern else self._named(pattern)
            for pattern in selector.patterns
        )

    def _fitting(self, glob: str) -> Formula:
        names = sorted({*self._maps, *BUILT_IN_NAMES - {"call"}})
        tool = self._logic.fact(Fact("call") if glob == "*" else Tool("call", glob))
        return self._logic.any_of([tool, *(self._named(n) for n in names if fits(glob, n))])

    def _named(self, name: str) -> Formula:
        if name not in self._known:
            given = map(self._given_by, self._maps.get(name, ()))
            self._known[name] = self._logic.any_of([self._built_in(name), *given])
        return self._known[name]

    def _built_in(self, name: str) -> Formula:
        logic = self._logic
        if name in EXPLICIT_NAMES:
            return NEVER if name in self._maps else logic.fact(Fact(name))
        if name == "shell":
            return logic.fact(Fact("command"))
        if name in FILE_NAMES:
            return self._does(name, is_remote=False)
        if name in BUILT_IN_NAMES:
            return logic.fact(Opaque("command", name))
        return NEVER if name in self._not_tools else logic.fact(Tool("call", name))

    def _does(self, name: str, is_remote: bool) -> Formula:
        ops = (op for op, names in FILE_NAMES.items() if name in names)
        return self._logic.any_of(self._logic.fact(Does("file", op, is_remote)) for op in ops)

    def _given_by(self, source: Map) -> Formula:
        return self._logic.all_of(self._subject(source), *map(self._holds, source.conditions))

    def _subject(self, source: Map) -> Formula:
        logic = self._logic
        if isinstance(source, RunMap):
            return logic.all_of(self._runs(source.patterns), -self._runs(source.exceptions))
        if isinstance(source, PathMap):
            unless = frozenset(
                expanded for written in source.exceptions for expanded in expand_braces(written)
            )
            globs = (expanded for written in source.globs for expanded in expand_braces(written))
            there = logic.any_of(logic.fact(At("file", glob, unless)) for glob in globs)
            return logic.all_of(self._does(source.op, source.is_remote), there)
        if isinstance(source, HostMap):
            return logic.all_of(self._reaches(source.globs), -self._reaches(source.exceptions))
        if isinstance(source, FieldMap):
            tool = canonical(source.tool.text)
            found = Opaque("call", (tool, source.field, source.regex))
            return logic.all_of(logic.fact(Tool("call", tool)), logic.fact(found))
        assert isinstance(source, NameMap)
        return self._has(source.names)

    def _runs(self, patterns: tuple[str, ...]) -> Formula:
        split = (single for text in patterns for single in alternatives(RunPattern.of(text)))
        return self._logic.any_of(self._logic.fact(Runs.of(pattern)) for pattern in split)

    def _reaches(self, globs: tuple[str, ...]) -> Formula:
        return self._logic.any_of(self._logic.fact(Reaches("host", glob)) for glob in globs)

    def _holds(self, condition: Condition) -> Formula:
        names = self._has(condition.names)
        if condition.keyword == "with":
            return names
        if condition.keyword == "except":
            return -names
        return self._opaque(condition.keyword, names, condition.regex)

    def _has(self, names: Selector) -> Formula:
        """The actions that have one of the names. In a map, a trait counts as a name."""
        traits = [self._opaque("trait", name) for name in names.patterns if name in [*Trait]]
        return self._logic.any_of([*traits, *map(self._named, names.patterns)])

    def _opaque(self, *key: Hashable) -> Formula:
        return self._logic.fact(Opaque("", key))


def alternatives(pattern: RunPattern) -> list[RunPattern]:
    """Split a pattern such as `a|b c` into `a c` and `b c`, which together match the same."""
    operands = [_single_choices(word) if word else [None] for word in pattern.operands]
    options = [_single_choices(word) for word in pattern.options]
    if prod(map(len, [*operands, *options])) > _MOST_SPLITS:
        return [replace(pattern, program=program) for program in _single_choices(pattern.program)]
    ways = product(_single_choices(pattern.program), product(*operands), product(*options))
    return [RunPattern(*way) for way in ways]


def _single_choices(word: Choice) -> list[Choice]:
    plain = [Choice(frozenset([plain])) for plain in sorted(word.plain)]
    return plain + [Choice(frozenset(), (wild,)) for wild in word.wild]
