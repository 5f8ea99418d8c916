"""What the gate asks of anything that judges calls: nets, guards, protect-curt, a client's rules.

An engine works in three steps, each with a type of its own. `prepare` reads a call with no history
and gives a `Prepared`. `judge` sets that against the engine's `State`, and gives an opinion with a
`Plan`. `observe` carries the plan out, once the gate knows whether the call goes ahead.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar, cast

from msgspec import Struct

from curt.actions.request import Request
from curt.model.events import Message, Result
from curt.policy.verdict import Objection, Rule, Slot

if TYPE_CHECKING:
    from curt.policy.nets.engine import Step

State = TypeVar("State")  # a `Struct`, so that it can be saved, or None
Prepared = TypeVar("Prepared")
Plan = TypeVar("Plan")

Tags = list[list[str]]  # for each action of a call, the names that one policy file gives it

# A tag that only replay's guesses carry: the action's file is one that nothing else named.
SOME_OTHER_FILE = "(another file)"


class Opinion(Struct, Generic[Plan]):
    """One engine's judgement of a call."""

    objections: Sequence[Objection]
    involved: Collection[Slot]  # the rules that the call concerned, whether or not they object
    plan: Plan  # how the engine will update its state if the call goes ahead
    changes_state: bool = False


class Attempt(NamedTuple, Generic[Plan]):
    """A call that has been judged, and whether it goes ahead."""

    call: str
    opinion: Opinion[Plan]
    goes_ahead: bool


class Engine(ABC, Generic[State, Prepared, Plan]):
    """A judge for some rules. It is immutable: each gate holds its own state for it."""

    # Whether it is told of calls that the client threw out before any hook saw them.
    counts_rejected_calls = False

    @abstractmethod
    def start(self) -> State:
        """The state before the first call."""

    @abstractmethod
    def prepare(self, request: Request, tags: Tags) -> Prepared | None:
        """The part of judging that needs no history. None, if the call does not concern it."""

    @abstractmethod
    def judge(self, state: State, call: str, prepared: Prepared) -> Opinion[Plan]:
        """Judge a prepared call against the state, without changing the state."""

    def observe(self, state: State, event: Attempt[Plan] | Result | Message) -> None:
        """Update the state for a call, its result, or a person's prompt."""
        return

    def explain(self, state: State) -> Mapping[Slot, dict[str, int]]:
        """The tokens that its rules hold."""
        return {}

    def needs_history(self, prepared: Prepared) -> Rule | None:
        """A rule that cannot safely judge this call without knowing the earlier ones."""
        return None

    def net_steps(self, prepared: Prepared) -> Sequence["Step"]:
        """The steps that the call would take in its nets."""
        return ()

    def scopes(self) -> Sequence[str]:
        """The folders that it measures paths against, besides the project."""
        return ()

    def erased(self) -> "SomeEngine":
        """This engine with its type parameters hidden, for a list of engines of several kinds.

        The caller must pass it only the states, prepared calls and plans that it made itself.
        """
        return cast(SomeEngine, self)


SomeEngine = Engine[object, object, object]


class StatelessEngine(Engine[None, Opinion[Plan], Plan]):
    """An engine that needs no history, so that `prepare` can give its whole opinion."""

    def start(self) -> None:
        return None

    def judge(self, state: None, call: str, prepared: Opinion[Plan]) -> Opinion[Plan]:
        return prepared
