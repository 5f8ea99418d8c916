"""Finds the shortest session in which one rule objects and the other policy is milder.

All the nets together have far too many states. So the search starts with that rule's net alone, and
runs what it finds through both real gates. If another net gets in the way, that one joins the
search. Leaving nets out only adds sessions, so the first that holds is a shortest one.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from msgspec import Struct, json, msgpack
from msgspec.structs import replace

from curt.actions.branches import EVERY_BRANCH
from curt.actions.request import Request
from curt.errors import PolicyError
from curt.model.events import STRICTNESS, Call, Decision, Result, Stop
from curt.policy.comparison.examples import (
    SITE,
    Example,
    calls_for,
    command_of,
    rarer_calls,
    settings_for,
    shell,
)
from curt.policy.engine import Attempt
from curt.policy.gate import Assessment, Gate
from curt.policy.nets.engine import NetStates, Step, net_of
from curt.policy.nets.net import NetRule
from curt.policy.policy import Match, Policy
from curt.policy.verdict import Rule

MOST_STATES = 20_000
_DENY = STRICTNESS["deny"]

State = tuple[int, ...]  # of each net in the search


class Reading(Struct):
    """What one policy makes of a call, before any history."""

    match: Match
    objections: dict[Rule, int]  # how strictly the rules that keep no tokens judge it
    steps: dict[Rule, tuple[Step, ...]]  # for the rules that do

    @property
    def level(self) -> int:
        return max(self.objections.values(), default=0)


class Move(Struct, eq=False):
    """A call that the search may make, and each policy's reading of it."""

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
        """The moves with at most one action of each kind."""
        return self._in_each_setting(move for move in self._usual if move.is_plain)

    @cached_property
    def every(self) -> list[Move]:
        """All the moves, compound commands included."""
        named_alike = _distinct(self._usual, _names)
        rarer = self._read(map(_in_every_scope, rarer_calls(move.example for move in named_alike)))
        return self._in_each_setting([*self._usual, *rarer])

    @cached_property
    def _usual(self) -> list[Move]:
        return list(self._read(map(_in_every_scope, calls_for(self._files))))

    def _in_each_setting(self, moves: Iterable[Move]) -> list[Move]:
        """The distinct moves, on each branch and in each agent that a rule tells apart."""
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


def _reading(fresh_gate: Gate, request: Request) -> Reading:
    policy = fresh_gate.policy
    match = policy.match_stop(request) if request.is_stop else policy.match(request)
    objections: dict[Rule, int] = {}
    for objection in fresh_gate.judge("", match).objections:
        if not net_of(objection.rule).keeps_state:
            objections.setdefault(objection.rule, STRICTNESS[objection.decision])
    steps: dict[Rule, tuple[Step, ...]] = {}
    for engine, prepared in zip(policy.engines, match.prepared, strict=False):
        if not prepared:
            continue
        for step in engine.net_steps(prepared):
            if step.rule.net.keeps_state:
                steps[step.rule] = (*steps.get(step.rule, ()), step._replace(note=""))
    return Reading(match, objections, steps)


def _in_every_scope(example: Example) -> Example:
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


class Witness(NamedTuple):
    """A session that shows a difference, with the two verdicts on its last call."""

    calls: list[Example]
    strict: Decision  # from the policy that has the rule
    mild: Decision  # from the other policy


class StuckError(Exception):
    """The search cannot go on. The message says why."""


class _TrackedNet:
    """One rule's net, run by its own engine on calls that succeed. Its states are numbered."""

    def __init__(self, rule: NetRule, policy: Policy) -> None:
        self.rule = rule
        self.policy = policy
        [engine] = filter(None, (file.engine_of(rule) for file in policy.files))
        self._engine = engine
        self._saved = [msgpack.encode(engine.start())]
        self._numbers: dict[Hashable, int] = {frozenset(): 0}
        self._known: dict[tuple[int, tuple[Step, ...]], tuple[int, int]] = {}
        self.budgets = [rule.budget]  # what each state has left, if the rule is a limit

    def steps_of(self, move: Move) -> tuple[Step, ...]:
        return move.readings[self.policy].steps.get(self.rule, ())

    def after(self, number: int, move: Move) -> tuple[int, int]:
        """The next state, and how strictly the net judges the call."""
        steps = self.steps_of(move)
        if not steps:
            return number, 0
        if (number, steps) not in self._known:
            state = msgpack.decode(self._saved[number], type=NetStates)
            request = move.readings[self.policy].match.request
            opinion = self._engine.judge(state, "", (request, list(steps)))
            self._engine.observe(state, Attempt("", opinion, goes_ahead=True))
            self._engine.observe(state, Result(0, "", "ok"))
            level = max(
                (STRICTNESS[objection.decision] for objection in opinion.objections), default=0
            )
            self._known[number, steps] = self._number_of(state), level
        return self._known[number, steps]

    def _number_of(self, state: NetStates) -> int:
        start = self.rule.net.start
        moved = {
            file: marking
            for (_, file), marking in self._engine.explain(state).items()
            if marking != start
        }
        key = frozenset((file, *marking.values()) for file, marking in moved.items())
        if key not in self._numbers:
            self._numbers[key] = len(self._saved)
            self._saved.append(msgpack.encode(state))
            self.budgets.append(moved.get("", start)["budget"] if self.rule.budget else 0)
        return self._numbers[key]


