"""A `.pr` file compiled: every action gets every tag that fits it."""

from collections.abc import Callable, Collection, Iterator, Sequence, Set
from functools import cached_property
from typing import NamedTuple

from curt.actions.action import (
    BUILT_IN_NAMES,
    EXPLICIT_KINDS,
    EXPLICIT_NAMES,
    FILE_NAMES,
    Action,
    Trait,
)
from curt.actions.nesting import outer_positions
from curt.actions.request import Request
from curt.errors import LimitError, PolicyError, did_you_mean
from curt.model.events import PolicySource, Stop
from curt.model.profiles import SHELL, TOOLS
from curt.model.site import Site
from curt.policy.engine import SOME_OTHER_FILE, SomeEngine, Tags
from curt.policy.file import (
    Definitions,
    FieldPattern,
    Guess,
    PolicyFile,
    PolicyFinding,
    WrittenRule,
    evenly_spaced,
    is_built_in,
)
from curt.policy.nets.engine import NetFile, Step
from curt.policy.nets.net import NetRule
from curt.policy.pr.nets import (
    FIRST,
    TARGET,
    Trigger,
    blueprint,
    branch_guesses,
    milestones,
    scoped,
)
from curt.policy.pr.parse import parse
from curt.policy.pr.reach import Reach
from curt.policy.pr.syntax import (
    FieldMap,
    Guarded,
    HostMap,
    Limit,
    Map,
    NameMap,
    PathMap,
    Require,
    Restrict,
    Rewrite,
    RuleStatement,
    RunMap,
    Selector,
    canonical,
    fits,
)
from curt.policy.pr.tagging import Tagger, guess_tags, is_about
from curt.policy.verdict import Rule
from curt.support import regexes
from curt.support.codec import Json, fingerprint

_LONGEST_DESCRIPTION = 70
_MOST_EXAMPLES = 5
_StepKey = tuple[NetRule, str, int]  # a rule, a label and an action's position
_MOST_MEMOS = 4  # on one request


class _Tagged(NamedTuple):
    """What some maps make of a request."""

    tags: Tags
    guesses: list[Guess]


