"""The replies that several agents take from a hook."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from curt.agents.payload import Answer, Payload
from curt.agents.shared.payloads import CALL_EVENT
from curt.support.codec import Json, object_of, parse_json

if TYPE_CHECKING:
    from curt.support.process import Finished


def reply_to(
    payload: Payload | None, answer: Answer, about_call: Callable[[Answer, str], Json]
) -> Json:
    """`about_call` words the answer to a call, given the event's name. There the agents differ."""
    if payload is None or payload.kind == "call":
        reply = about_call(answer, payload.event if payload else CALL_EVENT)
    elif answer.decision == "deny":  # the agent goes back to work, or keeps its old settings
        reply = {"decision": "block", "reason": answer.reason}
    else:
        reply = {}
    return reply | notice(answer.notice) if answer.notice else reply


def specific_output(event: str = CALL_EVENT, /, **fields: object) -> Json:
    """A reply with the fields that are set. With none, the user's own permissions decide."""
    given = {name: value for name, value in fields.items() if value is not None}
    return {"hookSpecificOutput": {"hookEventName": event, **given}} if given else {}


def denial(reason: str, event: str = CALL_EVENT) -> Json:
    return specific_output(event, permissionDecision="deny", permissionDecisionReason=reason)


def notice(text: str) -> Json:
    """A reply that only the person sees."""
    return {"systemMessage": text}


def reply_in(stdout: str) -> Json:
    """What another hook printed. Plain text says nothing, and broken JSON is a ValueError."""
    if not stdout.lstrip().startswith("{"):
        return {}
    try:
        return object_of(parse_json(stdout.encode()))
    except ValueError:
        raise ValueError("its answer is not valid JSON") from None


def crash_of(finished: "Finished") -> str | None:
    """How another hook ended, with its last words, if that was not well."""
    status, last_line = finished.status, finished.stderr.strip().rpartition("\n")[2][:200]
    ending = f"exit status {status}" if status > 0 else f"killed by signal {-status}"
    return ": ".join(filter(None, [ending, last_line])) if status else None
