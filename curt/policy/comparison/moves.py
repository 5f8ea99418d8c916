"""The calls that the search may make, each read once by both policies."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from msgspec import Struct, json
from msgspec.structs import replace

from curt.actions.branches import EVERY_BRANCH
from curt.actions.request import Request
from curt.errors import PolicyError
from curt.model.events import STRICTNESS, Call, Stop
from curt.policy.comparison.examples import SITE, Example, calls_for, rarer_calls, settings_for
from curt.policy.gate import Gate
from curt.policy.nets.engine import Step, net_of
from curt.policy.policy import Match, Policy
from curt.policy.verdict import Rule


class Reading(Struct):
    """What one policy makes of a call, before any history."""

    match: Match
    objections: dict[Rule, int]  # how strictly the rules that keep no tokens judge it
    steps: dict[Rule, tuple[Step, ...]]  # for the rules that do

    @property
    def level(self) -> int:
        return max(self.objections.values(), default=0)


class Move(Struct, eq=False):
    example: Example
    request: Request
    readings: dict[Policy, Reading]

    @property
    def is_plain(self) -> bool:
        """Whether it is one command at most, on one file or host at most."""
        kinds = [action.kind for action in self.request.actions]
        return len(kinds) == len(set(kinds))


class Moves:
    """The calls to search with. Of those that both policies judge alike, only one is kept."""

    def __init__(self, policies: Sequence[Policy]) -> None:
        self._gates = {policy: Gate.at(SITE, policy) for policy in policies}
        self._files = [file for policy in policies for file in policy.files]

    @cached_property
    def plain(self) -> list[Move]:
        return self._in_each_setting(move for move in self._usual if move.is_plain)

    @cached_property
    def every(self) -> list[Move]:
        named_alike = _distinct(self._usual, _names)
        rarer = self._read(map(_anywhere, rarer_calls(move.example for move in named_alike)))
        return self._in_each_setting([*self._usual, *rarer])

    @cached_property
    def _usual(self) -> list[Move]:
        return list(self._read(map(_anywhere, calls_for(self._files))))

    def _in_each_setting(self, moves: Iterable[Move]) -> list[Move]:
        settings = settings_for(self._files)
        examples = (
            replace(move.example, branch=branch, subagent=subagent)
            for move in _distinct(moves, lambda candidate: (_effect(candidate), _pushes(candidate)))
            for branch, subagent in settings
            if not (subagent and move.example.tool == "stop")
        )
        return _distinct(self._read(examples), _effect)

    def _read(self, examples: Iterable[Example]) -> Iterator[Move]:
        for example in {json.encode(example): example for example in examples}.values():
            event = event_of(example, "")
            request = (
                Request.to_stop(event, SITE) if isinstance(event, Stop) else Request.of(event, SITE)
            )
            with suppress(PolicyError):  # a Python net may fail on a made-up input
                readings = {policy: _reading(gate, request) for policy, gate in self._gates.items()}
                if not any(reading.match.failure for reading in readings.values()):
                    yield Move(example, request, readings)


def event_of(example: Example, id: str) -> Call | Stop:
    if example.tool == "stop":
        return Stop(0, branch=example.branch)
    return Call(
        0, id, example.tool, example.input, branch=example.branch, subagent=example.subagent
    )


def _reading(unused: Gate, request: Request) -> Reading:
    policy = unused.policy
    match = policy.match_stop(request) if request.is_stop else policy.match(request)
    objections: dict[Rule, int] = {}
    for objection in unused.judge("", match).objections:
        if not net_of(objection.rule).keeps_state:
            objections.setdefault(objection.rule, STRICTNESS[objection.decision])
    steps: dict[Rule, tuple[Step, ...]] = {}
    for engine, prepared in zip(policy.engines, match.prepared, strict=False):
        for step in engine.net_steps(prepared) if prepared else ():
            if step.rule.net.keeps_state:
                steps[step.rule] = (*steps.get(step.rule, ()), step._replace(note=""))
    return Reading(match, objections, steps)


def _anywhere(example: Example) -> Example:
    """The call on every branch and in a subagent, so that no rule's clause exempts it."""
    return replace(example, branch=EVERY_BRANCH, subagent="any")


def _distinct(moves: Iterable[Move], key: Callable[[Move], Hashable]) -> list[Move]:
    first: dict[Hashable, Move] = {}
    for move in moves:
        first.setdefault(key(move), move)
    return list(first.values())


def _names(move: Move) -> Hashable:
    return repr([reading.match.tags for reading in move.readings.values()])


def _effect(move: Move) -> Hashable:
    return tuple(
        (*reading.objections.items(), *reading.steps.values()) for reading in move.readings.values()
    )


def _pushes(move: Move) -> Hashable:
    """The branches that a call acts on. Naming one differs from using the checkout's."""
    return frozenset(move.request.branches)
