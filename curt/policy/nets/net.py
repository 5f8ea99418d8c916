"""Petri nets: frozen data, and the pure functions that move tokens.

A net that is written in Python can also hold functions, which `call_policy_code` runs.
"""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import redirect_stdout
from functools import cached_property
from itertools import combinations
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct

from curt.actions.request import Request
from curt.errors import PolicyError, UnboundedNetError
from curt.model.events import Outcome
from curt.policy.verdict import Rule
from curt.support.codec import Json

Marking = dict[str, int]

ADVANCE_LIMIT = 20_000


class ToolCall(Struct, frozen=True):
    """A call as a Python net's functions see it. `output` is there once it has succeeded."""

    id: str
    tool: str
    input: Json
    cwd: str = ""
    subagent: str | None = None
    output: str = ""

    @classmethod
    def of(cls, id: str, request: Request) -> "ToolCall":
        return cls(id, request.tool, dict(request.input or {}), request.cwd, request.subagent)


class Transition(Struct, frozen=True, dict=True, rename="camel", forbid_unknown_fields=True):
    """One transition of a net.

    List a place twice to move two tokens. With no `tools`, an `auto` one fires by itself.
    """

    name: str
    inputs: Sequence[str] = ()
    outputs: Sequence[str] = ()
    tools: Sequence[str] = ()
    type: Literal["auto", "manual", "ask", "warn"] = "auto"
    # Fires when the call has succeeded, not when it is allowed.
    deferred: bool = False
    # Reset arcs: places that are set to a number of tokens, whatever they held.
    resets: Mapping[str, int] = {}
    # The outcomes after which it is as if this transition had never fired.
    undone_by: Sequence[Outcome] = ()

    @cached_property
    def takes(self) -> Marking:
        return {place: self.inputs.count(place) for place in self.inputs}

    def is_enabled(self, marking: Marking) -> bool:
        for place, count in self.takes.items():  # noqa: SIM110 (a third of the time of `all`)
            if marking[place] < count:
                return False
        return True

    def fire(self, marking: Marking) -> Marking:
        after = dict(marking)
        for place in self.inputs:
            after[place] -= 1
        after.update(self.resets)
        for place in self.outputs:
            after[place] += 1
        return after

    @cached_property
    def is_idle(self) -> bool:
        """Whether it puts back just what it takes, and so tests a marking without changing it."""
        return not self.resets and sorted(self.inputs) == sorted(self.outputs)


class Net(Struct, frozen=True, dict=True, rename="camel", forbid_unknown_fields=True):
    """A Petri net. It judges the tools that its transitions list, and ignores all others."""

    name: str
    places: Sequence[str]
    initial_marking: Mapping[str, int]
    transitions: Sequence[Transition]
    free_tools: Sequence[str] = ()
    terminal_places: Sequence[str] = ()  # PetriFlow's files have these; they affect nothing
    description: str = ""
    # Functions, for nets written in Python. docs/reference/nets.md gives their signatures.
    tool_mapper: Any = None
    validate_call: Any = None
    on_deferred_result: Any = None

    @cached_property
    def gated(self) -> dict[str, list[int]]:
        """For each tool that this net judges, the positions of its transitions."""
        gated: dict[str, list[int]] = {}
        for position, transition in enumerate(self.transitions):
            for tool in transition.tools:
                if tool not in self.free_tools:
                    gated.setdefault(tool, []).append(position)
        return gated

    @cached_property
    def structural(self) -> list[Transition]:
        """The transitions that fire by themselves, with no call."""
        return [t for t in self.transitions if t.type == "auto" and not t.tools]

    @cached_property
    def initial(self) -> Marking:
        return {place: self.initial_marking.get(place, 0) for place in self.places}

    @cached_property
    def start(self) -> Marking:
        """The marking that the first call meets."""
        return self.advance(self.initial)

    @cached_property
    def keeps_state(self) -> bool:
        """Whether its verdict on a call can depend on earlier calls."""
        moves = any(t.tools and not t.is_idle for t in self.transitions)
        drifts = self.advance(self.start) != self.start
        return moves or drifts or bool(self.validate_call or self.on_deferred_result)

    def only_unlocks(self, tool: str) -> bool:
        """Whether a call of this tool can only unlock others, so that missing it is safe."""
        gating = [self.transitions[position] for position in self.gated[tool]]
        return not self.validate_call and all(t.deferred and not t.inputs for t in gating)

    def pick(self, marking: Marking, tool: str) -> int | None:
        """The position of the first enabled transition for `tool`. None means it is blocked."""
        for position in self.gated[tool]:
            if self.transitions[position].is_enabled(marking):
                return position
        return None

    def step(self, marking: Marking, position: int) -> Marking:
        """Fire one transition, if it is enabled, and then whatever follows by itself."""
        transition = self.transitions[position]
        return self.advance(transition.fire(marking)) if transition.is_enabled(marking) else marking

    def advance(self, marking: Marking) -> Marking:
        """Fire structural transitions until none can, they compete, or a marking comes again."""
        for transition in self.structural:
            if transition.is_enabled(marking):
                return self._fire_structural(marking)
        return marking

    def _fire_structural(self, marking: Marking) -> Marking:
        seen = set()
        while ready := _unopposed([t for t in self.structural if t.is_enabled(marking)], marking):
            seen.add(tuple(marking.values()))
            for transition in ready:
                if transition.is_enabled(marking):
                    marking = transition.fire(marking)
            if tuple(marking.values()) in seen:
                break
            if len(seen) > ADVANCE_LIMIT:
                raise UnboundedNetError(
                    f"net `{self.name}` is unbounded: `{ready[0].name}` never stops firing",
                    "a transition with no tools must use up a token that it does not put back",
                )
        return marking

    def reachable(self) -> Iterator[Marking]:
        """Every marking that some order of firings leads to. Endless if the net is unbounded."""
        seen, queue = {tuple(self.initial.values())}, [self.initial]
        for marking in queue:
            yield marking
            for transition in self.transitions:
                if transition.is_enabled(marking):
                    after = transition.fire(marking)
                    if (key := tuple(after.values())) not in seen:
                        seen.add(key)
                        queue.append(after)


