"""Calls and their outputs from every version of Codex, in the form that its hooks use today."""

import posixpath
import re
import shlex
from typing import Any, NamedTuple

from curt.agents.content import content_text
from curt.agents.payload import input_of
from curt.model.events import Outcome
from curt.support.codec import Json, integer_of, object_of, parse_json, text_of

_SHELL_TOOLS = ("exec_command", "shell", "shell_command", "local_shell", "container.exec")
ESCALATIONS = ("require_escalated", "with_additional_permissions")
_SHELLS = ("bash", "sh", "zsh", "dash")
_WINDOWS_POWERSHELL = re.compile(r"(?i)(.*\\)?(powershell(\.exe)?|pwsh\.exe)( -No\w+)* -Command")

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


class ParsedCall(NamedTuple):
    tool: str
    input: Json | None
    workdir: str = ""
    escalated: bool = False  # it asks to run outside the sandbox, or in a wider one
    justification: str | None = None


def parse_call(name: str, arguments: Any) -> ParsedCall:
    """A call in today's form. Every shell tool becomes `Bash`, with its command as one string."""
    fields = object_of(arguments)
    workdir = text_of(fields.get("workdir") or fields.get("working_directory"))
    if name == "apply_patch":
        patch = text_of(arguments) or fields.get("input", fields.get("command"))
        return ParsedCall(name, {"command": patch} if patch else input_of(arguments), workdir)
    command = fields.get("cmd", fields.get("command"))
    if name not in _SHELL_TOOLS:
        return ParsedCall(name, input_of(arguments))
    if isinstance(command, list):
        words = [str(word) for word in command]
        if len(words) == 2 and words[0] == "apply_patch":
            return ParsedCall("apply_patch", {"command": words[1]}, workdir, *_escalation(fields))
        is_shell = len(words) == 3 and posixpath.basename(words[0]) in _SHELLS
        is_line = is_shell and words[1] in ("-c", "-lc")
        is_line |= _WINDOWS_POWERSHELL.fullmatch(" ".join(words[:-1])) is not None
        command = words[-1] if is_line else shlex.join(words)
    tool_input = {"command": command} if command else input_of(arguments)
    return ParsedCall("Bash", tool_input, workdir, *_escalation(fields))


def _escalation(fields: Json) -> tuple[bool, str | None]:
    """Whether a command asks for more than the sandbox allows, and why."""
    asks = fields.get("sandbox_permissions") in ESCALATIONS
    if asks or fields.get("with_escalated_permissions") is True:
        return True, text_of(fields.get("justification")) or None
    return False, None


def modes_of(turn_context: Json) -> tuple[str | None, str | None]:
    """A turn's sandbox and its approval policy."""
    sandbox = object_of(turn_context.get("sandbox_policy"))
    approvals = turn_context.get("approval_policy")
    # A policy with settings of its own is an object with one key, which is its name.
    policy = text_of(approvals) or next(iter(object_of(approvals)), None)
    return text_of(sandbox.get("type") or sandbox.get("mode")) or None, policy


def decode_if_json(text: object) -> Any:
    """The JSON object in a string. Any other value is returned as it is."""
    if not isinstance(text, str) or not text.startswith("{"):
        return text
    try:
        return parse_json(text.encode())
    except ValueError:
        return text


class Output(NamedTuple):
    """A tool's output, and what it says about how the call ended."""

    text: str
    outcome: Outcome | None = None  # None if the text does not tell
    exit_code: int | None = None
    process: int | None = None  # Codex's number for a command that is still running


def read_output(output: Any) -> Output:
    text = content_text(output)
    if thrown := _SCRIPT_ERROR.match(text):
        error = _read_text(text[thrown.end() :])
        return Output(text, "refused" if error.outcome == "refused" else "failed", error.exit_code)
    return _read_text(text)


def _read_text(text: str) -> Output:
    value = decode_if_json(text)
    if shell := output_in_object(value) or output_with_header(text):
        return shell
    if header := _HEADER.match(text):
        text = text[header.end() :]
        if shell := output_with_header(text):  # a patch that went through the shell has two headers
            return shell
    if is_refusal(text):
        return Output(text, "refused")
    if _FAILURE.match(text) or object_of(value).get("isError"):
        code = _CODE_IN_FAILURE.search(text)
        return Output(text, "failed", int(code[1]) if code else None)
    return Output(text, "unknown" if _INTERRUPTED.match(text) else None)


def is_refusal(text: str) -> bool:
    return bool(_REFUSAL.match(text)) and not _CODE_IN_FAILURE.search(text)


def output_in_object(value: object) -> Output | None:
    """A command's result in the form of an object."""
    fields = object_of(value)
    if "output" not in fields:
        return None
    code = integer_of((object_of(fields.get("metadata")) | fields).get("exit_code"))
    return shell_output(text_of(fields["output"]), code, integer_of(fields.get("session_id")))


def output_with_header(text: str) -> Output | None:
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
