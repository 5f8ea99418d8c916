"""PetriFlow's `.rules` files, with exactly PetriFlow's meaning, traps included."""

import re
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import NamedTuple

from curt.actions.request import Request
from curt.errors import did_you_mean
from curt.model.events import PolicySource
from curt.policy.engine import Tags
from curt.policy.file import (
    UNRECORDED,
    Definitions,
    FieldPattern,
    Guess,
    PolicyFinding,
    WrittenRule,
    uncertainty_about,
)
from curt.policy.nets.engine import NetFile, Step
from curt.policy.nets.net import Net, NetRule, Transition
from curt.policy.petriflow import jsregex
from curt.policy.tokens import Line, Token
from curt.support import regexes

_JS_SPACE = "\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"
_FORMS = {
    "block": "write `block TOOL`, with one tool a line",
    "require": "write `require TOOL before TOOL` or `require human-approval before TOOL`",
    "limit": "write `limit TOOL to N per session` or `limit TOOL to N per TOOL`",
    "map": "write `map TOOL.FIELD PATTERN as NAME`, with no space or # in the pattern",
}


class ToolMap(NamedTuple):
    """A `map` line: a call of `tool` whose `field` matches `pattern` is known as `name`."""

    tool: str
    field: str
    pattern: str
    name: str
    at: str
    matches: Callable[[str], bool]
    required: str  # no text without this can match

    @property
    def written(self) -> tuple[str, str, str, str]:
        """What the line says, wherever it stands."""
        return self.tool, self.field, self.pattern, self.name


