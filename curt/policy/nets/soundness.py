"""The checks that a hand-written net must pass to be loaded."""

from curt.errors import PolicyError, did_you_mean
from curt.policy.nets.net import Net

_MARKINGS_TRIED = 500


def validate(net: Net) -> None:
    _check_places(net)
    for transition in net.transitions:
        if isinstance(transition.tools, str):  # it would be read letter by letter
            raise PolicyError(f"in net `{net.name}`, the tools of `{transition.name}` are no list")
    for function in (net.tool_mapper, net.validate_call, net.on_deferred_result):
        if function is not None and not callable(function):
            raise PolicyError(f"net `{net.name}` needs a function", "write it in a .py file")
    _check_it_comes_to_rest(net)


def _check_places(net: Net) -> None:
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


def _check_it_comes_to_rest(net: Net) -> None:
    """`advance` raises if it cannot end. Try it at the start, and after the first few calls."""
    queue, seen = [net.start], {tuple(net.start.values())}
    can_grow = any(len(t.outputs) > len(t.inputs) or t.resets for t in net.structural)
    for marking in queue if can_grow else ():
        for position in {position for positions in net.gated.values() for position in positions}:
            after = net.step(marking, position)
            if len(seen) < _MARKINGS_TRIED and tuple(after.values()) not in seen:
                seen.add(tuple(after.values()))
                queue.append(after)
