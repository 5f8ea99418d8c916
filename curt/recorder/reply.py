"""What the hook process leaves behind."""

from typing import NamedTuple

from curt.agents.replies import CALL_EVENT, denial
from curt.errors import describe
from curt.support.codec import object_of, parse_json, to_json


class Reply(NamedTuple):
    """The status is never 2, which an agent takes for an order."""

    stdout: str = ""
    stderr: str = ""
    status: int = 0


def failure(error: Exception, denies: bool, event: str = CALL_EVENT) -> Reply:
    """Fail closed where curt enforces a policy, and stay out of the agent's way elsewhere."""
    message = f"curt record: {describe(error)}\n"
    if denies:
        return Reply(to_json(denial(failure_reason(error), event)), message)
    return Reply(stderr=message, status=1)


def with_warning(reply: Reply, warning: str) -> Reply:
    """Tell the user, and decide nothing. Agents show `systemMessage`, but not stderr."""
    message = f"curt record: {warning}"
    fields = object_of(parse_json(reply.stdout.encode() or b"{}")) | {"systemMessage": message}
    return Reply(to_json(fields), f"{reply.stderr}{message}\n", reply.status)


def failure_reason(error: Exception) -> str:
    return f"curt could not judge this call, so it is denied. {describe(error)}"
