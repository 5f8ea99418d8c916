"""What a user's own PreToolUse hook said of a call."""

from typing import Literal

from msgspec import Struct

from curt.support.codec import Json


class HookAnswer(Struct, frozen=True):
    """What a user's own PreToolUse hook said of a call, as the client would understand it."""

    decision: Literal["allow", "ask", "deny"] | None = None  # None leaves it to the client's rules
    reason: str = ""
    input: Json | None = None  # in place of the call's
    failure: str | None = None  # what went wrong with the hook
    unseen: str | None = None  # why it was not given what the client would have given it

    @property
    def uncertainty(self) -> str | None:
        return f"the hook failed: {self.failure}" if self.failure else self.unseen