class PrRules(NetFile):
    """A compiled `.pr` file."""

    def __init__(self, source: PolicySource, catalog_names: Callable[[], Set[str]]) -> None:
        """`catalog_names` is called only to give a hint for a name that nothing defines."""
        self._catalog_names = catalog_names
        self._parsed = statements = parse(source)
        self.maps = [statement for statement in statements if isinstance(statement, Map)]
        self.rewrites = [statement for statement in statements if isinstance(statement, Rewrite)]
        self.triggers: dict[NetRule, list[Trigger]] = {}
        self.statements: dict[Rule, RuleStatement] = {}
        self._guards: list[SomeEngine] = []
        for statement in statements:
            if isinstance(statement, Guarded):
                self._add_guard(statement, source.scopes)
            elif isinstance(statement, RuleStatement):
                self._add_net(statement)
        super().__init__(source, list(self.statements), self._guards)
        self._reach = Reach(statements)
        self._tagger = Tagger(self.maps, self._reach)
        self._steps_by_tags: dict[tuple[str, tuple[str, ...]], list[Step]] = {}
        self._has_branches = any(statement.branches for statement in self.statements.values())

    def _add_guard(self, statement: Guarded, scopes: tuple[str, ...]) -> None:
        name, at = f"guard-{statement.name}", statement.line.at
        rule = Rule(name, at, statement.text, statement.saying, statement.is_final)
        paths = [*statement.paths, *scopes] if statement.kind.TAKES_PATHS else []
        self.statements[rule] = statement
        self._guards.append(statement.kind(rule, statement.settings, paths))

    def _add_net(self, statement: RuleStatement) -> None:
        net, triggers, advice, opening = blueprint(statement, self._describe)
        rule = NetRule(
            name=net.name,
            at=statement.line.at,
            text=statement.text,
            saying=statement.saying,
            is_final=statement.is_final,
            net=net,
            advice={TARGET: f"{advice}."},
            opening=opening,
            milestones=milestones(net, triggers),
            would_count=self._would_count(statement.first)
            if isinstance(statement, Require)
            else "",
            strict=True,
            is_scoped=bool(statement.branches or statement.in_subagent),
            budget=statement.count if isinstance(statement, Limit) else 0,
        )
        self.statements[rule] = statement
        self.triggers[rule] = triggers

    def rewrite(self, request: Request) -> Json | None:
        changed: Json = {}
        for rewrite in self.rewrites:
            field = request.own_name(rewrite.field)
            value = changed.get(field, request.field(field))
            if value is not None and is_about(rewrite.tool.text, request):
                changed[field] = regexes.sub(rewrite.regex, rewrite.replacement, value)
        is_new = any(value != request.field(field) for field, value in changed.items())
        return {**(request.input or {}), **changed} if is_new else None

    def tags(self, request: Request) -> Tags:
        if request.actions[-1].excess:
            raise LimitError(request.actions[-1].excess)
        return self._remembered(request).tags if request.is_kept else self._tagger.tags(request)

    def _remembered(self, request: Request) -> _Tagged:
        """The tags of a kept request. They outlast an edit of the rules, but not of the maps."""
        memos = request.memos
        if isinstance(known := memos.get(self._maps_hash), _Tagged):
            return known
        if len(memos) == _MOST_MEMOS:
            del memos[next(iter(memos))]
        tags = self._tagger.tags(request)
        tagged = memos[self._maps_hash] = _Tagged(tags, [*guess_tags(self._tagger, request, tags)])
        return tagged

    @cached_property
    def _maps_hash(self) -> str:
        """It covers all that tags depend on: the maps, and the excuses of built-in rules."""
        lines = [(each, is_built_in(each.line.path)) for each in self._parsed]
        return fingerprint(
            [
                (each.line.text, is_ours)
                for each, is_ours in lines
                if is_ours or isinstance(each, Map)
            ]
        )

    def steps(self, request: Request, tags: Tags) -> list[Step]:
        steps: dict[_StepKey, Step] = {}
        for position, (action, names) in enumerate(zip(request.actions, tags, strict=True)):
            for rule, label, *_ in self._steps_for(action.kind, tuple(names)):
                statement = self.statements[rule]
                if not self._reaches((rule, label, position), request, tags, steps):
                    continue
                per_file = isinstance(statement, Require) and statement.per_file
                file = _file_of(request, position, names) if per_file else ""
                if per_file and not file:
                    continue
                if position == 0 and _refills(statement, label, tags):
                    continue
                step = Step(rule, label, file, position, action.needs, action.unproven)
                if action.kind == "host":
                    step = step._replace(note=_host_note(request, position))
                kept = scoped(step, statement, request, names) if label == TARGET else step
                if kept:
                    steps[rule, label, position] = kept
        return [*steps.values()]

    def _reaches(
        self, key: _StepKey, request: Request, tags: Tags, taken: Collection[_StepKey]
    ) -> bool:
        """Whether an action takes a step that it fits, given the actions that it is inside."""
        rule, label, position = key
        if not (outer := outer_positions(request, position)):
            return True
        statement = self.statements[rule]
        # `npm test` and the `vitest` in it are one test, which its own writes do not outdate.
        if not isinstance(statement, Restrict) and any(
            (rule, label, at) in taken or (rule, FIRST, at) in taken for at in outer
        ):
            return False
        trigger = next(trigger for trigger in self.triggers[rule] if trigger.label == label)
        return self._reach.sets_off(statement, trigger, request, position, tags)

    @cached_property
    def stop_engine(self) -> SomeEngine | None:
        [tags] = self.tags(Request.to_stop(Stop(0), Site()))
        return self.engines[0] if self._steps_for("stop", tuple(tags)) else None

    def guesses(self, request: Request, tags: Tags) -> Iterator[Guess]:
        if request.is_kept and (known := self._remembered(request)).tags == tags:
            yield from known.guesses
        else:
            yield from guess_tags(self._tagger, request, tags)
        if self._has_branches:
            yield from branch_guesses(request, tags)

    @property
    def minds_losses(self) -> bool:
        names: set[str] = {Trait.ONLY_COPY, Trait.NOTHING_LOST}
        for mapping in self._tagger.maps:  # each comes after those that it builds on
            if not names.isdisjoint(mapping.needs):
                names.add(mapping.given)
        triggers = (trigger for listed in self.triggers.values() for trigger in listed)
        return any(names & {*found.selector.patterns, *found.unless.patterns} for found in triggers)

    def vocabulary(self) -> Iterator[tuple[str, list[Step]]]:
        """Each name in the rules, with the steps of a call that has it.

        A mapped name stands for a call of its map's tool, or an action of its map's kind.
        """
        triggers = (trigger for listed in self.triggers.values() for trigger in listed)
        for name in dict.fromkeys(
            name for trigger in triggers for name in trigger.selector.patterns
        ):
            ways = [_simplest_tags(mapping) for mapping in self.maps if mapping.given == name]
            usual = FILE_NAMES["delete"] if name == "delete" else ()
            for tags in ways or [[[name, *usual]]]:
                steps = []
                for action_tags in tags:
                    steps += self._steps_for(_kind(action_tags), tuple(action_tags))
                yield name, steps

    def _steps_for(self, kind: str, tags: tuple[str, ...]) -> list[Step]:
        """The steps of an action of this kind with these tags, before any clause narrows them."""
        if (kind, tags) not in self._steps_by_tags:
            names, explicit = ((), tags) if kind in EXPLICIT_KINDS else (tags, ())
            if kind == "call" and "call" not in self._tagger.hidden:
                explicit = ("call",)
            self._steps_by_tags[kind, tags] = [
                Step(rule, trigger.label)
                for rule, triggers in self.triggers.items()
                for trigger in triggers
                if trigger.selector.matches(names, explicit)
                and not trigger.unless.matches(tags, explicit)
            ]
        return self._steps_by_tags[kind, tags]

    def _describe(self, selector: Selector) -> str:
        """A selector as it is shown in a reason.

        A mapped name comes with its patterns, so that the agent can tell what it means.
        """
        parts = []
        for token in selector.tokens:
            maps = [mapping for mapping in self.maps if mapping.name.text == token.text]
            # The catalogue's names speak for themselves.
            patterns = ["" if is_built_in(mapping.line.path) else mapping.shown for mapping in maps]
            shown = ", ".join(patterns)
            is_brief = all(patterns) and 0 < len(shown) <= _LONGEST_DESCRIPTION
            parts.append(f"{token.text} ({shown})" if is_brief else token.text)
        return " or ".join(parts)

    def _would_count(self, selector: Selector) -> str:
        """Some commands that have these names, unless `_describe` shows their patterns."""
        if "(" in self._describe(selector):
            return ""
        names = {*selector.patterns}
        for mapping in self.maps:
            if isinstance(mapping, NameMap) and mapping.given in selector.patterns:
                names.update(mapping.names.patterns)
        maps = [m for m in self.maps if isinstance(m, RunMap) and m.given in names]
        maps.sort(key=lambda mapping: is_built_in(mapping.line.path))  # the team's own come first
        patterns = [spelt for m in maps for pattern in m.patterns for spelt in _spelt_out(pattern)]
        shown = ", ".join(f"`{pattern}`" for pattern in patterns[:_MOST_EXAMPLES])
        more = " and others" if len(patterns) > _MOST_EXAMPLES else ""
        return f"what counts: {shown}{more}" if shown else ""

    def warnings(self) -> Iterator[PolicyError]:
        if not self.rewrites and not is_built_in(self.source.name):
            yield from super().warnings()
        known = {*TOOLS, *BUILT_IN_NAMES, *(mapping.name.text for mapping in self.maps)}
        uses = [(statement.line, statement.tool) for statement in self._field_statements()]
        for rule, triggers in self.triggers.items():
            tokens = {
                t for trigger in triggers for t in trigger.selector.tokens + trigger.unless.tokens
            }
            uses += [(self.statements[rule].line, token) for token in tokens]
        uses += [
            (mapping.line, token)
            for mapping in self.maps
            for token in mapping.used
            if token.text not in [*Trait]
        ]
        for line, token in sorted(uses, key=lambda use: (use[0].path, use[0].number, use[1].start)):
            tool = token.text.partition(".")[0]
            if token.text in known or tool.startswith("mcp__"):
                continue
            if not any(fits(tool, name) for name in known):
                message = f"`{token.text}` is not mapped, built in or a known tool"
                yield line.error(token, message, self._hint_for(token.text, known))

    def _hint_for(self, unknown: str, known: Set[str]) -> str:
        if any(fits(unknown, name) for name in self._catalog_names()):
            return "the catalogue defines it: add the line `include catalog`"
        hint = did_you_mean(unknown, [*sorted(known), *Trait, "human-approval", "session"])
        return hint or f"define it with `map ... as {unknown}`"

    def findings(self) -> Iterator[PolicyFinding]:
        from curt.policy.pr.traps import traps_in  # the hook never needs it

        yield from super().findings()
        for trap in traps_in(self.maps, list(self.statements.values())):
            yield PolicyFinding.of("trap", trap)
        selectors = _selectors([t for triggers in self.triggers.values() for t in triggers])
        needed = {name for mapping in self.maps for name in mapping.needs}
        for mapping in self.maps:
            name, path = mapping.given, mapping.line.path
            is_used = name in needed or any(selector.matches([name]) for selector in selectors)
            if not is_used and path == self.source.name and not is_built_in(path):
                yield PolicyFinding.unused_map(mapping.line.at, name)

    def written_rules(self) -> Iterator[WrittenRule]:
        maps: dict[str, list[Map]] = {}
        for mapping in self.maps:
            maps.setdefault(mapping.given, []).append(mapping)
        forms = {name: sorted(set(map(_form_of, maps[name]))) for name in maps}
        for rule in self.rules:
            used = _patterns(self.triggers[rule] if isinstance(rule, NetRule) else [])
            pending = [name for name in maps if any(fits(pattern, name) for pattern in used)]
            definitions: Definitions = {}
            while pending:
                if (name := pending.pop()) in maps and name not in definitions:
                    definitions[name] = forms[name]
                    pending += [needed for mapping in maps[name] for needed in mapping.needs]
            yield WrittenRule(rule, evenly_spaced(rule.text), definitions)
        for rewrite in self.rewrites:  # no rule of the gate, but it changes what every rule sees
            text = rewrite.line.statement
            yield WrittenRule(Rule("rewrite", rewrite.line.at, text), (text, rewrite.regex), {})

    def mapped_names(self) -> set[str]:
        return {mapping.given for mapping in self.maps}

    def tools_named(self) -> list[str]:
        used = [name for triggers in self.triggers.values() for name in _patterns(triggers)]
        return [*used, *(name for mapping in self.maps for name in mapping.needs)]

    def field_patterns(self) -> Iterator[FieldPattern]:
        for statement in self._field_statements():
            regex = statement.regex.pattern
            yield FieldPattern(statement.tool.text, statement.field, regex, is_regex=True)

    def _field_statements(self) -> list[FieldMap | Rewrite]:
        """The maps and rewrites that look at a field of a tool's input."""
        return [
            *(mapping for mapping in self.maps if isinstance(mapping, FieldMap)),
            *self.rewrites,
        ]


