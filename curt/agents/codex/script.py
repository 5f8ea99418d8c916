"""Code mode, in which the model writes a script that calls tools: its calls and their results."""

import re
from typing import NamedTuple

from tree_sitter import Node

from curt.agents.codex.calls import (
    Output,
    ParsedCall,
    output_in_object,
    output_with_header,
    parse_call,
    shell_output,
)
from curt.agents.jsonl import parse_or_none
from curt.model.events import Call
from curt.support.codec import object_of
from curt.support.grammars import descendants, parse, source
from curt.support.javascript import COMPUTED, Literals, is_literal

_FIELDS_THAT_MUST_BE_LITERAL = ("cmd", "command", "workdir", "chars")

_SHELL_CALLS = ("Bash", "write_stdin")
_TRUNCATED = re.compile(r"Warning: truncated output .*\n(Total output lines: .*\n)?\s*")
_CUT_OBJECT = re.compile(r'\{"chunk_id":[^{]{0,200}?(?=,"output":)')
# As in `exit=1`, `[exit code: 1]`, `EXIT_CODE 1` and `{"exitCode":1}`.
_EXIT_LABEL = re.compile(
    r"""(?im)\b(?:exit(?:[ _]?(?:code|status))?|rc)["']?[ :=]{1,3}(-?\d{1,10})(?:[,)\]} =-]|\r?$)"""
)
_PROCESS_LABEL = re.compile(r"""(?i)\bsession(?:[ _]?id)?["']?[ :=]{1,3}(\d{1,10})\b""")


class ScriptCalls(NamedTuple):
    """The calls that can be read in a script without running it."""

    calls: list[ParsedCall]  # those whose arguments are literals
    is_opaque: bool  # it may make other calls too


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
    given = [child for child in arguments.named_children if child.type != "comment"]
    value = literals.value(given[0]) if given else {}
    if isinstance(value, dict):
        if not all(is_literal(value.get(field)) for field in _FIELDS_THAT_MUST_BE_LITERAL):
            return None
        value = {field: item for field, item in value.items() if is_literal(item)}
    if value is COMPUTED or not is_literal(value):
        return None
    return parse_call(source(member.child_by_field_name("property")), value)


def outputs_of(calls: list[Call], printed: list[str], code: str, is_opaque: bool) -> list[Output]:
    """An output for each call of a script that completed, as far as what it printed tells.

    A script may print its commands' results in any form, or not at all. `printed` has one text
    for each time that it printed.
    """
    if not calls:
        return []
    everything = "\n".join(printed)
    is_one_each = len(printed) == len(calls) and not is_opaque
    # Unless each call has one text, the last call gets them all.
    texts = printed if is_one_each else [""] * (len(calls) - 1) + [everything]
    outputs = [Output(text) for text in texts]
    shells = [position for position, call in enumerate(calls) if call.tool in _SHELL_CALLS]
    results = _results(printed, code)
    codes = [result.exit_code for result in results if result.exit_code is not None]
    if is_opaque:  # which command printed which code is unknown, so the script stands for all
        if calls[-1].tool == "exec" and codes:
            outputs[-1] = shell_output(everything, next(filter(None, codes), 0))
    elif _is_polled_command([calls[position] for position in shells]) and results:
        last = next((result for result in results if result.exit_code is not None), results[-1])
        outputs[shells[0]] = last._replace(text="".join(result.text for result in results))
    elif is_one_each:
        for position, text in enumerate(texts):
            in_text = _results([text], code if position in shells else "")
            if len(in_text) == 1:
                outputs[position] = in_text[0]
    elif len(results) == len(shells):
        printed_only_results = len(results) == len(printed) or len(printed) == 1
        for position, result in zip(shells, results, strict=True):
            keeps_rest = position == len(calls) - 1 and not printed_only_results
            outputs[position] = result._replace(text=everything) if keeps_rest else result
    return outputs


def _results(printed: list[str], code: str) -> list[Output]:
    whole = [result for text in printed for result in _whole_results(text)]
    return whole or _labelled_results("\n".join(printed), code)


def _is_polled_command(calls: list[Call]) -> bool:
    """Whether these are one command, and polls of a process whose number the script computed."""
    polls = [
        call
        for call in calls
        if call.tool == "write_stdin" and "session_id" not in (call.input or {})
    ]
    return bool(polls) and polls == calls[1:]


def _whole_results(text: str) -> list[Output]:
    """The results in one printed block, if it is a tool's return value or a list of them."""
    if warning := _TRUNCATED.match(text):
        text = text[warning.end() :]
    if result := output_with_header(text):
        return [result]
    value = parse_or_none(text.encode()) if text.startswith(("{", "[")) else None
    if value is None and (start := _CUT_OBJECT.match(text)):
        value = object_of(parse_or_none(start[0].encode() + b"}")) | {"output": text}
    values = value if isinstance(value, list) else [value]
    # `Promise.allSettled` puts each under `value`.
    results = (
        output_in_object(item) or output_in_object(object_of(item).get("value")) for item in values
    )
    return [result for result in results if result]


def _labelled_results(text: str, code: str) -> list[Output]:
    """The results that the script `code` printed with labels, such as `exit=1`.

    A command can print such words too, so they count only if the script reads that field.
    """
    if re.search(r"\.exit_code\b", code) and (codes := _EXIT_LABEL.findall(text)):
        return [shell_output(text, int(number)) for number in codes]
    if re.search(r"\.session_id\b", code):
        return [shell_output(text, None, int(number)) for number in _PROCESS_LABEL.findall(text)]
    return []
