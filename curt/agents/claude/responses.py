"""A tool's response or error as a result: its text, and a few small details."""

import re
from typing import Any

from curt.agents.content import content_text
from curt.model.events import Result
from curt.support.codec import Json, integer_of, list_of, object_of, text_of, to_json

# Fields that repeat the input, or hold a whole file as it was before an edit.
_ECHOES = frozenset(
    {"filePath", "oldString", "newString", "replaceAll", "edits", "structuredPatch", "gitDiff"}
    | {"originalFile", "originalFileContents", "original_file", "updated_file"}
    | {"oldTodos", "newTodos"}
)
_TEXT_FIELDS = ("stdout", "stderr", "content", "result")
_DETAIL_CHARS = 1000
_EXIT_CODE = re.compile(
    r"(?:Error: )?(?:Exit code:?|Command (?:failed|exited) with (?:exit|non-zero status) code)"
    r" (-?\d{1,10})(?!\d)"
)
# How a subagent's transcript, which has no structured responses, tells of a background command.
_IN_BACKGROUND = re.compile(
    r"Command (?:running in|was manually|did not complete).{0,100}?background.{0,30}?ID: (\w+)"
)


def add_response(result: Result, response: Any, tool_input: Json | None) -> None:
    """Fill in a successful result from the tool's response."""
    if not isinstance(response, dict):
        result.output = content_text(response)
        if "command" in (tool_input or {}) and (moved := _IN_BACKGROUND.match(result.output)):
            result.outcome = "unknown"
            result.detail["backgroundTaskId"] = moved[1]
        return
    if response.get("type") == "update" and isinstance(response.get("originalFile"), str):
        # Only a Write needs this. An edit's input has the text that it replaced.
        result.before = response["originalFile"]
    tool_input = tool_input or {}
    inputs = [value for value in tool_input.values() if isinstance(value, str | list | dict)]
    fields = {
        name: value
        for name, value in (response | object_of(response.get("file"))).items()
        if name not in _ECHOES
        and name not in ("file", "base64")
        and (name in ("stdout", "stderr") or value not in inputs)
    }
    texts = [content_text(fields.pop(name, None)) for name in _TEXT_FIELDS]
    texts += map(text_of, list_of(fields.pop("filenames", None)))
    if fields.get("isImage"):
        texts = ["[image]"]
    for name, value in fields.items():
        if len(shown := to_json(value)) > _DETAIL_CHARS:
            texts.append(f"{name}: {shown}")  # as output, it is subject to the size limit
        elif value or integer_of(value) == 0:
            result.detail[name] = value
    result.output = "\n".join(filter(None, texts))
    if any(fields.get(name) for name in ("backgroundTaskId", "timedOutAfterMs", "interrupted")):
        result.outcome = "unknown"  # it is still running, or was stopped with no exit status
    elif fields.get("returnCodeInterpretation"):
        result.exit_code = 1  # the client takes exit 1 from grep or diff for success


def add_error(result: Result, error: str) -> None:
    """Fill in a failed result from the error that the model was shown."""
    result.outcome = "failed"
    result.output = error
    if code := _EXIT_CODE.match(error):
        result.exit_code = int(code[1])


def server_result(block: Json, ts: int) -> Result:
    """The result of a tool that the model's provider ran, such as the advisor or a search."""
    content = block.get("content")
    fields = object_of(content)
    result = Result(ts, text_of(block.get("tool_use_id")), "ok")
    result.exit_code = integer_of(fields.get("return_code"))
    if block.get("is_error") or "error_code" in fields or result.exit_code:
        result.outcome = "failed"
    result.output = "\n".join(map(_readable, content if isinstance(content, list) else [content]))
    return result


def _readable(part: object) -> str:
    if not isinstance(part, dict):
        return content_text(part)
    plain = {name: value for name, value in part.items() if not name.startswith("encrypted_")}
    return text_of(part.get("text")) or content_text(plain)
