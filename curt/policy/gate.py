"""The one gate behind the hook, replay and Python. It touches no clock, disk or environment."""

import os
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from curt.actions.request import Request
from curt.errors import CurtError
from curt.model.events import CERTAINTY, Decision, Outcome, Result
from curt.model.site import Site
from curt.policy.guards.loops import LoopGuard, LoopState
from curt.policy.nets.net import Marking, ToolCall, Transition
from curt.policy.nets.state import Firing, NetState, fold
from curt.policy.policy import Policy, Reading, Rule, Step
from curt.support.codec import Json

Slot = tuple[int, str]  # a rule's position, and the key of one of its markings
PAST_A_LIMIT = "curt-limit"  # in place of a rule


class Verdict(Struct, frozen=True):
    """`rule` is the net's name and `at` its `file:line`. `input` is set if it was rewritten."""

    action: Decision = "allow"
    rule: str | None = None
    reason: str | None = None
    input: Json | None = None
    at: str | None = None


_ALLOWED = Verdict()


class _Stance(NamedTuple):
    weight: int
    action: Decision
    default_advice: str


# By the type of the transition that was picked, or `blocked` if none was enabled.
_STANCES = {
    "blocked": _Stance(4, "deny", "{label} is not allowed by net {net} in its present state."),
    "manual": _Stance(3, "deny", "{label} needs approval in net {net}, and nobody can give it."),
    "ask": _Stance(2, "ask", "{label} needs a human's approval in net {net}."),
    "warn": _Stance(1, "warn", "{label} is flagged by net {net}."),
}


class Objection(NamedTuple):
    stance: _Stance
    step: Step
    advice: str = ""  # a validator's own words

    @property
    def slot(self) -> Slot:
        return self.step.rule, self.step.key


class Plan(Struct):
    """What one call would do to one marking."""

    marking: Marking
    firings: list[Firing] = []
    meta: Json | None = None


class Assessment(Struct):
    """A judgement that has changed nothing yet. The weightiest objection comes first."""

    call: str
    reading: Reading
    verdict: Verdict
    objections: list[Objection]
    plans: dict[Slot, Plan]


class GateState(Struct):
    nets: dict[Slot, NetState] = {}
    open: dict[str, list[Slot]] = {}  # the markings that wait for each call's outcome
    loops: dict[int, LoopState] = {}


