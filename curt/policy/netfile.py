"""Nets written out by hand, in JSON or TOML. They see a call's raw tool name."""

import re
from collections.abc import Sequence
from typing import Any

import msgspec

from curt.actions.request import Request
from curt.errors import PolicyError
from curt.events import PolicySource
from curt.policy.model import Names, Rule, Rulebook, Step, rules_by_tool
from curt.policy.net import Net, validate

_SHAPE = "a net has name, places, initialMarking and transitions; see docs/rules.md"
_SNAKE_CASE = {
    "initial_marking": "initialMarking",
    "free_tools": "freeTools",
    "terminal_places": "terminalPlaces",
}


class HandWrittenNets(Rulebook):
    def __init__(self, source: PolicySource, nets: Sequence[Net]) -> None:
        super().__init__(source, [_rule(source, net) for net in nets])
        self._steps = rules_by_tool(self.rules)

    def names(self, request: Request) -> Names:
        return [[request.tool]]

    def steps(self, request: Request, names: Names) -> list[Step]:
        return self._steps.get(names[0][0], [])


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

    try:
        return json.loads(source.text) if source.kind == "json" else tomllib.loads(source.text)
    except json.JSONDecodeError as error:
        cause, line, column = error.msg, error.lineno, error.colno
    except (ValueError, RecursionError) as error:
        cause, _, where = str(error).partition(" (at ")
        line, column = map(int, re.findall(r"\d+", where) or (source.text.count("\n") + 1, 1))
    raise PolicyError(
        f"not valid {source.kind.upper()}: {cause}",
        path=source.name,
        line=line,
        column=column,
        text=source.text.split("\n")[line - 1].rstrip()[: column + 80] if column < 200 else "",
    )


def _camel_case(net: object) -> object:
    if not isinstance(net, dict):
        return net
    return {_SNAKE_CASE.get(key, key): value for key, value in net.items() if key != "$schema"}


def _rule(source: PolicySource, net: Net) -> Rule:
    named = re.search(f"""["']{re.escape(net.name)}["']""", source.text)
    line = source.text.count("\n", 0, named.start()) + 1 if named else 1
    try:
        validate(net)
    except PolicyError as error:
        raise PolicyError(error.message, error.hint, path=source.name, line=line) from None
    return Rule(net, f"{source.name}:{line}", f"net {net.name}")
