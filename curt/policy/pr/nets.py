"""The net behind each kind of rule, the actions that feed it, and the clauses that narrow it."""

from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from msgspec.structs import replace

from curt.actions.branches import EVERY_BRANCH
from curt.actions.globs import expand_braces
from curt.actions.request import Request
from curt.model.events import Outcome
from curt.policy.engine import Tags
from curt.policy.file import Cause, Guess, Uncertainty
from curt.policy.nets.engine import Step
from curt.policy.nets.net import Net, Opening, Transition
from curt.policy.pr.syntax import Limit, Require, Restrict, RuleStatement, Selector

Describe = Callable[[Selector], str]

TARGET = "target"  # the label of the actions that a rule can stop
FIRST = "first"  # the label of the A in `require A before B`
# The label of the main agent's actions under `in subagent`: they count, but are never stopped.
UNRESTRICTED = "unrestricted"
_IF_REFUSED: tuple[Outcome] = ("refused",)

# A tag that only replay's guesses carry: the unknown branch is one that a rule names.
_ON_THE_BRANCH = "(on the branch)"


class Trigger(NamedTuple):
    """An action that fits `selector` and not `unless` reaches the net as `label`."""

    label: str
    selector: Selector
    unless: Selector = Selector()


class Blueprint(NamedTuple):
    """A statement's net and triggers. An action that fits several sets them off in order."""

    net: Net
    triggers: list[Trigger]
    advice: str
    opening: Opening | None = None


def blueprint(rule: RuleStatement, describe: Describe) -> Blueprint:
    if isinstance(rule, Restrict):
        return _restrict(rule, describe)
    if isinstance(rule, Require):
        return _require(rule, describe)
    assert isinstance(rule, Limit)
    return _limit(rule, describe)


def _net(
    rule: RuleStatement, name: list[object], marking: dict[str, int], transitions: list[Transition]
) -> Net:
    """The net of a statement, with what its clauses add."""
    if rule.branches:
        name += ["on", ",".join(rule.branches)]
    if rule.in_subagent:
        name += ["in-subagent"]
        transitions = [*_with_main_agent_transitions(rule, transitions)]
    if rule.otherwise:
        name += ["else", rule.otherwise]
        transitions.append(_fallback(rule, rule.otherwise))
    return Net("-".join(str(part) for part in name if part), [*marking], marking, transitions)


def _with_main_agent_transitions(
    rule: RuleStatement, transitions: list[Transition]
) -> Iterator[Transition]:
    """The transitions of an `in subagent` rule, with those for the main agent added.

    The main agent takes a token if there is one, and always passes.
    """
    for transition in transitions:
        if TARGET in transition.tools and not transition.is_idle:
            yield replace(transition, tools=[TARGET, UNRESTRICTED])
            yield Transition(f"{rule.target} (main agent)", tools=[UNRESTRICTED])
        else:
            yield transition


def _fallback(rule: RuleStatement, response: Literal["ask", "warn"]) -> Transition:
    """A last transition for the target, which asks or warns where the net would deny."""
    return Transition(f"{rule.target} ({response})", tools=[TARGET], type=response)


def _describe_target(rule: RuleStatement, describe: Describe) -> str:
    text = describe(rule.target)
    text += f" on branch {' or '.join(rule.branches)}" if rule.branches else ""
    return text + (" in a subagent" if rule.in_subagent else "")


def _name_part(keyword: str, selector: Selector) -> list[object]:
    """The words that a clause adds to a net's name, if the rule has that clause."""
    return [keyword, selector] if selector else []


_RESPONSES = {
    "block": ("block", "is not allowed"),
    "ask": ("approve-before", "needs a human's approval"),
    "warn": ("warn", "deserves a second look"),
}


def _restrict(rule: Restrict, describe: Describe) -> Blueprint:
    """The net of a `block`, a `warn` or an approval.

    The target passes while `open` has its token, which only an `after` rule starts with.
    """
    transitions = [Transition(f"{rule.target}", ["open"], ["open"], [TARGET])]
    triggers = [Trigger(TARGET, rule.target, rule.unless)]
    prefix, objection = _RESPONSES[rule.response]
    advice = f"{_describe_target(rule, describe)} {objection}"
    if rule.response != "block":
        transitions.append(_fallback(rule, rule.response))
    if rule.after:
        transitions.append(
            Transition(f"{rule.after}", tools=["after"], resets={"open": 0}, undone_by=_IF_REFUSED)
        )
        triggers.append(Trigger("after", rule.after))
        advice += f" after {describe(rule.after)}"
    if rule.unless and str(rule.target) == "*":
        advice = f"Whatever this rule does not list {objection}"
    elif rule.unless:
        advice += f", except for {describe(rule.unless)}"
    name = [
        prefix,
        rule.target,
        *_name_part("except", rule.unless),
        *_name_part("after", rule.after),
    ]
    net = _net(rule, name, {"open": int(bool(rule.after))}, transitions)
    return Blueprint(net, triggers, advice)


