"""What can be known of nets without running a session: their states, and who waits on whom."""

from collections.abc import Iterator, Sequence, Set
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from curt.actions.action import BUILT_IN_NAMES
from curt.model.profiles import TOOLS
from curt.policy.nets.engine import NetFile, Step
from curt.policy.nets.net import Marking, Net, NetRule, Transition

MOST_STATES = 100_000
_TOKENS_THAT_MATTER = 8


class StateSpace(NamedTuple):
    """The states that a net can reach."""

    size: int | None  # None if there are more than MOST_STATES
    growing: list[str]  # the places that have no bound
    dead: list[Transition]  # those that can never fire


def explore_rule(rule: NetRule) -> StateSpace:
    """The states of a rule's net.

    A large budget is not explored: each further token of it is one more state.
    """
    space = explore(_with_small_budget(rule))
    return space._replace(
        size=space.size and space.size + max(rule.budget - _TOKENS_THAT_MATTER, 0)
    )


def explore(net: Net) -> StateSpace:
    """Search a net's markings breadth first, until all are found or there are too many."""
    parents: dict[tuple[int, ...], tuple[int, ...] | None] = {tuple(net.initial.values()): None}
    queue, fired, growing = [net.initial], set(), set[str]()
    for marking in queue:
        if len(queue) > MOST_STATES or (growing and len(queue) > 2000):
            break
        for position, transition in enumerate(net.transitions):
            if transition.is_enabled(marking):
                fired.add(position)
                after = transition.fire(marking)
                if (key := tuple(after.values())) not in parents:
                    parents[key] = tuple(marking.values())
                    growing |= _growing_places(net, key, parents)
                    queue.append(after)
    else:
        dead = [t for position, t in enumerate(net.transitions) if position not in fired]
        return StateSpace(len(queue), [], dead)
    return StateSpace(None, sorted(growing), [])


def _growing_places(
    net: Net, key: tuple[int, ...], parents: dict[tuple[int, ...], tuple[int, ...] | None]
) -> set[str]:
    """The places that the newly found marking `key` shows to have no bound.

    If a marking holds all that an earlier one on its path did, and more, the firings between them
    can be repeated for ever.
    """
    resettable = {place for transition in net.transitions for place in transition.resets}
    earlier = parents[key]
    for _ in range(50):
        if earlier is None:
            break
        if all(now >= then for now, then in zip(key, earlier, strict=True)):
            grown = {
                p for p, now, then in zip(net.initial, key, earlier, strict=True) if now > then
            }
            if not grown & resettable:
                return grown
        earlier = parents[earlier]
    return set()


def _with_small_budget(rule: NetRule) -> Net:
    """The rule's net, with a large budget cut down so that it is quick to explore."""
    net = rule.net
    if rule.budget <= _TOKENS_THAT_MATTER:
        return net
    small = {"budget": _TOKENS_THAT_MATTER}
    transitions = [replace(t, resets=small) if t.resets else t for t in net.transitions]
    return replace(net, initial_marking={**net.initial_marking, **small}, transitions=transitions)


class NameUse(NamedTuple):
    """One way in which a name can occur in a call."""

    name: str
    steps: list[Step]
    stuck: list[Step]  # those of the steps that no history lets through


def name_uses_in(files: Sequence[NetFile]) -> list[NameUse]:
    """Each way in which a name can occur, and whether it can ever be allowed.

    Start with nothing allowed, and add whatever the calls allowed so far can unlock.
    """
    ways = list(_steps_by_name(files))
    nets = {rule: _with_small_budget(rule) for file in files for rule in file.net_rules}
    usable = {rule: set[str]() for rule in nets}
    while True:
        passable = {rule: _passable_labels(net, usable[rule]) for rule, net in nets.items()}
        found = [
            NameUse(name, steps, [step for step in steps if _is_stuck(step, passable)])
            for name, steps in ways
        ]
        allowed = (step for use in found if not use.stuck for step in use.steps)
        gained = [step for step in allowed if step.label not in usable[step.rule]]
        if not gained:
            return found
        for step in gained:
            usable[step.rule].add(step.label)


def _is_stuck(step: Step, passable: dict[NetRule, set[str]]) -> bool:
    return not step.rule.is_scoped and step.label not in passable[step.rule]


def _steps_by_name(files: Sequence[NetFile]) -> Iterator[tuple[str, list[Step]]]:
    """Each name with its steps.

    A tool or built-in name takes steps in every file, and a mapped name only in its own.
    """
    by_name = {file: dict(file.vocabulary()) for file in files}
    for file in files:
        for name, steps in file.vocabulary():
            if name in TOOLS or name in BUILT_IN_NAMES or name.startswith("mcp__"):
                others = (by_name[other].get(name, []) for other in files if other is not file)
                steps = steps + [step for more in others for step in more]
            yield name, steps


def _passable_labels(net: Net, usable: Set[str]) -> set[str]:
    """The labels that the net can ever let through, if only `usable` ones reach it."""
    allowed = [
        t
        for t in net.transitions
        if t in net.structural or (usable & {*t.tools} and t.type != "manual")
    ]
    markings: list[Marking] = list(islice(replace(net, transitions=allowed).reachable(), 2000))
    picks = ((label, net.pick(marking, label)) for marking in markings for label in net.gated)
    return {label for label, at in picks if at is not None and net.transitions[at].type != "manual"}


def is_outright_ban(net: Net, label: str) -> bool:
    """Whether a label waits on a place that nothing fills, or on a human who cannot answer."""
    fed = {p for t in net.transitions for p in t.outputs if p not in t.inputs}
    fed |= {p for t in net.transitions for p, count in t.resets.items() if count}
    fed |= {place for place, count in net.initial.items() if count}
    gating = [net.transitions[position] for position in net.gated[label]]
    return all(t.type == "manual" or (t.is_idle and not fed.issuperset(t.inputs)) for t in gating)
