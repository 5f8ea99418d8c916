"""What the gate asks of anything that judges calls: nets, guards and protect-curt."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from msgspec import Struct

from curt.actions.request import Request
from curt.model.events import Message, Result
from curt.policy.verdict import Objection, Rule, Slot

Tags = list[list[str]]  # for each action of a call, the names that one policy file gives it

# A tag that only replay's guesses carry: the action's file is one that nothing else named.
SOME_OTHER_FILE = "(another file)"


class Opinion(Struct):
    """What one engine makes of a call. `plan` is the engine's own note of what it would do."""

    objections: Sequence[Objection]
    involved: Collection[Slot]
    plan: Any = None
    changes_state: bool = False


class Attempt(NamedTuple):
    """A call that has been judged, and that goes ahead or does not."""

    call: str
    opinion: Opinion
    goes_ahead: bool


class Engine(Protocol):
    """A judge for some rules. It is immutable: each gate holds its own state for it."""

    # Whether it is told of calls that the client threw out before any hook saw them.
    counts_rejected_calls: bool = False

    def prepare(self, request: Request, tags: Tags) -> Any:
        """The part of judging that needs no history. Nothing, if the call is no concern of it."""

    def judge(self, state: Any, call: str, prepared: Any) -> Opinion:
        """Its opinion of a call. This changes nothing."""

    def start(self) -> Struct | None:
        """The state before the first call, if it keeps any."""
        return None

    def observe(self, state: Any, event: Attempt | Result | Message) -> None:
        """Update the state for a call, its result, or a person's prompt."""
        return

    def explain(self, state: Any) -> Mapping[Slot, dict[str, int]]:
        """The tokens that its rules hold."""
        return {}

    def needs_history(self, prepared: Any) -> Rule | None:
        """A rule that cannot safely judge this call without knowing the earlier ones."""
        return None
