"""What the hook has to say, and what its process then leaves behind."""

from typing import NamedTuple

from msgspec.structs import replace

from curt.agents.payload import Answer, Payload
from curt.agents.registry import hooks_of
from curt.errors import describe
from curt.model.profiles import PROFILES
from curt.support.codec import to_json


class Reply(NamedTuple):
    """The output of the hook's process. The status is never 2, which agents take for an order."""

    stdout: str = ""
    stderr: str = ""
    status: int = 0


class Response(NamedTuple):
    """A reply whose answer is not yet in any agent's format."""

    answer: Answer = Answer()
    stderr: str = ""
    status: int = 0

    def with_warning(self, warning: str) -> "Response":
        """Tell the person too. Agents show a notice, but not stderr."""
        message = f"curt record: {warning}"
        notice = "\n".join(filter(None, [self.answer.notice, message]))
        answer = replace(self.answer, notice=notice)
        return Response(answer, f"{self.stderr}{message}\n", self.status)

    def for_agent(self, agent: str, payload: Payload | None) -> Reply:
        answer, profile = self.answer, PROFILES[agent]
        if answer.decision == "ask" and payload and not payload.can_ask:
            answer = replace(answer, decision="deny")
        fields = hooks_of(agent).reply(answer, payload)
        status = profile.failure_status if self.status else 0
        return Reply(to_json(fields) if fields else profile.empty_reply, self.stderr, status)


def failure(error: Exception, denies: bool) -> Response:
    """Fail closed where curt enforces a policy, and stay out of the agent's way elsewhere."""
    message = f"curt record: {describe(error)}\n"
    if denies:
        return Response(Answer("deny", failure_reason(error)), message)
    return Response(stderr=message, status=1)


def failure_reason(error: Exception) -> str:
    return f"curt could not judge this call, so it is denied. {describe(error)}"