def pr_files(files: Sequence[PolicyFile]) -> list[PrRules]:
    """The files in this language, for the code that reasons about its statements."""
    return [file for file in files if isinstance(file, PrRules)]


def _selectors(triggers: Sequence[Trigger]) -> list[Selector]:
    return [selector for trigger in triggers for selector in (trigger.selector, trigger.unless)]


def _patterns(triggers: Sequence[Trigger]) -> list[str]:
    return [pattern for selector in _selectors(triggers) for pattern in selector.patterns]


def _form_of(mapping: Map) -> str:
    """A map in a form that is equal for equal maps. Spaces count only in its patterns."""
    patterns = [condition.regex for condition in mapping.conditions]
    regex = mapping.regex if isinstance(mapping, FieldMap) else None
    return repr((mapping.line.statement, patterns, regex))


def _spelt_out(pattern: str) -> list[str]:
    """A `map run` pattern as examples: one for each program, if it names nothing but programs."""
    words = [word.split("|") for word in pattern.split()]
    return words[0] if len(words) == 1 else [" ".join(choices[0] for choices in words)]


def _stored_action(request: Request, position: int) -> Action | None:
    """An action as the log will have it, unless redaction splits the call another way."""
    actions = (request.stored or request).actions
    return actions[position] if len(actions) == len(request.actions) else None


