"""Calls and their results, in one form whether a hook or a chat file tells of them."""

import os
import re

from curt.agents.payload import input_of, mcp_tool
from curt.model.events import Call, Result
from curt.model.profiles import folder_of
from curt.model.profiles.gemini import LINE_RANGE, PROFILE
from curt.support.codec import Json, list_of, object_of, text_of

SHELL, EDIT = "run_shell_command", "replace"

_TIMED_ID = r"\d{13}[_-]\w+$"
_MCP_TITLE = r"(\S+) \((.+) MCP Server\)"
_SHORTENED = "Output too large. Showing first "
_OPENING = r"<untrusted_context[^>\n]*>\n"
_CLOSING = "\n</untrusted_context>"
_REWRITTEN = "\n\n[System] Tool input parameters"
_IN_BACKGROUND = r"Command (?:moved to|is running in) background\W+PID: (\d{1,10})"
_SOME_LINES = r"\s*IMPORTANT: The file .*\nStatus: Showing lines (\d{1,9})-(\d{1,9}) of (\d{1,9}) "
# The lines that may follow a command's output, from the last to the first.
_FOOTER = ("Process Group PGID", "Background PIDs", "Signal", "Exit Code")
_NONE = "(none)"


def call_of(ts: int, id: str, tool: str, arguments: object, project: str) -> Call:
    fields = input_of(arguments)
    if fields and (path := text_of(fields.get("file_path"))):
        fields = fields | {"file_path": without_mention(path, project)}
    return Call(ts, id, tool, fields, folder_of(tool, fields, project))


def without_mention(path: str, project: str) -> str:
    """The client takes `@src/a.py` for `src/a.py`, unless there is a folder named `@src`."""
    if not path.startswith("@"):
        return path
    is_literal = os.path.lexists(os.path.join(project, path.partition("/")[0]))
    return path if is_literal else path[1:].lstrip("/") or path


def id_of(call: Json, message: Json) -> str:
    """A call's id in a chat file. One that the model chose may recur, so it gets its message's."""
    id = text_of(call.get("id"))
    return id if re.search(_TIMED_ID, id) else f"{id}-{text_of(message.get('id'))[:8]}"


def tool_of(call: Json) -> str:
    """A call's tool in a chat file, where only the title says where an MCP server's name ends."""
    title = re.fullmatch(_MCP_TITLE, text_of(call.get("displayName")))
    return mcp_tool(title[2], title[1]) if title else text_of(call.get("name")) or "unknown"


def text_in(parts: object) -> str:
    """Text, a part or a list of parts, as text. Media is only named, and thoughts are left out."""
    if isinstance(parts, list):
        return "".join(map(text_in, parts))
    part = object_of(parts)
    if media := object_of(part.get("inlineData") or part.get("fileData")):
        return f"[{text_of(media.get('mimeType'))}]"
    return "" if part.get("thought") else text_of(part.get("text") or parts)


def result_of(ts: int, call: Call, output: str, error: str | None, display: object) -> Result:
    """`output` is what the model was sent, and `display` what the person was shown."""
    result = Result(ts, call.id, "ok", _unwrapped(output), subagent=call.subagent)
    if call.tool == SHELL and result.output:
        _read_command(result, _screen_text(display))
    elif lines := re.match(_SOME_LINES, result.output):
        first, last, total = map(int, lines.groups())
        result.detail = dict(zip(LINE_RANGE, (first, last - first + 1, total), strict=True))
    elif call.tool == "write_file" and not object_of(display).get("isNewFile"):
        result.before = text_of(object_of(display).get("originalContent")) or None
    if error is not None:
        result.outcome = "failed"
        result.output = result.output if call.tool == SHELL and result.output else error
    return result


def _unwrapped(output: str) -> str:
    """An output without the tags and remarks that the client put around it."""
    if output.startswith(_SHORTENED):
        output = output.partition("\n")[2]
    if opening := re.match(_OPENING, output):
        return output[opening.end() :].rsplit(_CLOSING, 1)[0]
    return output.rsplit(_REWRITTEN, 1)[0]


def _read_command(result: Result, shown: str) -> None:
    """Take a command's outcome from its text, since the client calls every exit a success."""
    if moved := re.match(_IN_BACKGROUND, result.output):
        result.detail[PROFILE.background_detail] = int(moved[1])
    output, footer = _split_footer(result.output)
    code = footer.get("Exit Code", "0")
    line = f"Exit Code: {code}"
    if "Exit Code" in footer and shown.endswith(line) and not output.rstrip().endswith(line):
        output, code = f"{output}\n{line}", "0"  # the command printed that itself
    if not footer and not output.startswith("Output: "):
        result.outcome = "unknown"  # it is still running, was stopped, or a model summed it up
        return
    result.output = _bare_output(output)
    if re.fullmatch(r"-?[1-9]\d{0,9}", code):
        result.outcome, result.exit_code = "failed", int(code)
    elif footer.get("Signal", _NONE) not in (_NONE, "0"):
        result.outcome, result.detail["signal"] = "failed", footer["Signal"]


def _split_footer(text: str) -> tuple[str, dict[str, str]]:
    footer = {}
    for name in _FOOTER:
        rest, _, last = text.rpartition("\n")
        if last.startswith(f"{name}: "):
            text, footer[name] = rest, last.removeprefix(f"{name}: ")
    return text, footer


def _bare_output(text: str) -> str:
    if text.startswith("Command: "):  # older versions repeat it, and always have an `Error` line
        text = text.split("\nOutput: ", 1)[-1].removesuffix(f"\nError: {_NONE}")
    text = text.removeprefix("Output: ")
    return "" if text == "(empty)" else text


def _screen_text(display: object) -> str:
    """A command's output as it was shown: text, or the rows of a terminal's cells."""
    return (text_of(display) or "\n".join(map(text_in, list_of(display)))).rstrip()
