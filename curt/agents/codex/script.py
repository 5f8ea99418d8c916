"""The tool calls in one of code mode's scripts."""

from typing import NamedTuple

from tree_sitter import Node

from curt.agents.codex.calls import ParsedCall, parse_call
from curt.support.grammars import descendants, parse, source
from curt.support.javascript import COMPUTED, Literals, is_literal

_FIELDS_THAT_MUST_BE_LITERAL = ("cmd", "command", "workdir", "chars")


class ScriptCalls(NamedTuple):
    """A script's literal calls. It `is_opaque` if it may make others too."""

    calls: list[ParsedCall]
    is_opaque: bool


def read_script(code: str) -> ScriptCalls:
    root = parse("typescript", code)
    literals = Literals(root)
    calls = []
    is_opaque = root.has_error
    for node in descendants(root):
        if node.type == "identifier" and source(node) in ("tools", "globalThis", "eval"):
            if call := _literal_call(node, literals):
                calls.append(call)
            else:
                is_opaque = True
    return ScriptCalls(calls, is_opaque)


def _literal_call(name: Node, literals: Literals) -> ParsedCall | None:
    """The call, if `name` is the `tools` of `tools.NAME(LITERAL)`."""
    member = name.parent
    call = member.parent if member and member.type == "member_expression" else None
    arguments = call.child_by_field_name("arguments") if call else None
    if source(name) != "tools" or not member or not call or not arguments:
        return None
    if call.child_by_field_name("function") != member or arguments.type != "arguments":
        return None
    given = [each for each in arguments.named_children if each.type != "comment"]
    value = literals.value(given[0]) if given else {}
    if isinstance(value, dict):
        if not all(is_literal(value.get(field)) for field in _FIELDS_THAT_MUST_BE_LITERAL):
            return None
        value = {field: item for field, item in value.items() if is_literal(item)}
    if value is COMPUTED or not is_literal(value):
        return None
    return parse_call(source(member.child_by_field_name("property")), value)
