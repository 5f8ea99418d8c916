"""A `.pr` file as a rulebook: every action gets every name that fits it."""

from collections.abc import Iterator, Sequence

from curt.actions.action import BUILT_IN_NAMES
from curt.actions.request import Request
from curt.actions.tools import KNOWN_TOOLS
from curt.errors import PolicyError, did_you_mean
from curt.events import PolicySource
from curt.policy.model import Names, Rule, Rulebook, Step
from curt.policy.pr.nets import TARGET, blueprint
from curt.policy.pr.parse import parse
from curt.policy.pr.syntax import (
    FieldMap,
    Map,
    Require,
    RuleStatement,
    Selector,
    canonical,
    fits,
)

_SHOWN_PATTERNS = 3


class PrRules(Rulebook):
    def __init__(self, source: PolicySource) -> None:
        statements = parse(source)
        self.maps = [each for each in statements if isinstance(each, Map)]
        self.statements = [each for each in statements if isinstance(each, RuleStatement)]
        plans = [blueprint(statement, self._describe) for statement in self.statements]
        self.triggers = [plan.triggers for plan in plans]
        rules = [
            Rule(plan.net, s.line.at, s.text, {TARGET: f"{plan.advice}."}, s.saying, strict=True)
            for s, plan in zip(self.statements, plans, strict=True)
        ]
        super().__init__(source, rules)
        self._per_file = [isinstance(s, Require) and s.per_file for s in self.statements]
        self._labels_by_names: dict[tuple[str, ...], list[tuple[int, str]]] = {}
        self._field_maps_by_tool: dict[str, list[FieldMap]] = {}

    def names(self, request: Request) -> Names:
        names = [list(action.names) for action in request.actions]
        for field_map in self._field_maps(request.tool):
            value = request.field(field_map.field)
            if value is not None and field_map.regex.search(value):
                names[0].append(canonical(field_map.name.text))
        return names

    def steps(self, request: Request, names: Names) -> list[Step]:
        steps = []
        for position, (action, own) in enumerate(zip(request.actions, names, strict=True)):
            for rule, label in self._labels(tuple(own)):
                if self._per_file[rule] and action.path is None:
                    continue
                key = request.site.fold(action.path or "") if self._per_file[rule] else ""
                steps.append(Step(rule, label, key, position, action.needs, action.unproven))
        return steps

    def fields_read(self, tool: str) -> Sequence[str]:
        return [field_map.field for field_map in self._field_maps(tool)]

    def _field_maps(self, tool: str) -> list[FieldMap]:
        if tool not in self._field_maps_by_tool:
            self._field_maps_by_tool[tool] = [
                each
                for each in self.maps
                if isinstance(each, FieldMap) and fits(canonical(each.tool.text), canonical(tool))
            ]
        return self._field_maps_by_tool[tool]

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
            shown = [each.shown for each in self.maps if each.name.text == token.text]
            known = shown and len(shown) <= _SHOWN_PATTERNS
            parts.append(f"{token.text} ({', '.join(shown)})" if known else token.text)
        return " or ".join(parts)

    def warnings(self) -> Iterator[PolicyError]:
        yield from super().warnings()
        known = {*KNOWN_TOOLS, *BUILT_IN_NAMES, *(each.name.text for each in self.maps)}
        uses = [(each.line, each.tool) for each in self.maps if isinstance(each, FieldMap)]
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
