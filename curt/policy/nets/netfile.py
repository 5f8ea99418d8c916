"""Nets written by hand in JSON, TOML or Python, and the checks that they must pass to load.

They see a call's raw tool name. Python is for what the languages cannot say, and its code runs with
curt's rights.
"""

import re
import sys
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import Any

import msgspec

from curt.actions.request import Request
from curt.errors import PolicyError, about_lookalikes, did_you_mean
from curt.model.events import PolicySource
from curt.policy.engine import Tags
from curt.policy.file import PolicyFinding, WrittenRule
from curt.policy.nets.engine import NetFile, Step
from curt.policy.nets.net import Net, NetRule, ToolCall, call_policy_code

_SHAPE = "a net has name, places, initialMarking and transitions; see docs/reference/nets.md"
_MODULE = "curt_policy"  # the name under which a Python file is run
_SNAKE_CASE = {
    "initial_marking": "initialMarking",
    "free_tools": "freeTools",
    "terminal_places": "terminalPlaces",
}

_MARKINGS_TRIED = 500


class HandWrittenNets(NetFile):
    """Nets from JSON, TOML or Python.

    A call's tags are its tool, then what each net that has a tool mapper makes of it.
    """

    def __init__(self, source: PolicySource, nets: Sequence[Net]) -> None:
        super().__init__(source, [_rule(source, net) for net in nets])
        self._steps = self.steps_by_tool()
        self._rules_with_mapper = [rule for rule in self.net_rules if rule.net.tool_mapper]

    def tags(self, request: Request) -> Tags:
        tool = request.tool if request.tool in self._steps else request.surely_like
        return [[tool, *(_mapped_name(rule, request) for rule in self._rules_with_mapper)]]

    def steps(self, request: Request, tags: Tags) -> list[Step]:
        tool, *mapped = tags[0]
        steps = [
            step for step in self._steps.get(tool, ()) if step.rule not in self._rules_with_mapper
        ]
        pairs = zip(self._rules_with_mapper, mapped, strict=False)
        return steps + [Step(rule, label) for rule, label in pairs if label in rule.net.gated]

    def vocabulary(self) -> Iterator[tuple[str, list[Step]]]:
        return iter(self._steps.items())

    def findings(self) -> Iterator[PolicyFinding]:
        yield from super().findings()
        yield from self.misspelt_tools()

    def written_rules(self) -> Iterator[WrittenRule]:
        """Each rule with its net.

        Functions cannot be compared, so the text of a Python file stands for its nets.
        """
        for rule in self.net_rules:
            yield WrittenRule(rule, self.source.text if self.source.kind == "py" else rule.net, {})


def _mapped_name(rule: NetRule, request: Request) -> str:
    """The name that a net's tool mapper gives to a call."""
    tool = request.tool if request.tool in rule.net.gated else request.surely_like
    return str(call_policy_code(rule.at, rule.net.tool_mapper, ToolCall.of("", request)) or tool)


def compile_nets(source: PolicySource) -> HandWrittenNets:
    """Load a file of nets. JSON or TOML holds one net, a list, or a list under `nets`."""
    if source.kind == "py":
        return HandWrittenNets(source, _python_nets(source))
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


def _python_nets(source: PolicySource) -> list[Net]:
    """Run a Python file. Its nets are those in `nets`, or else every `Net` that it names."""
    module = sys.modules[_MODULE] = ModuleType(_MODULE)  # dataclasses look their module up
    code = call_policy_code(source.name, compile, source.text, source.name, "exec")
    call_policy_code(source.name, exec, code, vars(module))
    listed = vars(module).get("nets")
    candidates = listed if isinstance(listed, list | tuple) else vars(module).values()
    nets = list({id(net): net for net in candidates if isinstance(net, Net)}.values())
    if not nets:
        raise PolicyError("it defines no net", "assign a `curt.Net` to a name", path=source.name)
    return nets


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
        _validate(net)
    except PolicyError as error:
        raise type(error)(error.message, error.hint, path=source.name, line=line) from None
    return NetRule(net.name, f"{source.name}:{line}", f"net {net.name}", net=net)


def _validate(net: Net) -> None:
    _check_places(net)
    for transition in net.transitions:
        if isinstance(transition.tools, str):  # it would be read letter by letter
            raise PolicyError(f"in net `{net.name}`, the tools of `{transition.name}` are no list")
    for function in (net.tool_mapper, net.validate_call, net.on_deferred_result):
        if function is not None and not callable(function):
            raise PolicyError(f"net `{net.name}` needs a function", "write it in a .py file")
    _check_it_comes_to_rest(net)


def _check_places(net: Net) -> None:
    uses = [("its initial marking", [*net.initial_marking])]
    uses += [(f"`{t.name}`", [*t.inputs, *t.outputs, *t.resets]) for t in net.transitions]
    for user, places in uses:
        for place in places:
            if place not in net.places:
                raise PolicyError(
                    f"in net `{net.name}`, {user} names `{place}`, which is not one of its places",
                    did_you_mean(place, net.places),
                )
    for counts in (net.initial_marking, *(t.resets for t in net.transitions)):
        if any(count < 0 for count in counts.values()):
            raise PolicyError(f"net `{net.name}` puts a negative number of tokens in a place")


def _check_it_comes_to_rest(net: Net) -> None:
    """Raise if the net's structural transitions never stop firing.

    `advance` detects that, so it is tried at the start and after the first few calls.
    """
    queue, seen = [net.start], {tuple(net.start.values())}
    can_grow = any(len(t.outputs) > len(t.inputs) or t.resets for t in net.structural)
    if not can_grow:
        return
    for marking in queue:
        for position in {position for positions in net.gated.values() for position in positions}:
            after = net.step(marking, position)
            if len(seen) < _MARKINGS_TRIED and tuple(after.values()) not in seen:
                seen.add(tuple(after.values()))
                queue.append(after)
