"""What Cursor reports after a call, as a result."""

import re
from contextlib import suppress

from curt.agents.content import content_text
from curt.agents.payload import Payload
from curt.model.events import Call, Result
from curt.support import limits
from curt.support.codec import integer_of, object_of, parse_json, text_of

_EXIT_CODE = re.compile(r"(?i)(?:command (?:failed|exited) with )?exit code:? (-?\d{1,10})\b")
_COMMAND_OUTPUTS = ("output", "stdout", "stderr")


def decoded(value: object) -> object:
    """The object in a JSON text, which is how Cursor sends outputs and some inputs."""
    if isinstance(value, str) and value.startswith("{"):
        with suppress(ValueError):
            if not limits.is_too_deep(fields := parse_json(value.encode())):
                return fields
    return value


def result_of(payload: Payload, call: Call, was_refused: bool) -> Result:
    result = Result(call.ts, call.id, "ok", input=call.input)
    result.duration_ms = integer_of(payload.fields.get("duration"))
    if payload.event == "postToolUseFailure":
        _add_failure(result, payload, was_refused)
    elif call.tool == "Shell":
        _add_command_output(result, payload.fields.get("tool_output"))
    else:
        _add_output(result, payload.fields.get("tool_output"))
    return result


def _add_failure(result: Result, payload: Payload, was_refused: bool) -> None:
    """A call that curt denied stays refused, unless an exit code shows that it ran."""
    result.outcome, result.output = "failed", payload.text("error_message")
    if code := _EXIT_CODE.match(result.output):
        result.exit_code = int(code[1])
    elif was_refused or payload.text("failure_type") == "permission_denied":
        result.outcome = "refused"
    if payload.fields.get("is_interrupt"):
        result.detail["interrupted"] = True


def _add_command_output(result: Result, output: object) -> None:
    """With no exit code the outcome is unknown: a command that fails may be reported here too."""
    fields = object_of(decoded(output))
    code = integer_of(fields.get("exitCode"))
    if code is None:
        result.outcome, result.output = "unknown", content_text(output)
        return
    result.outcome, result.exit_code = "failed" if code else "ok", code or None
    result.output = "\n".join(filter(None, (text_of(fields.get(n)) for n in _COMMAND_OUTPUTS)))


def _add_output(result: Result, output: object) -> None:
    fields = object_of(decoded(output))
    result.output = content_text(fields.get("content", output))
    if fields.get("isError") is True or fields.get("success") is False:
        result.outcome = "failed"