class Search:
    """Looks for calls on which one rule makes its `policy` stricter than the `other`."""

    def __init__(self, rule: Rule, policy: Policy, other: Policy) -> None:
        self._rule = rule
        self._policy = policy
        self._other = other
        self._nets: list[_TrackedNet] = []
        self._track(rule)

    def witness(self, moves: list[Move]) -> Witness | None:
        if self._nets and self._nets[0].rule.budget >= MOST_STATES:
            raise StuckError(f"its limit is past the search's bound of {MOST_STATES:,} states")
        while path := self._shortest(moves):
            found = self._run(path)
            if isinstance(found, Rule) and not isinstance(found, NetRule):  # a guard
                found = self._run(path, varied=True)
            if isinstance(found, Witness):
                return found
            if not self._track(found):
                raise StuckError(
                    f"{found.name} ({found.at}) gets in the way of the calls that were tried"
                )
        return None

    def _track(self, rule: Rule) -> bool:
        """Add a rule's net to the search. False if it has no state, or is there already."""
        is_new = all(net.rule is not rule for net in self._nets)
        if not (is_new and isinstance(rule, NetRule) and net_of(rule).keeps_state):
            return False
        self._nets.append(
            _TrackedNet(rule, self._policy if rule in self._policy.rules else self._other)
        )
        return True

    def _shortest(self, every: list[Move]) -> list[Move] | None:
        """The shortest session by the tracked nets alone, found with A*.

        The estimate is the budget that a limit has left, which must be spent before it objects.
        """
        moves = self._relevant(every)
        if not any(self._reaches_the_rule(move) for move in moves):
            return None
        start: State = (0,) * len(self._nets)
        most_spent = max(len(self._nets[0].steps_of(move)) for move in moves) if self._nets else 1
        lengths = {start: 0}
        came_by: dict[State, tuple[State, Move]] = {}
        order = count(1)
        queue = [(0, 0, 0, start)]
        while queue:
            if len(lengths) > MOST_STATES:
                raise StuckError(f"the search reached its bound of {MOST_STATES:,} states")
            state = heappop(queue)[-1]
            length = lengths[state] + 1
            for move in moves:
                after, level, ours, theirs = self._judged(state, move)
                if level == ours and ours > theirs:
                    return [*_path_to(state, came_by), move]
                if max(ours, theirs) < _DENY and length < lengths.get(after, length + 1):
                    lengths[after], came_by[after] = length, (state, move)
                    left = self._nets[0].budgets[after[0]] // most_spent
                    heappush(queue, (length + left, left, next(order), after))
        return None

    def _reaches_the_rule(self, move: Move) -> bool:
        reading = move.readings[self._policy]
        return self._rule in reading.objections or self._rule in reading.steps

    def _relevant(self, moves: list[Move]) -> list[Move]:
        """One move of each kind that the search can tell apart, least objectionable first."""
        first: dict[Hashable, Move] = {}
        for move in sorted(moves, key=lambda candidate: not self._reaches_the_rule(candidate)):
            ours, theirs = move.readings[self._policy], move.readings[self._other]
            steps = tuple(net.steps_of(move) for net in self._nets)
            if self._rule in ours.objections or any(steps):
                first.setdefault(
                    (steps, ours.objections.get(self._rule), ours.level, theirs.level), move
                )
        return sorted(
            first.values(),
            key=lambda move: sum(reading.level for reading in move.readings.values()),
        )

    def _judged(self, state: State, move: Move) -> tuple[State, int, int, int]:
        """The next state, and the strictness of the rule, its policy and the other policy."""
        level = move.readings[self._policy].objections.get(self._rule, 0)
        levels = {policy: reading.level for policy, reading in move.readings.items()}
        after = []
        for net, number in zip(self._nets, state, strict=True):
            following, objection = net.after(number, move)
            after.append(following)
            levels[net.policy] = max(levels[net.policy], objection)
            if net.rule is self._rule:
                level = objection
        return tuple(after), level, levels[self._policy], levels[self._other]

    def _run(self, path: list[Move], varied: bool = False) -> Witness | Rule:
        """Run a session through both real gates. Returns a witness, or the rule in the way."""
        gates = [Gate.at(SITE, self._policy), Gate.at(SITE, self._other)]
        calls = [move.example for move in path]
        if varied:
            calls = [_varied(call, number) for number, call in enumerate(calls, 1)]
        for number, (move, call) in enumerate(zip(path, calls, strict=True), 1):
            ours, theirs = (_feed(gate, call, move, str(number)) for gate in gates)
            for side in (ours, theirs):
                if side.verdict.action == "deny" and number < len(path):
                    return self._first_objector(side)
        strict, mild = ours.verdict.action, theirs.verdict.action
        rule_decides = any(
            objection.rule is self._rule and objection.decision == strict
            for objection in ours.objections
        )
        if not rule_decides:
            return self._first_objector(ours)
        if STRICTNESS[mild] >= STRICTNESS[strict]:
            return self._first_objector(theirs)
        return Witness(calls, strict, mild)

    def _first_objector(self, assessment: Assessment) -> Rule:
        return assessment.objections[0].rule if assessment.objections else self._rule


def _feed(gate: Gate, example: Example, move: Move, id: str) -> Assessment:
    event = event_of(example, id)
    assessment = gate.feed(
        event, move.readings[gate.policy].match if example is move.example else None
    )
    if isinstance(event, Call):
        gate.result(id, "ok", output=id)
    return assessment


def _varied(example: Example, number: int) -> Example:
    """The call with a number added, so that it is no repeat.

    The loop guard stops a call that is repeated word for word.
    """
    if (command := command_of(example)) is not None:
        return replace(example, input=shell(f"STEP={number} {command}").input)
    return replace(example, input=example.input | {"step": number}) if example.input else example


def _path_to(state: State, came_by: dict[State, tuple[State, Move]]) -> Iterator[Move]:
    backwards = []
    while state in came_by:
        state, move = came_by[state]
        backwards.append(move)
    return reversed(backwards)