class PetriFlowRules(NetFile):
    """A `.rules` file, compiled.

    Each net sees a call under one name: the first map's, else `tool.action`, else the tool.
    """

    def __init__(self, source: PolicySource, rules: list[NetRule], maps: list[ToolMap]) -> None:
        super().__init__(source, rules)
        self.maps = maps
        self._maps_by_tool: dict[str, list[ToolMap]] = {}
        for tool_map in maps:
            self._maps_by_tool.setdefault(tool_map.tool, []).append(tool_map)
        self._runs_by_tool = {  # consecutive maps of one field, which is then read only once
            tool: [
                (field, [(tool_map.required, tool_map) for tool_map in run])
                for field, run in groupby(tool_maps, key=lambda tool_map: tool_map.field)
            ]
            for tool, tool_maps in self._maps_by_tool.items()
        }
        self._steps = self.steps_by_tool()
        self._rules_with_dotted_names: dict[str, set[NetRule]] = {}
        for name, steps in self._steps.items():
            if "." in name:
                dotted_rules = self._rules_with_dotted_names.setdefault(
                    name.partition(".")[0], set()
                )
                dotted_rules.update(step.rule for step in steps)

    def _tool_of(self, request: Request) -> str:
        """A call's own tool if this file names it, and else the tool that it is like."""
        is_named = request.tool in self._steps or request.tool in self._rules_with_dotted_names
        is_a_tool = is_named and all(tool_map.name != request.tool for tool_map in self.maps)
        return (
            request.tool if is_a_tool or request.tool in self._maps_by_tool else request.surely_like
        )

    def tags(self, request: Request) -> Tags:
        tool = self._tool_of(request)
        for field, maps in self._runs_by_tool.get(tool, ()):
            if (value := request.field(field)) is None:
                continue
            for required, tool_map in maps:
                if required in value and tool_map.matches(value):
                    return [[tool_map.name]]
        verb = request.field("action")
        return [[tool] if verb is None else [tool, f"{tool}.{verb}"]]

    def steps(self, request: Request, tags: Tags) -> list[Step]:
        name, *dotted = tags[0]
        steps = self._steps.get(name, [])
        dotted_rules = self._rules_with_dotted_names.get(name)
        if not dotted or not dotted_rules:
            return steps
        # A rule that names any `tool.action` sees the call by that name, and not by its tool.
        plain_steps = [step for step in steps if step.rule not in dotted_rules]
        dotted_steps = [
            step for step in self._steps.get(dotted[0], []) if step.rule in dotted_rules
        ]
        return plain_steps + dotted_steps

    def vocabulary(self) -> Iterator[tuple[str, list[Step]]]:
        return iter(self._steps.items())

    def guesses(self, request: Request, tags: Tags) -> Iterator[Guess]:
        tool = self._tool_of(request)
        for tool_map in self._maps_by_tool.get(tool, ()):
            if uncertainty := uncertainty_about(request, tool_map.field):
                yield Guess(tool_map.name, [[tool_map.name]], uncertainty)
        if request.input is None:
            dotted = (name for name in self._steps if name.startswith(f"{tool}."))
            yield from (Guess(name, [[tool, name]], UNRECORDED) for name in dotted)

    def findings(self) -> Iterator[PolicyFinding]:
        from curt.policy.petriflow.traps import traps  # the hook never needs it

        yield from super().findings()
        yield from (PolicyFinding("trap", *trap) for trap in traps(self.net_rules, self.maps))
        for tool_map in self.maps:
            if tool_map.name not in self._steps:
                yield PolicyFinding.unused_map(tool_map.at, tool_map.name)
        yield from self.misspelt_tools(*((tool_map.at, tool_map.tool) for tool_map in self.maps))

    def written_rules(self) -> Iterator[WrittenRule]:
        return (WrittenRule(rule, rule.text, self._definitions(rule)) for rule in self.net_rules)

    def _definitions(self, rule: NetRule) -> Definitions:
        """The maps that a rule depends on.

        The first map that fits a call names it, so the earlier maps of its tool count too.
        """
        definitions: Definitions = {}
        for name in rule.net.gated:
            positions = [at for at, tool_map in enumerate(self.maps) if tool_map.name == name]
            tools = {self.maps[at].tool for at in positions} or {name.partition(".")[0]}
            earlier = self.maps[: positions[-1] + 1] if positions else self.maps
            if rivals := [tool_map.written for tool_map in earlier if tool_map.tool in tools]:
                definitions[name] = rivals
        return definitions

    def mapped_names(self) -> set[str]:
        return {tool_map.name for tool_map in self.maps}

    def field_patterns(self) -> Iterator[FieldPattern]:
        for tool, field, pattern, *_ in self.maps:
            regex = re.fullmatch("/(.+)/", pattern)
            yield FieldPattern(tool, field, regex[1] if regex else pattern, is_regex=bool(regex))

    def tagging_key(self) -> object:
        return [tool_map.written for tool_map in self.maps]


def compile_rules(source: PolicySource) -> PetriFlowRules:
    rules, raw_maps = [], []
    for number, text in enumerate(source.text.split("\n"), 1):
        line = Line(source.name, number, text, word=f"[^#{_JS_SPACE}]+", gap=f"[{_JS_SPACE}]+")
        if line.at_end():
            continue
        keyword = line.take("a statement")
        if keyword.text not in _FORMS:
            hint = did_you_mean(keyword.text, _FORMS) or f"PetriFlow has {', '.join(_FORMS)}"
            raise line.error(keyword, f"unknown statement `{keyword.text}`", hint)
        form = _FORMS[keyword.text]
        if keyword.text == "map":
            raw_maps.append((line, *_parse_map(line, form)))
        else:
            net, advice = _RULE_PARSERS[keyword.text](line, form)
            budget = net.initial.get("budget", 0)
            rules.append(
                NetRule(net.name, line.at, line.statement, net=net, advice=advice, budget=budget)
            )
        line.finish(form)
    # As in PetriFlow, a bad regex is reported only if every line is well formed.
    return PetriFlowRules(source, rules, [_compile_map(*raw) for raw in raw_maps])


NetAndAdvice = tuple[Net, dict[str, str]]


