"""What the text of a tool's output says about how the call ended."""

import re
from typing import Any, NamedTuple

from curt.agents.codex.calls import decode_if_json
from curt.agents.content import content_text
from curt.model.events import Outcome
from curt.support.codec import integer_of, object_of, text_of

# Codex's own words stand at the start of an output. Anything later may be a command's.
_REFUSAL = re.compile(
    r"""(Command|Tool\ call)\ blocked\ by\ PreToolUse\ hook
    | (exec\ command\ |patch\ )rejected | rejected\ by\ (user|configuration)
    | `.{0,2000}?`\ rejected: | approval\ policy\ is\ .{0,200}?;\ reject\ command
    | user\ (rejected|cancelled)\ MCP\ tool\ call | This\ action\ was\ rejected
    # A process that could not be started is "rejected" too, though nobody said no.
    | \w+\ failed(\ for|:).*?Rejected\((?![\\"]*Failed\ to\ create)
    """,
    re.DOTALL | re.VERBOSE,
)
_FAILURE = re.compile(
    r"apply_patch verification failed|\w+ failed( for|:)|unsupported (custom tool )?call"
    r"|failed (to parse function arguments|in sandbox)|execution error|err(or)?: "
    r"|command timed out|tool call error"
)
_CODE_IN_FAILURE = re.compile(
    r"(?:exec error, exit code|ExecToolCallOutput \{ exit_code): (-?\d{1,10})"
)
_INTERRUPTED = re.compile(r"(Wall time: .*\n)?aborted( by user.*)?\s*\Z")
_SCRIPT_ERROR = re.compile(r"Script error:\s*")
_HEADER = re.compile(
    r"(?:Command: (?s:.*?)\n(?=Chunk ID|Wall time))?"  # the command may span lines
    r"(?P<facts>(?:(?:Chunk ID|Wall time|Exit code|Process|Original token count"
    r"|Total output lines)\b.*\n){1,8})Output:\r?\n?"
)


class Output(NamedTuple):
    """A tool's output. `outcome` is None if the text does not tell; `process` is still running."""

    text: str
    outcome: Outcome | None = None
    exit_code: int | None = None
    process: int | None = None


def read_output(output: Any) -> Output:
    text = content_text(output)
    if thrown := _SCRIPT_ERROR.match(text):
        error = _read(text[thrown.end() :])
        return Output(text, "refused" if error.outcome == "refused" else "failed", error.exit_code)
    return _read(text)


def _read(text: str) -> Output:
    value = decode_if_json(text)
    if shell := from_object(value) or from_header(text):
        return shell
    if header := _HEADER.match(text):
        text = text[header.end() :]
        if shell := from_header(text):  # a patch that went through the shell has two headers
            return shell
    if is_refusal(text):
        return Output(text, "refused")
    if _FAILURE.match(text) or object_of(value).get("isError"):
        code = _CODE_IN_FAILURE.search(text)
        return Output(text, "failed", int(code[1]) if code else None)
    return Output(text, "unknown" if _INTERRUPTED.match(text) else None)


def is_refusal(text: str) -> bool:
    return bool(_REFUSAL.match(text)) and not _CODE_IN_FAILURE.search(text)


def from_object(value: object) -> Output | None:
    """A command's result in the form of an object."""
    fields = object_of(value)
    if "output" not in fields:
        return None
    code = integer_of((object_of(fields.get("metadata")) | fields).get("exit_code"))
    return shell_output(text_of(fields["output"]), code, integer_of(fields.get("session_id")))


def from_header(text: str) -> Output | None:
    """A command's result in the form of header lines and then its output."""
    if not (header := _HEADER.match(text)):
        return None
    rest = text[header.end() :]
    if exited := re.search(r"(?:Exit code:|exited with code) (-?\d{1,10})", header["facts"]):
        return shell_output(rest, int(exited[1]))
    if running := re.search(r"running with session ID (\d{1,10})", header["facts"]):
        return shell_output(rest, None, int(running[1]))
    return None


def shell_output(text: str, code: int | None, process: int | None = None) -> Output:
    if code is None:
        return Output(text, "unknown", process=process)
    return Output(text, "failed" if code else "ok", code)