def _require(rule: Require, describe: Describe) -> Blueprint:
    """The net of a `require`.

    A success opens `gate`. Unless the rule says `once` or `since`, each use closes it again.
    """
    lasts = rule.once or bool(rule.since)
    transitions = [
        Transition(f"{rule.first} succeeds", tools=[FIRST], resets={"gate": 1}, deferred=True),
        Transition(
            f"{rule.target}",
            ["gate"],
            ["gate"] if lasts else [],
            [TARGET],
            undone_by=("refused", "failed"),
        ),
    ]
    triggers = [Trigger(TARGET, rule.target, unless=rule.first), Trigger(FIRST, rule.first)]
    advice = f"{_describe_target(rule, describe)} needs a successful {describe(rule.first)}"
    advice += " of the same file" if rule.per_file else ""
    opening = None
    if rule.since:
        if not rule.starts_open:
            later = f"{advice} first, and again after each {describe(rule.since)}."
            opening = Opening(later, until=len(transitions))
        transitions.append(
            Transition(f"{rule.since}", tools=["since"], resets={"gate": 0}, undone_by=_IF_REFUSED)
        )
        triggers.insert(1, Trigger("since", rule.since))
        advice += f" since the last {describe(rule.since)}"
    else:
        advice += " first" if rule.once else " before each use"
    since, before = ("between", "and") if rule.starts_open else ("since", "before")
    name = ["require", rule.first, "once" if rule.once else "", *_name_part(since, rule.since)]
    name += [before, rule.target, "per-file" if rule.per_file else ""]
    net = _net(rule, name, {"gate": int(rule.starts_open)}, transitions)
    return Blueprint(net, triggers, advice, opening)


def _limit(rule: Limit, describe: Describe) -> Blueprint:
    """The net of a `limit`.

    Each use takes a token from `budget`, and a refill puts them all back.
    """
    full = {"budget": rule.count}
    transitions = [Transition(f"{rule.target}", ["budget"], [], [TARGET], undone_by=_IF_REFUSED)]
    triggers = [Trigger(TARGET, rule.target, unless=rule.refill)]
    advice = f"{_describe_target(rule, describe)} is limited to {rule.count}"
    if rule.refill:
        transitions.append(
            Transition(f"{rule.refill}", tools=["refill"], resets=full, undone_by=_IF_REFUSED)
        )
        triggers.append(Trigger("refill", rule.refill))
        advice += f" until the next {describe(rule.refill)}"
    else:
        advice += " per session"
    advice += ", counting what every agent did" if rule.in_subagent else ""
    name = ["limit", rule.target, rule.count, *_name_part("per", rule.refill)]
    return Blueprint(_net(rule, name, full, transitions), triggers, advice)


def milestones(net: Net, triggers: list[Trigger]) -> dict[int, str]:
    """Words for the calls that change a net's tokens, by the transition that they fire."""
    names = {trigger.label: str(trigger.selector).replace(",", " or ") for trigger in triggers}
    return {
        position: ("successful " if transition.deferred else "") + names[transition.tools[0]]
        for position, transition in enumerate(net.transitions)
        if not transition.is_idle
    }


def scoped(step: Step, rule: RuleStatement, request: Request, tags: list[str]) -> Step | None:
    """Apply `on branch` and `in subagent` to a step of the rule's target.

    Returns None if the rule does not concern the action at all.
    """
    if rule.branches and _ON_THE_BRANCH not in tags:
        branches = request.branches[step.position]
        if not _any_fits(branches.names, rule.branches):
            if not _any_fits(branches.if_switch_fails, rule.branches):
                return None
            note = "It would be there if the switch before it failed (join the two with `&&`)."
            step = step._replace(note=f"{step.note} {note}".lstrip())
    if rule.in_subagent and not request.subagent:
        return step._replace(label=UNRESTRICTED) if UNRESTRICTED in step.rule.net.gated else None
    return step


def branch_guesses(request: Request, tags: Tags) -> Iterator[Guess]:
    """A guess that the actions whose branch is unknown are on one that a rule names."""
    pairs = zip(tags, request.branches, strict=True)
    guessed = [
        names if branches.is_known else [*names, _ON_THE_BRANCH] for names, branches in pairs
    ]
    if guessed != tags:
        yield Guess(_ON_THE_BRANCH, guessed, Uncertainty(Cause.UNRECORDED, "its branch is unknown"))


def _any_fits(names: tuple[str, ...], globs: tuple[str, ...]) -> bool:
    """Whether any of the branches fits a glob.

    A name can be a glob too, in a push such as `refs/heads/release/*`.
    """
    return any(
        name == EVERY_BRANCH or fnmatchcase(name, glob) or fnmatchcase(glob, name)
        for name in names
        for written in globs
        for glob in expand_braces(written)
    )
