"""The engine for rules that are Petri nets."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from msgspec import Struct

from curt.actions.request import Request
from curt.actions.summaries import view_of
from curt.errors import did_you_mean
from curt.model.events import Decision, Message, PolicySource, Result
from curt.model.profiles import TOOLS
from curt.policy.engine import Attempt, Engine, Opinion, SomeEngine, Tags
from curt.policy.file import PolicyFile, PolicyFinding
from curt.policy.nets.net import (
    Marking,
    Net,
    NetRule,
    ToolCall,
    Transition,
    as_stored,
    call_policy_code,
)
from curt.policy.nets.state import Firing, NetState, fold, is_still_running
from curt.policy.verdict import Objection, Rule, Slot
from curt.support.codec import Json

# By the type of the transition that was picked, or `blocked` if none was enabled.
_RESPONSES: dict[str, tuple[Decision, str]] = {
    "blocked": ("deny", "{label} is not allowed by net {net} in its present state."),
    "manual": ("deny", "{label} needs approval in net {net}, and nobody can give it."),
    "ask": ("ask", "{label} needs a human's approval in net {net}."),
    "warn": ("warn", "{label} is flagged by net {net}."),
}


class Step(NamedTuple):
    """One action of a call, as one net sees it."""

    rule: NetRule
    label: str  # the name by which the net's transitions know the action
    file: str = ""  # picks a marking, where the rule keeps one for each file
    position: int = 0  # of the action in its call
    needs: Set[int] = frozenset()  # the actions that must succeed for this one to run
    unproven: str = ""  # why the call's success would not prove this action's
    note: str = ""  # to add to the reason, if the net objects


class NetFile(PolicyFile):
    """A policy file whose rules are nets. `others` are the engines of any rules that are not."""

    def __init__(
        self, source: PolicySource, rules: Sequence[Rule], others: Sequence[SomeEngine] = ()
    ) -> None:
        self.net_rules = [rule for rule in rules if isinstance(rule, NetRule)]
        self.net_engine = NetEngine(self)
        super().__init__(source, rules, [self.net_engine.erased(), *others])

    @abstractmethod
    def steps(self, request: Request, tags: Tags) -> list[Step]:
        """The steps that a call with these tags takes in this file's nets."""

    @abstractmethod
    def vocabulary(self) -> Iterator[tuple[str, list[Step]]]:
        """Each name that the rules use, with the steps of a call that has it. A name may recur."""

    def names_in_rules(self) -> list[str]:
        return [name for name, _ in self.vocabulary()]

    def tools_named(self) -> list[str]:
        return [tool for rule in self.net_rules for tool in rule.net.gated]

    def engine_of(self, rule: Rule) -> "NetEngine | None":
        return self.net_engine if rule in self.net_rules else None

    def misspelt_tools(self, *more: tuple[str, str]) -> Iterator[PolicyFinding]:
        """Findings for names that are probably misspelt tools, in nets that list tools.

        `more` are other names to check, each as a `file:line` and a tool.
        """
        plain = (rule for rule in self.net_rules if not rule.net.tool_mapper)
        known = {*TOOLS, *self.mapped_names()}
        for at, tool in [*((rule.at, tool) for rule in plain for tool in rule.net.gated), *more]:
            # These files may name any agent's tools, so only a near miss is suspect.
            hint = tool not in known and did_you_mean(tool, [*sorted(known), "human-approval"])
            if hint:
                message = f"`{tool}` is neither mapped nor a known tool"
                yield PolicyFinding("typo", at, message, hint)

    def steps_by_tool(self) -> dict[str, list[Step]]:
        """The steps that each tool's name leads to, in nets that list tools by name."""
        steps: dict[str, list[Step]] = {}
        for rule in self.net_rules:
            for tool in rule.net.gated:
                steps.setdefault(tool, []).append(Step(rule, tool))
        return steps


class Plan(Struct):
    """What one call would do to one marking."""

    marking: Marking
    firings: list[Firing] = []
    meta: Json | None = None


_Key = tuple[int, str]  # a slot as it is saved: the rule's position in its file, and the file


class NetStates(Struct):
    """The saved state of all the nets of one file."""

    nets: dict[_Key, NetState] = {}
    open: dict[str, list[_Key]] = {}  # the markings that wait for each call's outcome


Steps = tuple[Request, list[Step]]
Plans = tuple[Request, dict[Slot, Plan]]


