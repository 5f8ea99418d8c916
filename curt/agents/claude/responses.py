"""A tool's response or error as a result: its text, and a few small details."""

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


def add_response(result: Result, response: Any, tool_input: Json | None) -> None:
    """Fill in a successful result from the tool's response."""
    if not isinstance(response, dict):
        result.output = content_text(response)
        return
    if response.get("type") == "update" and isinstance(response.get("originalFile"), str):
        result.before = response["originalFile"]  # of a Write: an edit's input has what it replaced
    tool_input = tool_input or {}
    sent = [value for value in tool_input.values() if isinstance(value, str | list | dict)]
    fields = {
        name: value
        for name, value in (response | object_of(response.get("file"))).items()
        if name not in _ECHOES
        and name not in ("file", "base64")
        and (name in ("stdout", "stderr") or value not in sent)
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
    was_moved = "backgroundTaskId" in fields and not tool_input.get("run_in_background")
    if was_moved or "timedOutAfterMs" in fields:
        result.outcome = "unknown"  # it was moved to the background, and is still running
    elif fields.get("returnCodeInterpretation"):
        result.exit_code = 1  # the client takes exit 1 from grep or diff for success


def add_error(result: Result, error: str) -> None:
    """Fill in a failed result from the error that the model was shown."""
    result.outcome = "failed"
    result.output = error
    code = error.partition("\n")[0].removeprefix("Exit code ")
    if error.startswith("Exit code ") and code.isdecimal() and len(code) < 11:
        result.exit_code = int(code)
