"""Petri nets: frozen data, and the pure functions that move tokens."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import combinations
from typing import Literal

from msgspec import Struct

from curt.errors import PolicyError, did_you_mean
from curt.events import Outcome

Marking = dict[str, int]

ADVANCE_LIMIT = 20_000


class Transition(Struct, frozen=True, dict=True, rename="camel", forbid_unknown_fields=True):
    """List a place twice to move two tokens. With no `tools`, an `auto` one fires by itself."""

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
        return all(marking[place] >= count for place, count in self.takes.items())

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
        """It puts back just what it takes, so it tests a marking and never changes one."""
        return not self.resets and sorted(self.inputs) == sorted(self.outputs)


class Net(Struct, frozen=True, dict=True, rename="camel", forbid_unknown_fields=True):
    """A net gates the tools that its transitions list, and stands aside for all others."""

    name: str
    places: Sequence[str]
    initial_marking: Mapping[str, int]
    transitions: Sequence[Transition]
    free_tools: Sequence[str] = ()
    terminal_places: Sequence[str] = ()  # PetriFlow's files have these; they affect nothing
    description: str = ""

    @cached_property
    def gated(self) -> dict[str, list[int]]:
        """For each tool that this net has a say in, the positions of its transitions."""
        gated: dict[str, list[int]] = {}
        for position, transition in enumerate(self.transitions):
            for tool in transition.tools:
                if tool not in self.free_tools:
                    gated.setdefault(tool, []).append(position)
        return gated

    @cached_property
    def structural(self) -> list[Transition]:
        return [t for t in self.transitions if t.type == "auto" and not t.tools]

    @cached_property
    def initial(self) -> Marking:
        return {place: self.initial_marking.get(place, 0) for place in self.places}

    @cached_property
    def start(self) -> Marking:
        """The marking that the first call meets."""
        return self.advance(self.initial)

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
        seen = set()
        while ready := _unopposed([t for t in self.structural if t.is_enabled(marking)], marking):
            seen.add(tuple(marking.values()))
            for transition in ready:
                if transition.is_enabled(marking):
                    marking = transition.fire(marking)
            if tuple(marking.values()) in seen:
                break
            if len(seen) > ADVANCE_LIMIT:
                raise PolicyError(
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


def _unopposed(enabled: list[Transition], marking: Marking) -> list[Transition]:
    if len(enabled) < 2:
        return enabled
    opposed = set()
    for (i, one), (j, other) in combinations(enumerate(enabled), 2):
        shared = one.takes.keys() & other.takes.keys()
        if any(marking[place] < one.takes[place] + other.takes[place] for place in shared):
            opposed |= {i, j}
    return [transition for i, transition in enumerate(enabled) if i not in opposed]


def validate(net: Net) -> None:
    """Refuse a hand-written net that names a place it lacks, or that can never come to rest."""
    uses = [("its initial marking", [*net.initial_marking])]
    uses += [(f"`{t.name}`", [*t.inputs, *t.outputs, *t.resets]) for t in net.transitions]
    for user, places in uses:
        for place in places:
            if place not in net.places:
                raise PolicyError(
                    f"in net `{net.name}`, {user} names `{place}`, which is not one of its places",
                    did_you_mean(place, net.places),
                )
    for counts in (net.initial_marking, *(t.resets for t in net.transitions)):
        if any(count < 0 for count in counts.values()):
            raise PolicyError(f"net `{net.name}` puts a negative number of tokens in a place")
    for transition in net.transitions:
        if isinstance(transition.tools, str):  # it would be read letter by letter
            raise PolicyError(f"in net `{net.name}`, the tools of `{transition.name}` are no list")
    net.advance(net.initial)