class NetEngine(Engine[NetStates, Steps, Plans]):
    """Runs the nets of one policy file."""

    def __init__(self, file: NetFile) -> None:
        self._file = file
        self._positions = {rule: position for position, rule in enumerate(file.net_rules)}

    def start(self) -> NetStates:
        return NetStates()

    def prepare(self, request: Request, tags: Tags) -> Steps | None:
        steps = self._file.steps(request, tags)
        return (request, steps) if steps else None

    def judge(self, state: NetStates, call: str, prepared: Steps) -> Opinion[Plans]:
        request, steps = prepared
        plans: dict[Slot, Plan] = {}
        objections: list[Objection] = []
        for step in steps:
            net = step.rule.net
            current = state.nets.get((self._positions[step.rule], step.file)) or NetState.of(net)
            plan = plans.setdefault((step.rule, step.file), Plan(current.marking))
            position = net.pick(_marking_for(step, plan, current), step.label)
            if position is None:
                objections.append(_objection("blocked", step, plan, current))
                continue
            transition = net.transitions[position]
            if net.validate_call:
                refusal = _ask_validator(
                    step.rule, ToolCall.of(call, request), transition, plan, current
                )
                if refusal:
                    objections.append(_objection("blocked", step, plan, current, refusal))
            if transition.type in _RESPONSES:
                objections.append(_objection(transition.type, step, plan, current))
            if step.rule.strict:
                plan.firings += _skipped_firings(step, position)
            if not transition.is_idle or net.structural or net.on_deferred_result:
                is_in_doubt = transition.deferred and step.unproven
                view = view_of(request, step.position) if is_in_doubt else None
                plan.firings.append(Firing(position, step.position, step.unproven, view))
                if not transition.deferred:
                    plan.marking = net.step(plan.marking, position)
        fires = any(plan.firings for plan in plans.values())
        return Opinion(objections, involved=plans, plan=(request, plans), changes_state=fires)

    def observe(self, state: NetStates, event: Attempt[Plans] | Result | Message) -> None:
        if isinstance(event, Result) and is_still_running(event):
            for key in state.open.get(event.call, ()):
                state.nets[key].keep_waiting(self._file.net_rules[key[0]], event.call)
        elif isinstance(event, Result):
            for key in state.open.pop(event.call, ()):
                state.nets[key].finish(self._file.net_rules[key[0]], event)
        elif isinstance(event, Attempt) and event.goes_ahead:
            request, plans = event.opinion.plan
            for (rule, file), plan in plans.items():
                if plan.firings or plan.meta is not None:
                    self._carry_out(state, (self._positions[rule], file), plan, event.call, request)

    def explain(self, state: NetStates) -> Mapping[Slot, Marking]:
        rules = self._file.net_rules
        return {(rules[at], file): current.marking for (at, file), current in state.nets.items()}

    def needs_history(self, prepared: Steps) -> Rule | None:
        for step in self.net_steps(prepared):
            if step.rule.net.keeps_state and not step.rule.net.only_unlocks(step.label):
                return step.rule
        return None

    def net_steps(self, prepared: Steps) -> list[Step]:
        return prepared[1]

    def _carry_out(
        self, state: NetStates, key: _Key, plan: Plan, call: str, request: Request
    ) -> None:
        rule = self._file.net_rules[key[0]]
        current = state.nets.setdefault(key, NetState.of(rule.net))
        if plan.meta is not None:
            current.meta = plan.meta
        if plan.firings and current.begin(rule, call, plan.firings):
            state.open.setdefault(call, []).append(key)
            if rule.net.on_deferred_result:
                current.calls[call] = ToolCall.of(call, request.stored or request)


def net_of(rule: Rule) -> Net:
    """The rule's net. For a guard, which has none, an empty one."""
    return rule.net if isinstance(rule, NetRule) else Net(rule.name, [], {}, [])


def _skipped_firings(step: Step, picked: int) -> list[Firing]:
    """The firings of the transitions that an action passed over as not enabled.

    They go in the journal too: an action that passed with no token still takes one, if an open
    call's outcome later brings it.
    """
    net = step.rule.net
    skipped = (at for at in net.gated[step.label] if at < picked)
    return [Firing(at, step.position) for at in skipped if not net.transitions[at].is_idle]


def _marking_for(step: Step, plan: Plan, state: NetState) -> Marking:
    """The marking that a step meets.

    In `pytest && git push`, the push can count on a success that has not happened yet.
    """
    if not step.needs:
        return plan.marking
    net = step.rule.net
    deferred = [fired for fired in plan.firings if net.transitions[fired.transition].deferred]
    if not any(firing.action in step.needs for firing in deferred):
        return plan.marking
    counted = (
        fired for fired in plan.firings if fired not in deferred or fired.action in step.needs
    )
    return fold(net, state.marking, counted)


def _ask_validator(
    rule: NetRule, call: ToolCall, transition: Transition, plan: Plan, state: NetState
) -> str:
    """Call a Python net's `validate_call`. Returns its reason to refuse, or "".

    What it writes to its metadata is kept only if the call goes ahead.
    """
    meta = as_stored(rule.at, state.meta)
    refusal = call_policy_code(rule.at, rule.net.validate_call, call, transition, meta)
    plan.meta = as_stored(rule.at, meta)
    return "" if refusal is None else str(refusal) or "Its validator refused the call."


def _objection(kind: str, step: Step, plan: Plan, state: NetState, reason: str = "") -> Objection:
    rule, net = step.rule, step.rule.net
    decision, default = _RESPONSES[kind]
    reason = reason or _advice(step, plan, state) or default.format(label=step.label, net=net.name)
    reason += f" {step.note}" if step.note else ""
    if setback := _setback(step, plan) or state.setback:
        reason += f" The last attempt does not count, because {setback}."
    places = tuple(p for at in net.gated[step.label] for p in net.transitions[at].inputs)
    latest = state.latest_calls(net)
    return Objection(
        decision,
        rule,
        reason,
        step.position,
        step.file,
        places,
        is_last_resort=kind == "manual",
        rests_on=tuple((what, latest[at]) for at, what in rule.milestones.items() if at in latest),
        would_count=rule.would_count,
    )


def _advice(step: Step, plan: Plan, state: NetState) -> str | None:
    """What the rule tells an agent that it stops at this step."""
    if opening := step.rule.opening:
        in_this_call = any(firing.transition == opening.until for firing in plan.firings)
        if not in_this_call and opening.until not in state.latest_calls(step.rule.net):
            return opening.advice
    return step.rule.advice.get(step.label)


def _setback(step: Step, plan: Plan) -> str:
    """Why an earlier command of this same call does not unlock the step."""
    for firing in plan.firings:
        unlocks = step.rule.strict and step.rule.net.transitions[firing.transition].deferred
        if unlocks and firing.action < step.position and firing.action not in step.needs:
            return "this call would go on even if it failed (join the two with `&&`)"
    return ""
