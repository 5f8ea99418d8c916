"""How often a client would stop to ask, and why."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from curt.model.profiles import SHELL

if TYPE_CHECKING:
    from curt.replayer.replay import ReplayedCall


class PromptCause(Struct):
    """`at` is set if the cause is a rule. `example` is the shortest call that it asks about."""

    cause: str
    at: str | None
    example: str
    now: int = 0
    was: int = 0


class PromptTally(Struct):
    """`was` is None unless the replay is against another policy. The commonest cause is first.

    `unasked` counts the calls that the other policy denies, and that would now simply run.
    """

    now: int
    was: int | None
    unasked: int
    causes: list[PromptCause]


def prompts_in(calls: Sequence["ReplayedCall"], is_compared: bool) -> PromptTally:
    causes: dict[str | None, PromptCause] = {}

    def counted(cause: str | None, at: str | None, call: "ReplayedCall") -> PromptCause:
        example = call.target if call.tool == SHELL else f"{call.tool} {call.target}"
        found = causes.setdefault(cause, PromptCause(cause or "", at, example))
        found.example = min(found.example, example, key=len)
        return found

    compared = calls if is_compared else []
    for call in calls:
        if call.now == "ask":
            counted(call.cause, call.at, call).now += 1
    for call in compared:
        if call.was == "ask":
            counted(call.was_cause, None, call).was += 1
    return PromptTally(
        now=sum(each.now for each in causes.values()),
        was=sum(each.was for each in causes.values()) if is_compared else None,
        unasked=sum(call.was == "deny" and call.now in ("allow", "warn") for call in compared),
        causes=sorted(causes.values(), key=lambda each: (-each.now, -each.was, each.cause)),
    )
