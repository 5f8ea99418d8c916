"""Commands' results in what a code-mode script printed, in whatever form it chose."""

import re

from curt.agents.codex.outputs import Output, from_header, from_object, shell_output
from curt.agents.jsonl import parse_or_none
from curt.model.events import Call
from curt.support.codec import object_of

_SHELL_CALLS = ("Bash", "write_stdin")
_TRUNCATED = re.compile(r"Warning: truncated output .*\n(Total output lines: .*\n)?\s*")
_CUT_OBJECT = re.compile(r'\{"chunk_id":[^{]{0,200}?(?=,"output":)')
# As in `exit=1`, `[exit code: 1]`, `EXIT_CODE 1` and `{"exitCode":1}`.
_EXIT_LABEL = re.compile(
    r"""(?im)\b(?:exit(?:[ _]?(?:code|status))?|rc)["']?[ :=]{1,3}(-?\d{1,10})(?:[,)\]} =-]|\r?$)"""
)
_PROCESS_LABEL = re.compile(r"""(?i)\bsession(?:[ _]?id)?["']?[ :=]{1,3}(\d{1,10})\b""")


def outputs_of(calls: list[Call], printed: list[str], code: str, is_opaque: bool) -> list[Output]:
    """An output for each call of a script that completed, as far as what it printed tells."""
    if not calls:
        return []
    everything = "\n".join(printed)
    is_matched = len(printed) == len(calls) and not is_opaque
    texts = printed if is_matched else [""] * (len(calls) - 1) + [everything]
    outputs = [Output(text) for text in texts]
    shells = [n for n, call in enumerate(calls) if call.tool in _SHELL_CALLS]
    results = _results(printed, code)
    codes = [result.exit_code for result in results if result.exit_code is not None]
    if is_opaque:  # which command printed which code is unknown, so the script stands for all
        if calls[-1].tool == "exec" and codes:
            outputs[-1] = shell_output(everything, next(filter(None, codes), 0))
    elif _polls_its_own_command([calls[n] for n in shells]) and results:
        last = next((each for each in results if each.exit_code is not None), results[-1])
        outputs[shells[0]] = last._replace(text="".join(each.text for each in results))
    elif is_matched:
        for position, text in enumerate(texts):
            if len(own := _results([text], code if position in shells else "")) == 1:
                outputs[position] = own[0]
    elif len(results) == len(shells):
        is_all = len(results) == len(printed) or len(printed) == 1
        for position, result in zip(shells, results, strict=True):
            keeps_rest = position == len(calls) - 1 and not is_all
            outputs[position] = result._replace(text=everything) if keeps_rest else result
    return outputs


def _results(printed: list[str], code: str) -> list[Output]:
    whole = [result for text in printed for result in _whole_results(text)]
    return whole or _labelled_results("\n".join(printed), code)


def _polls_its_own_command(calls: list[Call]) -> bool:
    """Whether these are one command, and polls of a process whose number the script computed."""
    polls = [c for c in calls if c.tool == "write_stdin" and "session_id" not in (c.input or {})]
    return bool(polls) and polls == calls[1:]


def _whole_results(text: str) -> list[Output]:
    """The results in one printed block, if it is a tool's return value or a list of them."""
    if warning := _TRUNCATED.match(text):
        text = text[warning.end() :]
    if result := from_header(text):
        return [result]
    value = parse_or_none(text.encode()) if text.startswith(("{", "[")) else None
    if value is None and (start := _CUT_OBJECT.match(text)):
        value = object_of(parse_or_none(start[0].encode() + b"}")) | {"output": text}
    values = value if isinstance(value, list) else [value]
    # `Promise.allSettled` puts each under `value`.
    results = (from_object(each) or from_object(object_of(each).get("value")) for each in values)
    return [result for result in results if result]


def _labelled_results(text: str, code: str) -> list[Output]:
    """The results that the script `code` put in its own words.

    A command can print such words too, so they count only if the script reads that field.
    """
    if re.search(r"\.exit_code\b", code) and (codes := _EXIT_LABEL.findall(text)):
        return [shell_output(text, int(each)) for each in codes]
    if re.search(r"\.session_id\b", code):
        return [shell_output(text, None, int(each)) for each in _PROCESS_LABEL.findall(text)]
    return []