class Gate:
    """Judges the calls of one session in order. Only `call`, `result`, `prompt` and `markings`
    are public.
    """

    def __init__(
        self,
        policy: Policy,
        project: str | os.PathLike[str] = "",
        home: str | os.PathLike[str] = "",
    ) -> None:
        self.policy = policy
        self.site = policy.placed_at(Site.of(os.fspath(project), os.fspath(home)))
        self.state = GateState()
        self._loop_guards = {
            at: rule.guard
            for at, rule in enumerate(policy.rules)
            if isinstance(rule.guard, LoopGuard)
        }

    def call(
        self,
        id: str,
        tool: str,
        input: Mapping[str, Any] | None = None,
        cwd: str | os.PathLike[str] | None = None,
        subagent: str | None = None,
    ) -> Verdict:
        """Judge a call. Unless it is denied, it counts as started."""
        request = Request(tool, dict(input or {}), self.site, os.fspath(cwd or ""), subagent)
        assessment = self.assess(id, self.policy.read(request))
        self.apply(assessment)
        return assessment.verdict

    def result(self, id: str, outcome: Outcome, output: str = "") -> None:
        """Report how a call ended. Results of denied, unknown or settled calls do nothing."""
        if not outcome or outcome not in CERTAINTY:
            raise CurtError(f"an outcome is ok, failed, refused or unknown, not {outcome!r}")
        if id in self.state.open or self._loop_guards:
            self.hear(Result(0, id, outcome, output))

    def prompt(self) -> None:
        """Report that a human spoke, which the loop guard takes for a fresh start."""
        self.state.loops.clear()

    def markings(self) -> list[tuple[str, Marking]]:
        """Each net's tokens, in policy order. A `per file` rule adds places like `gate[path]`."""
        markings = [(rule.name, dict(rule.net.start)) for rule in self.policy.rules]
        for (position, key), state in self.state.nets.items():
            suffix = f"[{key}]" if key else ""
            markings[position][1].update({p + suffix: n for p, n in state.marking.items()})
        return markings

    def marking(self, slot: Slot) -> Marking:
        state = self.state.nets.get(slot)
        return state.marking if state else self.policy.rules[slot[0]].net.start

    def assess(self, call: str, reading: Reading) -> Assessment:
        if reading.failure:
            reason = f"This call cannot be judged, so it is denied: {reading.failure}."
            return Assessment(call, reading, Verdict("deny", PAST_A_LIMIT, reason), [], {})
        if not (reading.steps or self._loop_guards or reading.rewritten):
            return Assessment(call, reading, _ALLOWED, [], {})
        plans: dict[Slot, Plan] = {}
        objections = []
        for step in (
            [*reading.steps, *self._loop_steps(reading)] if self._loop_guards else reading.steps
        ):
            slot, net = (step.rule, step.key), self.policy.rules[step.rule].net
            plan = plans.get(slot) or plans.setdefault(slot, Plan(self.marking(slot)))
            position = net.pick(self._marking_for(step, plan), step.label)
            if position is None:
                objections.append(Objection(_STANCES["blocked"], step))
                continue
            transition = net.transitions[position]
            if net.validate_call and (
                refusal := self._validate(call, reading, step, plan, transition)
            ):
                objections.append(Objection(_STANCES["blocked"], step, refusal))
            if transition.type in _STANCES:
                objections.append(Objection(_STANCES[transition.type], step))
            if transition.is_idle and not (net.structural or net.on_deferred_result):
                continue
            plan.firings.append(Firing(position, step.action, step.unproven))
            if not transition.deferred:
                plan.marking = net.step(plan.marking, position)
        objections.sort(key=lambda objection: (-objection.stance.weight, objection.step.rule))
        verdict = self._verdict(objections[0], plans) if objections else _ALLOWED
        if reading.rewritten is not None and verdict.action != "deny":
            verdict = replace(verdict, input=reading.rewritten)
        return Assessment(call, reading, verdict, objections, plans)

    def apply(self, assessment: Assessment, verdict: Decision | None = None) -> None:
        """Act on the assessment's verdict, or on the one that was recorded for it."""
        if (verdict or assessment.verdict.action) != "deny":
            self.commit(assessment)
            return
        for guard, state in self._loops():
            guard.decline(state, assessment.reading.request)

    def count_rejected(self, call: str, request: Request) -> None:
        """The client threw the call out, so it is not judged. But it may be part of a loop."""
        for guard, state in self._loops():
            guard.begin(state, call, request)

    def _loops(self) -> list[tuple[LoopGuard, LoopState]]:
        if not self._loop_guards:
            return []
        states = self.state.loops
        return [
            (guard, states.setdefault(at, LoopState())) for at, guard in self._loop_guards.items()
        ]

    def _loop_steps(self, reading: Reading) -> Iterator[Step]:
        for at, guard in self._loop_guards.items():
            if at in self.state.loops and (
                alarm := guard.judge(self.state.loops[at], reading.request)
            ):
                yield Step(at, alarm.level, advice=alarm.why)

    def commit(self, assessment: Assessment) -> None:
        """Move the tokens of a call that goes ahead, whatever the verdict on it was."""
        call = assessment.call
        for guard, history in self._loops():
            guard.begin(history, call, assessment.reading.request)
        for slot, plan in assessment.plans.items():
            if not plan.firings and plan.meta is None:
                continue
            rule = self.policy.rules[slot[0]]
            state = self.state.nets.get(slot) or self.state.nets.setdefault(
                slot, NetState.of(rule.net)
            )
            state.meta = state.meta if plan.meta is None else plan.meta
            if plan.firings and state.begin(rule, call, plan.firings):
                self.state.open.setdefault(call, []).append(slot)
                if rule.net.on_deferred_result:
                    state.calls[call] = ToolCall.of(call, assessment.reading.request)

    def hear(self, result: Result, instead: Outcome | None = None) -> None:
        """Take in a call's result, or suppose that it had another outcome."""
        unproven = f"it exited with {result.exit_code}" if result.exit_code else ""
        for guard, state in self._loops():
            guard.finish(state, result.call, instead or result.outcome, result.output)
        for slot in self.state.open.pop(result.call, ()):
            rule, outcome = self.policy.rules[slot[0]], instead or result.outcome
            self.state.nets[slot].finish(rule, result.call, outcome, unproven, result.output)

    def _validate(
        self, call: str, reading: Reading, step: Step, plan: Plan, transition: Transition
    ) -> str:
        """Ask a Python net. What it notes in its metadata is kept only if the call goes ahead."""
        from curt.policy.nets.scripted import as_stored, consult

        rule, state = self.policy.rules[step.rule], self.state.nets.get((step.rule, step.key))
        meta, seen = as_stored(rule.at, state.meta if state else {}), reading.raw or reading.request
        refusal = consult(
            rule.at, rule.net.validate_call, ToolCall.of(call, seen), transition, meta
        )
        plan.meta = as_stored(rule.at, meta)
        return "" if refusal is None else str(refusal) or "Its validator refused the call."

    def _marking_for(self, step: Step, plan: Plan) -> Marking:
        """In `pytest && git push`, the push can count on a success that has not happened yet."""
        net = self.policy.rules[step.rule].net
        if not step.needs:
            return plan.marking
        deferred = [f for f in plan.firings if net.transitions[f.transition].deferred]
        if not any(firing.action in step.needs for firing in deferred):
            return plan.marking
        counted = (f for f in plan.firings if f not in deferred or f.action in step.needs)
        return fold(net, self.marking((step.rule, step.key)), counted)

    def _verdict(self, objection: Objection, plans: dict[Slot, Plan]) -> Verdict:
        stance, step, own_words = objection
        rule = self.policy.rules[step.rule]
        default = stance.default_advice.format(label=step.label, net=rule.name)
        setback = self._setback(rule, objection, plans[objection.slot])
        sentences = [
            own_words or step.advice or rule.advice.get(step.label, default),
            f"The last attempt does not count, because {setback}." if setback else "",
            rule.saying,
        ]
        reason = f"{rule.at}: {' '.join(filter(None, sentences))}"
        return Verdict(stance.action, rule.name, reason, at=rule.at)

    def _setback(self, rule: Rule, objection: Objection, plan: Plan) -> str:
        if rule.strict and any(
            rule.net.transitions[firing.transition].deferred
            and firing.action < objection.step.action
            and firing.action not in objection.step.needs
            for firing in plan.firings
        ):
            return "this call would go on even if it failed (join the two with `&&`)"
        state = self.state.nets.get(objection.slot)
        return state.setback if state else ""
