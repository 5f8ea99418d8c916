"""Nets written out by hand, in JSON or TOML. They see a call's raw tool name."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from curt.actions.request import Request
from curt.errors import PolicyError, about_lookalikes
from curt.model.events import PolicySource
from curt.policy.engine import Tags
from curt.policy.file import WrittenRule
from curt.policy.findings import PolicyFinding
from curt.policy.nets.engine import NetFile, Step
from curt.policy.nets.net import Net, NetRule, ToolCall
from curt.policy.nets.scripted import consult
from curt.policy.nets.soundness import validate

_SHAPE = "a net has name, places, initialMarking and transitions; see docs/nets.md"
_SNAKE_CASE = {
    "initial_marking": "initialMarking",
    "free_tools": "freeTools",
    "terminal_places": "terminalPlaces",
}


class HandWrittenNets(NetFile):
    """Nets from JSON, TOML or Python.

    A call's tags are its tool, then what each net that has a tool mapper makes of it.
    """

    def __init__(self, source: PolicySource, nets: Sequence[Net]) -> None:
        super().__init__(source, [_rule(source, net) for net in nets])
        self._steps = self.steps_by_tool()
        self._mapping = [rule for rule in self.net_rules if rule.net.tool_mapper]

    def tags(self, request: Request) -> Tags:
        return [[request.tool, *(_mapped(rule, request) for rule in self._mapping)]]

    def steps(self, request: Request, tags: Tags) -> list[Step]:
        tool, *mapped = tags[0]
        steps = [step for step in self._steps.get(tool, ()) if step.rule not in self._mapping]
        pairs = zip(self._mapping, mapped, strict=False)
        return steps + [Step(rule, label) for rule, label in pairs if label in rule.net.gated]

    def vocabulary(self) -> Iterator[tuple[str, list[Step]]]:
        return iter(self._steps.items())

    def findings(self) -> Iterator[PolicyFinding]:
        yield from super().findings()
        yield from self.misspelt_tools()

    def written_rules(self) -> Iterator[WrittenRule]:
        """Functions cannot be compared, but the file that holds them can."""
        for rule in self.net_rules:
            yield WrittenRule(rule, self.source.text if self.source.kind == "py" else rule.net, {})


def _mapped(rule: NetRule, request: Request) -> str:
    return str(consult(rule.at, rule.net.tool_mapper, ToolCall.of("", request)) or request.tool)


def compile_nets(source: PolicySource) -> HandWrittenNets:
    """The file holds one net, a list of them, or such a list under `nets`."""
    document = _parse(source)
    if isinstance(document, dict):
        document = document["nets"] if document.keys() == {"nets"} else [document]
    if not isinstance(document, list):
        raise PolicyError("this file holds no net", _SHAPE, path=source.name)
    try:
        nets = [msgspec.convert(_camel_case(net), Net) for net in document]
    except msgspec.ValidationError as error:
        raise PolicyError(f"not a net: {error}", _SHAPE, path=source.name) from None
    return HandWrittenNets(source, nets)


def _parse(source: PolicySource) -> Any:
    import json  # these two give a line and column, which msgspec does not
    import tomllib

    text = re.sub(r"\r\n?", "\n", source.text)
    try:
        return json.loads(text) if source.kind == "json" else tomllib.loads(text)
    except json.JSONDecodeError as error:
        cause, line, column = error.msg, error.lineno, error.colno
    except (ValueError, RecursionError) as error:
        cause, _, where = str(error).partition(" (at ")
        line, column = map(int, re.findall(r"\d+", where) or (text.count("\n") + 1, 1))
    culprit = text.split("\n")[line - 1].rstrip()
    raise PolicyError(
        f"not valid {source.kind.upper()}: {cause}",
        about_lookalikes(culprit),
        path=source.name,
        line=line,
        column=column,
        text=culprit[: column + 80] if column < 200 else "",
    )


def _camel_case(net: object) -> object:
    if not isinstance(net, dict):
        return net
    return {_SNAKE_CASE.get(key, key): value for key, value in net.items() if key != "$schema"}


def _rule(source: PolicySource, net: Net) -> NetRule:
    named = re.search(f"""["']{re.escape(net.name)}["']""", source.text)
    line = source.text.count("\n", 0, named.start()) + 1 if named else 1
    try:
        validate(net)
    except PolicyError as error:
        raise type(error)(error.message, error.hint, path=source.name, line=line) from None
    return NetRule(net.name, f"{source.name}:{line}", f"net {net.name}", net=net)
