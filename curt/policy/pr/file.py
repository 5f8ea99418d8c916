"""A `.pr` file as a rulebook: every action gets every name that fits it."""

from collections.abc import Iterator

from curt.actions.action import BUILT_IN_NAMES, FILE_NAMES
from curt.actions.request import Request
from curt.errors import LimitError, PolicyError, did_you_mean
from curt.model.events import PolicySource
from curt.model.tools import KNOWN_TOOLS
from curt.policy.guards.base import PASS
from curt.policy.policy import Doubt, Names, Rule, Rulebook, Step
from curt.policy.pr.nets import TARGET, Blueprint, blueprint
from curt.policy.pr.parse import parse
from curt.policy.pr.syntax import (
    FieldMap,
    Guarded,
    Map,
    PathMap,
    Require,
    Rewrite,
    RuleStatement,
    Selector,
    canonical,
    fits,
)
from curt.policy.pr.tagging import SOME_OTHER_FILE, Namer
from curt.support import regexes
from curt.support.codec import Json

_LONGEST_DESCRIPTION = 70


class PrRules(Rulebook):
    def __init__(self, source: PolicySource) -> None:
        statements = parse(source)
        self.maps = [each for each in statements if isinstance(each, Map)]
        self.rewrites = [each for each in statements if isinstance(each, Rewrite)]
        self.statements = [each for each in statements if isinstance(each, RuleStatement)]
        plans = [blueprint(statement, self._describe) for statement in self.statements]
        self.triggers = [plan.triggers for plan in plans]
        rules = [_rule(*pair) for pair in zip(self.statements, plans, strict=True)]
        super().__init__(source, rules)
        self._guards = [(at, rule.guard) for at, rule in enumerate(rules) if rule.guard]
        self._namer = Namer(self.maps)
        self._per_file = [isinstance(s, Require) and s.per_file for s in self.statements]
        self._labels_by_names: dict[tuple[str, ...], list[tuple[int, str]]] = {}

    def rewrite(self, request: Request) -> Json | None:
        changed: Json = {}
        for each in self.rewrites:
            value = changed.get(each.field, request.field(each.field))
            if value is not None and fits(canonical(each.tool.text), canonical(request.tool)):
                changed[each.field] = regexes.sub(each.regex, each.replacement, value)
        is_new = any(value != request.field(field) for field, value in changed.items())
        return {**(request.input or {}), **changed} if is_new else None

    def names(self, request: Request) -> Names:
        if request.actions[-1].excess:
            raise LimitError(request.actions[-1].excess)
        return self._namer.names(request)

    def steps(self, request: Request, names: Names) -> list[Step]:
        steps = []
        for position, (action, own) in enumerate(zip(request.actions, names, strict=True)):
            for rule, label in self._labels(tuple(own)):
                key = ""
                if self._per_file[rule]:
                    key = request.site.fold(
                        action.path or SOME_OTHER_FILE * (SOME_OTHER_FILE in own)
                    )
                if key or not self._per_file[rule]:
                    steps.append(Step(rule, label, key, position, action.needs, action.unproven))
        for rule, guard in self._guards:
            for position, alarm in guard.inspect(
                request, [SOME_OTHER_FILE in own for own in names]
            ):
                label, advice = alarm or (PASS, "")
                steps.append(Step(rule, label, action=position, advice=advice))
        return steps

    def doubts(self, request: Request, names: Names) -> Iterator[Doubt]:
        guessed: dict[str, Doubt] = {}
        for position, extra, why in self._namer.guesses(request):
            if extra[-1] not in guessed:
                guessed[extra[-1]] = Doubt(extra[-1], [[*own] for own in names], why)
            guessed[extra[-1]].names[position] += extra
        return iter(guessed.values())

    def vocabulary(self) -> Iterator[tuple[str, list[Step]]]:
        """A mapped name stands for a call of its map's tool, or an action of its map's kind."""
        tokens = (t for own in self.triggers for each in own for t in each.selector.tokens)
        for name in dict.fromkeys(canonical(token.text) for token in tokens):
            ways = [_implied_by(each) for each in self.maps if each.given == name]
            usual = FILE_NAMES["delete"] if name == "delete" else ()
            for names in ways or [[[name, *usual]]]:
                labels = [pair for own in names for pair in self._labels(tuple(own))]
                yield name, [Step(rule, label) for rule, label in labels]

    def _labels(self, names: tuple[str, ...]) -> list[tuple[int, str]]:
        if names not in self._labels_by_names:
            self._labels_by_names[names] = [
                (rule, trigger.label)
                for rule, triggers in enumerate(self.triggers)
                for trigger in triggers
                if trigger.selector.matches(names) and not trigger.unless.matches(names)
            ]
        return self._labels_by_names[names]

    def _describe(self, selector: Selector) -> str:
        """An agent cannot see the policy, so a mapped name comes with what it stands for."""
        parts = []
        for token in selector.tokens:
            shown = ", ".join(each.shown for each in self.maps if each.name.text == token.text)
            is_brief = 0 < len(shown) <= _LONGEST_DESCRIPTION
            parts.append(f"{token.text} ({shown})" if is_brief else token.text)
        return " or ".join(parts)

    def warnings(self) -> Iterator[PolicyError]:
        if not self.rewrites:
            yield from super().warnings()
        known = {*KNOWN_TOOLS, *BUILT_IN_NAMES, *(each.name.text for each in self.maps)}
        fielded = [
            each for each in (*self.maps, *self.rewrites) if isinstance(each, FieldMap | Rewrite)
        ]
        uses = [(each.line, each.tool) for each in fielded]
        for statement, triggers in zip(self.statements, self.triggers, strict=True):
            tokens = {t for each in triggers for t in each.selector.tokens + each.unless.tokens}
            uses += [(statement.line, token) for token in tokens]
        for line, token in sorted(uses, key=lambda use: (use[0].number, use[1].start)):
            tool = token.text.partition(".")[0]
            if not tool.startswith("mcp__") and not any(
                fits(tool, name) or token.text == name for name in known
            ):
                hint = did_you_mean(token.text, [*sorted(known), "human-approval", "session"])
                yield line.error(
                    token,
                    f"`{token.text}` is not mapped, built in or a known tool",
                    hint or f"define it with `map ... as {token.text}`",
                )


def _rule(statement: RuleStatement, plan: Blueprint) -> Rule:
    guard = statement.guard if isinstance(statement, Guarded) else None
    advice = {TARGET: f"{plan.advice}."}
    return Rule(plan.net, statement.line.at, statement.text, advice, statement.saying, True, guard)


def _implied_by(source: Map) -> Names:
    """The names of the simplest call that a map can match."""
    if isinstance(source, FieldMap):
        return [[canonical(source.tool.text), source.given]]
    if isinstance(source, PathMap):
        return [[*FILE_NAMES[source.op], source.given]]
    return [["Bash"], ["shell", source.given]]