def _net(name: str, tokens: dict[str, int], *transitions: Transition) -> Net:
    """A net in PetriFlow's shape, which begins by moving a token from `idle` to `ready`."""
    marking = {"idle": 1, "ready": 0} | tokens
    return Net(name, [*marking], marking, [Transition("start", ["idle"], ["ready"]), *transitions])


def _parse_block(line: Line, form: str) -> NetAndAdvice:
    tool = line.take("a tool", form).text
    never = Transition(f"do-{tool}", ["locked"], ["locked"], [tool])
    return _net(f"block-{tool}", {"locked": 0}, never), {tool: f"{tool} is not allowed."}


def _parse_require(line: Line, form: str) -> NetAndAdvice:
    first = line.take("a tool", form).text
    line.expect("before", form)
    then = line.take("a tool", form).text
    if first == "human-approval":
        approve = Transition("approve", ["ready"], ["ready"], [then], "manual")
        advice = f"{then} needs a human's approval, which a .rules file cannot ask for."
        return _net(f"approve-before-{then}", {}, approve), {then: advice}
    net = _net(
        f"require-{first}-before-{then}",
        {"gate": 0},
        Transition(f"do-{first}", ["ready"], ["gate"], [first], deferred=True),
        Transition(f"do-{then}", ["gate"], ["ready"], [then]),
    )
    return net, {
        first: f"{first} has already succeeded, and may not run again before the next {then}.",
        then: f"{then} needs a successful {first} first.",
    }


def _parse_limit(line: Line, form: str) -> NetAndAdvice:
    tool = line.take("a tool", form).text
    line.expect("to", form)
    number = line.take("a number", form)
    digits = re.match(r"[+-]?[0-9]{1,300}", number.text)
    if not digits or (count := int(digits[0])) < 1:
        raise line.error(number, f"a limit is a number from 1 up, not `{number.text}`", form)
    line.expect("per", form)
    refill = line.take("`session` or a tool", form).text
    used_up = f"{tool} has reached its limit of {count} per {refill}."
    if refill == "session":
        spend = Transition(f"do-{tool}", ["ready", "budget"], ["ready"], [tool])
        return _net(f"limit-{tool}-{count}", {"budget": count}, spend), {tool: used_up}
    net = _net(
        f"limit-{tool}-{count}-per-{refill}",
        {"budget": count, "spent": 0},
        Transition(f"do-{tool}", ["ready", "budget"], ["ready", "spent"], [tool]),
        Transition("refill", ["ready", "spent"], ["ready", "budget"], [refill]),
    )
    return net, {
        refill: f"{refill} is allowed only once for each earlier {tool}.",
        tool: f"{used_up} Each {refill} allows one more.",
    }


_RULE_PARSERS = {"block": _parse_block, "require": _parse_require, "limit": _parse_limit}


def _parse_map(line: Line, form: str) -> tuple[Token, Token, Token]:
    target = line.take("TOOL.FIELD", form)
    if not all(target.text.partition(".")):
        raise line.error(target, f"expected TOOL.FIELD, not `{target.text}`", form)
    pattern = line.take("a pattern", form)
    line.expect("as", form)
    if pattern.text == "//":
        raise line.error(pattern, "this regex is empty", form)
    return target, pattern, line.take("a name", form)


def _compile_map(line: Line, target: Token, pattern: Token, name: Token) -> ToolMap:
    text = pattern.text
    is_regex = len(text) > 1 and text[0] == text[-1] == "/"
    try:
        matches = jsregex.compile_regex(text[1:-1]) if is_regex else jsregex.compile_word(text)
    except ValueError as error:
        hint = "a .rules file takes JavaScript regexes, and a .pr file Python's"
        raise line.error(pattern, f"bad regex {text}: {error}", hint) from None
    tool, _, field = target.text.partition(".")
    required = regexes.required_text(text[1:-1]) if is_regex else text
    return ToolMap(tool, field, text, name.text, line.at, matches, required)