class Opening(NamedTuple):
    """Advice that replaces a rule's usual advice until a certain transition first fires."""

    advice: str
    until: int  # the position of that transition


class NetRule(Rule, frozen=True, eq=False, kw_only=True):
    """A rule that is judged by a net."""

    net: Net
    # What to tell an agent that is stopped, by the label under which the net saw its call.
    advice: Mapping[str, str] = {}
    opening: Opening | None = None
    # What a reason calls the calls that fire a transition, by its position.
    milestones: Mapping[int, str] = {}
    would_count: str = ""  # examples of the calls that unlock it
    # A success counts from when its call began, and only if the call's success proves it.
    # PetriFlow's nets take any success, and count it from when the result came.
    strict: bool = False
    is_scoped: bool = False  # it restricts only on some branches, or only subagents
    budget: int = 0  # for a `limit`: the tokens that its place `budget` starts with


def _unopposed(enabled: list[Transition], marking: Marking) -> list[Transition]:
    """The enabled transitions that do not compete with another for a token."""
    if len(enabled) < 2:
        return enabled
    opposed = set()
    for (i, one), (j, other) in combinations(enumerate(enabled), 2):
        shared = one.takes.keys() & other.takes.keys()
        if any(marking[place] < one.takes[place] + other.takes[place] for place in shared):
            opposed |= {i, j}
    return [transition for i, transition in enumerate(enabled) if i not in opposed]


def as_text(marking: Marking) -> str:
    return " ".join(f"{place}={count}" for place, count in marking.items())


def call_policy_code(at: str, function: Callable[..., Any], *arguments: object) -> Any:
    """Call a function of the Python policy at `at`, with curt's own rights.

    If it fails, that is an error and never a pass.
    """
    path = at.rpartition(":")[0] if at.rpartition(":")[2].isdigit() else at
    try:
        with redirect_stdout(sys.stderr):  # stdout carries the hook's reply
            return function(*arguments)
    except (Exception, SystemExit) as error:
        import traceback  # slow to load

        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == path]
        line = lines[-1] if lines else None
        if isinstance(error, SyntaxError):
            line = error.lineno
        raise PolicyError(f"{type(error).__name__}: {error}", path=path, line=line) from None


def as_stored(at: str, meta: Json) -> Json:
    """A copy of a Python net's metadata, just as the next hook process would find it."""
    copy: Json = call_policy_code(at, lambda: msgspec.json.decode(msgspec.json.encode(meta)))
    return copy
