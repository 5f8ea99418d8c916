"""Calls and outputs from every version of Codex, in the form that its hooks use today."""

import posixpath
import re
import shlex
from typing import Any, NamedTuple

from curt.agents.content import content_text, counts_of
from curt.agents.payload import input_of
from curt.model.events import Outcome, Result
from curt.support.codec import Json, integer_of, object_of, parse_json, text_of

_SHELL_TOOLS = ("exec_command", "shell", "shell_command", "local_shell", "container.exec")
_SHELLS = ("bash", "sh", "zsh", "dash")

_REFUSAL = re.compile(
    r"(Script error:\s*)?((Command|Tool call) blocked by PreToolUse hook"
    r"|(exec command|patch) rejected|exec_command failed for .{0,2000}?Rejected\()",
    re.DOTALL,
)
_FAILURE = re.compile(
    r"Script error:|apply_patch verification failed|\w+ failed( for|:)|unsupported call"
    r"|failed to parse function arguments|execution error"
)
_HEADER = re.compile(
    r"((Chunk ID|Wall time|Exit code|Process|Original token count|Total output lines)\b.*\n)+"
    r"Output:\n?"
)


class ParsedCall(NamedTuple):
    tool: str
    input: Json | None
    workdir: str = ""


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
            return ParsedCall("apply_patch", {"command": words[1]}, workdir)
        is_script = len(words) == 3 and posixpath.basename(words[0]) in _SHELLS
        command = words[2] if is_script and words[1] in ("-c", "-lc") else shlex.join(words)
    return ParsedCall("Bash", {"command": command} if command else input_of(arguments), workdir)


def decode_if_json(text: object) -> Any:
    """The value in a string of JSON, else the string."""
    try:
        return parse_json(text.encode()) if isinstance(text, str) and text[:1] == "{" else text
    except ValueError:
        return text


class Output(NamedTuple):
    """A tool's output. `outcome` is None if the text does not tell; `process` is still running."""

    text: str
    outcome: Outcome | None = None
    exit_code: int | None = None
    process: int | None = None


def read_output(output: Any) -> Output:
    text = content_text(output)
    fields = object_of(decode_if_json(text))
    if "output" in fields:
        code = integer_of((object_of(fields.get("metadata")) | fields).get("exit_code"))
        return _shell_output(text_of(fields["output"]), code, integer_of(fields.get("session_id")))
    if header := _HEADER.match(text):
        text = text[header.end() :]
        exited = re.search(r"(?:Exit code:|exited with code) (-?\d{1,10})", header[0])
        running = re.search(r"running with session ID (\d{1,10})", header[0])
        if exited or running:
            return _shell_output(text, exited and int(exited[1]), running and int(running[1]))
        if inner := _HEADER.match(text):  # a patch that went through the shell has two headers
            return read_output(text) if "Exit code" in inner[0] else Output(text)
    if _REFUSAL.match(text):
        return Output(text, "refused")
    return Output(text, "failed" if _FAILURE.match(text) else None)


def _shell_output(text: str, code: int | None, process: int | None) -> Output:
    if code is None:
        return Output(text, "unknown", process=process)
    return Output(text, "failed" if code else "ok", code)


_STATUSES: dict[str, Outcome] = {"completed": "ok", "failed": "failed", "declined": "refused"}


def item_result(item: Json, ts: int) -> Result:
    """The result in one of a rollout's `item_completed` lines."""
    reply = object_of(item.get("result"))
    printed = item.get("aggregated_output", item.get("stdout"))
    texts = map(content_text, (printed, reply.get("content"), item.get("error")))
    result = Result(
        ts=ts,
        call=text_of(item.get("id")),
        outcome=_STATUSES.get(text_of(item.get("status")) or "completed", "unknown"),
        output="\n".join(filter(None, texts)),
        exit_code=integer_of(item.get("exit_code")) or None,
    )
    if result.outcome == "ok" and (result.exit_code or reply.get("isError")):
        result.outcome = "failed"
    if took := object_of(item.get("duration")):
        seconds, nanos = counts_of(took, "secs", "nanos")
        result.duration_ms = integer_of(seconds * 1000 + nanos // 1_000_000)
    return result


def item_call(item: Json) -> ParsedCall | None:
    """The call that an item reports, or None if the item is no call."""
    match item.get("type"):
        case "CommandExecution":
            from urllib.parse import unquote  # slow to load, and the hook needs this module

            folder = unquote(text_of(item.get("cwd")).removeprefix("file://"))
            folder = folder[1:] if folder[2:3] == ":" else folder  # /C:/dev
            return parse_call("shell", {"command": item.get("command"), "workdir": folder})
        case "FileChange":
            return ParsedCall("apply_patch", {"command": _as_patch(object_of(item.get("changes")))})
        case "McpToolCall":
            tool = f"mcp__{text_of(item.get('server'))}__{text_of(item.get('tool'))}"
            return ParsedCall(tool, input_of(item.get("arguments")))
        case "WebSearch":
            return ParsedCall("web_search", {"query": item.get("query")})
    return None


def _as_patch(changes: Json) -> str:
    """A patch rebuilt from an item's changes, for one whose text a script computed."""
    lines = ["*** Begin Patch"]
    for path, value in changes.items():
        change = object_of(value)
        kind = text_of(change.get("type"))
        lines.append(f"*** {kind.capitalize()} File: {path}")
        if change.get("move_path"):
            lines.append(f"*** Move to: {change['move_path']}")
        if kind == "add":
            lines += [f"+{line}" for line in text_of(change.get("content")).splitlines()]
        lines += text_of(change.get("unified_diff")).splitlines()
    return "\n".join([*lines, "*** End Patch\n"])
