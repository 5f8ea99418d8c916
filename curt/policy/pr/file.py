"""A `.pr` file compiled: every action gets every tag that fits it."""

from collections.abc import Iterator
from functools import cached_property

from curt.actions.action import (
    BUILT_IN_NAMES,
    EXPLICIT_KINDS,
    EXPLICIT_NAMES,
    FILE_NAMES,
    Action,
    Trait,
)
from curt.actions.request import Request
from curt.errors import LimitError, PolicyError, did_you_mean
from curt.model.events import PolicySource, Stop
from curt.model.profiles import SHELL, TOOLS
from curt.model.site import Site
from curt.policy.engine import SOME_OTHER_FILE, Engine, Tags
from curt.policy.file import Guess, is_built_in
from curt.policy.guards.base import Guard
from curt.policy.nets.engine import NetFile, Step
from curt.policy.nets.net import NetRule
from curt.policy.pr import guessing
from curt.policy.pr.nets import TARGET, Trigger, blueprint
from curt.policy.pr.parse import parse
from curt.policy.pr.scoping import branch_guesses, scoped
from curt.policy.pr.syntax import (
    FieldMap,
    Guarded,
    HostMap,
    Limit,
    Map,
    NameMap,
    PathMap,
    Require,
    Rewrite,
    RuleStatement,
    Selector,
    canonical,
    fits,
)
from curt.policy.pr.tagging import Tagger
from curt.policy.verdict import Rule
from curt.support import regexes
from curt.support.codec import Json

_LONGEST_DESCRIPTION = 70