def _host_note(request: Request, position: int) -> str:
    """A sentence that names the host.

    It is taken from the redacted call: hosts are put in lower case, which could hide a secret from
    redaction.
    """
    if request.actions[position].destination is None:
        return "The host cannot be told from this call: write it out."
    stored = _stored_action(request, position)
    return f"The host is {stored.destination}." if stored and stored.destination else ""


def _file_of(request: Request, position: int, tags: list[str]) -> str:
    """The file whose marking a `per file` rule uses for an action."""
    action = _stored_action(request, position) or request.actions[position]
    if action.path and not action.remote_op:
        return request.site.fold(action.path)
    return SOME_OTHER_FILE if SOME_OTHER_FILE in tags else ""


def _refills(statement: RuleStatement, label: str, tags: Tags) -> bool:
    """Whether a call does the B of `limit call to N per B`, and so is exempt from the limit."""
    if not isinstance(statement, Limit) or label != TARGET:
        return False
    return "call" in statement.target.patterns and any(map(statement.refill.matches, tags[1:]))


def _kind(tags: list[str]) -> str:
    """The kind of action that has these tags, as far as rules tell kinds apart."""
    if tags[0] in EXPLICIT_NAMES:
        return tags[0]
    return "command" if tags[0] in BUILT_IN_NAMES else "call"


def _simplest_tags(source: Map) -> Tags:
    """The tags of the simplest call that a map can match."""
    if isinstance(source, FieldMap):
        return [[canonical(source.tool.text), source.given]]
    if isinstance(source, PathMap):
        return [[*FILE_NAMES[source.op], source.given]]
    if isinstance(source, HostMap):
        return [["host", source.given]]
    if isinstance(source, NameMap):
        return [[source.names.patterns[0], source.given]]
    return [[SHELL], ["shell", source.given]]