class PrRules(NetFile):
    def __init__(self, source: PolicySource) -> None:
        statements = parse(source)
        self.maps = [each for each in statements if isinstance(each, Map)]
        self.rewrites = [each for each in statements if isinstance(each, Rewrite)]
        self.triggers: dict[NetRule, list[Trigger]] = {}
        self.statements: dict[Rule, RuleStatement] = {}
        self._guards: list[Guard] = []
        for each in statements:
            if isinstance(each, Guarded):
                self._add_guard(each, source.scopes)
            elif isinstance(each, RuleStatement):
                self._add_net(each)
        super().__init__(source, list(self.statements), self._guards)
        self._tagger = Tagger(self.maps)
        self._steps_by_tags: dict[tuple[str, tuple[str, ...]], list[Step]] = {}
        self._has_branches = any(each.branches for each in self.statements.values())

    def _add_guard(self, statement: Guarded, scopes: tuple[str, ...]) -> None:
        rule = Rule(f"guard-{statement.name}", statement.line.at, statement.text, statement.saying)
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
            net=net,
            advice={TARGET: f"{advice}."},
            opening=opening,
            strict=True,
            is_scoped=bool(statement.branches or statement.in_subagent),
            budget=statement.count if isinstance(statement, Limit) else 0,
        )
        self.statements[rule] = statement
        self.triggers[rule] = triggers

    def rewrite(self, request: Request) -> Json | None:
        changed: Json = {}
        for each in self.rewrites:
            value = changed.get(each.field, request.field(each.field))
            if value is not None and fits(canonical(each.tool.text), canonical(request.tool)):
                changed[each.field] = regexes.sub(each.regex, each.replacement, value)
        is_new = any(value != request.field(field) for field, value in changed.items())
        return {**(request.input or {}), **changed} if is_new else None

    def tags(self, request: Request) -> Tags:
        if request.actions[-1].excess:
            raise LimitError(request.actions[-1].excess)
        return self._tagger.tags(request)

    def steps(self, request: Request, tags: Tags) -> list[Step]:
        steps = []
        for position, (action, own) in enumerate(zip(request.actions, tags, strict=True)):
            for rule, label, *_ in self._steps_for(action.kind, tuple(own)):
                statement = self.statements[rule]
                per_file = isinstance(statement, Require) and statement.per_file
                file = _file_of(request, position, own) if per_file else ""
                if (per_file and not file) or (position == 0 and _refills(statement, label, tags)):
                    continue
                step = Step(rule, label, file, position, action.needs, action.unproven)
                if action.kind == "host":
                    step = step._replace(note=_about_host(request, position))
                if kept := scoped(step, statement, request, own) if label == TARGET else step:
                    steps.append(kept)
        return steps

    @cached_property
    def stop_engine(self) -> Engine | None:
        [tags] = self.tags(Request.to_stop(Stop(0), Site()))
        return self.engines[0] if self._steps_for("stop", tuple(tags)) else None

    def guesses(self, request: Request, tags: Tags) -> Iterator[Guess]:
        yield from guessing.guesses(self._tagger, request, tags)
        if self._has_branches:
            yield from branch_guesses(request, tags)

    def vocabulary(self) -> Iterator[tuple[str, list[Step]]]:
        """A mapped name stands for a call of its map's tool, or an action of its map's kind."""
        triggers = (trigger for own in self.triggers.values() for trigger in own)
        for name in dict.fromkeys(name for each in triggers for name in each.selector.patterns):
            ways = [_implied_by(each) for each in self.maps if each.given == name]
            usual = FILE_NAMES["delete"] if name == "delete" else ()
            for tags in ways or [[[name, *usual]]]:
                yield name, [s for own in tags for s in self._steps_for(_kind(own), tuple(own))]

    def traps(self) -> Iterator[PolicyError]:
        """What does not mean what it seems to."""
        for statement in self.statements.values():
            if isinstance(statement, Limit) and "*" in statement.target.patterns:
                yield statement.line.error(
                    statement.target.tokens[statement.target.patterns.index("*")],
                    "`*` counts every action, and one call can have many",
                    f"to count calls, write `limit call to {statement.count}`",
                )

    def _steps_for(self, kind: str, tags: tuple[str, ...]) -> list[Step]:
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
        """An agent cannot see the policy, so a mapped name comes with what it stands for."""
        parts = []
        for token in selector.tokens:
            maps = [each for each in self.maps if each.name.text == token.text]
            # The catalogue's names speak for themselves.
            patterns = ["" if is_built_in(each.line.path) else each.shown for each in maps]
            shown = ", ".join(patterns)
            is_brief = all(patterns) and 0 < len(shown) <= _LONGEST_DESCRIPTION
            parts.append(f"{token.text} ({shown})" if is_brief else token.text)
        return " or ".join(parts)

    def warnings(self) -> Iterator[PolicyError]:
        if not self.rewrites and not is_built_in(self.source.name):
            yield from super().warnings()
        known = {*TOOLS, *BUILT_IN_NAMES, *(each.name.text for each in self.maps)}
        fielded = [
            each for each in (*self.maps, *self.rewrites) if isinstance(each, FieldMap | Rewrite)
        ]
        uses = [(each.line, each.tool) for each in fielded]
        for rule, triggers in self.triggers.items():
            tokens = {t for each in triggers for t in each.selector.tokens + each.unless.tokens}
            uses += [(self.statements[rule].line, token) for token in tokens]
        uses += [
            (m.line, token) for m in self.maps for token in m.used if token.text not in [*Trait]
        ]
        for line, token in sorted(uses, key=lambda use: (use[0].path, use[0].number, use[1].start)):
            tool = token.text.partition(".")[0]
            if token.text in known or tool.startswith("mcp__"):
                continue
            if not any(fits(tool, name) for name in known):
                hint = did_you_mean(
                    token.text, [*sorted(known), *Trait, "human-approval", "session"]
                )
                yield line.error(
                    token,
                    f"`{token.text}` is not mapped, built in or a known tool",
                    hint or f"define it with `map ... as {token.text}`",
                )


def _as_stored(request: Request, position: int) -> Action | None:
    """An action as the log will have it, unless redaction splits the call another way."""
    actions = (request.stored or request).actions
    return actions[position] if len(actions) == len(request.actions) else None


def _about_host(request: Request, position: int) -> str:
    """It goes by the redacted call, since a secret in lower case would no longer be found."""
    if request.actions[position].destination is None:
        return "The host cannot be told from this call: write it out."
    stored = _as_stored(request, position)
    return f"The host is {stored.destination}." if stored and stored.destination else ""


def _file_of(request: Request, position: int, tags: list[str]) -> str:
    """The file whose marking a `per file` rule uses for an action."""
    action = _as_stored(request, position) or request.actions[position]
    if action.path and not action.remote_op:
        return request.site.fold(action.path)
    return SOME_OTHER_FILE if SOME_OTHER_FILE in tags else ""


def _refills(statement: RuleStatement, label: str, tags: Tags) -> bool:
    """Under `limit call to N per B`, the call that does a B must get through."""
    if not isinstance(statement, Limit) or label != TARGET:
        return False
    return "call" in statement.target.patterns and any(map(statement.refill.matches, tags[1:]))


def _kind(tags: list[str]) -> str:
    """The kind of action that has these tags, as far as rules tell kinds apart."""
    if tags[0] in EXPLICIT_NAMES:
        return tags[0]
    return "command" if tags[0] in BUILT_IN_NAMES else "call"


def _implied_by(source: Map) -> Tags:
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
