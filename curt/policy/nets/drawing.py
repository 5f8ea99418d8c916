"""Nets as Mermaid and DOT."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from curt.policy.nets.net import Net, NetRule, Transition
from curt.policy.verdict import Rule


class Arc(NamedTuple):
    """An arrow between a place and a transition, each given by its position."""

    place: int
    transition: int
    is_input: bool
    label: str = ""
    is_reset: bool = False


def arcs(net: Net) -> Iterator[Arc]:
    places = list(net.initial)
    for position, transition in enumerate(net.transitions):
        for is_input, listed in ((True, transition.inputs), (False, transition.outputs)):
            for place in dict.fromkeys(listed):
                weight = listed.count(place)
                yield Arc(
                    places.index(place), position, is_input, str(weight) if weight > 1 else ""
                )
        for place, count in transition.resets.items():
            yield Arc(places.index(place), position, False, f"= {count}", is_reset=True)


def caption(rule: NetRule, transition: Transition) -> str:
    """A transition's label. In a hand-written or PetriFlow net, it lists the tools and type too."""
    if rule.strict:
        return transition.name
    notes = list(transition.tools)
    if transition.type != "auto":
        notes.append(transition.type)
    if transition.deferred:
        notes.append("on success")
    return f"{transition.name} ({', '.join(notes)})" if notes else transition.name


def _place_captions(net: Net) -> list[str]:
    return [f"{place}: {count}" if count else place for place, count in net.initial.items()]


def _node_ids(number: int, arc: Arc) -> tuple[str, str]:
    """The ids of the nodes that an arc goes from and to, in the net with this number."""
    place, transition = f"n{number}p{arc.place}", f"n{number}t{arc.transition}"
    return (place, transition) if arc.is_input else (transition, place)


def mermaid(rules: Sequence[Rule]) -> str:
    def quoted(text: str) -> str:
        escaped = "".join(c if c.isalnum() or c in " .,:=()_-" else f"#{ord(c)};" for c in text)
        return f'"{escaped}"'

    lines = ["flowchart LR"]
    for number, rule in enumerate(rule for rule in rules if isinstance(rule, NetRule)):
        lines.append(f"  subgraph n{number} [{quoted(rule.name)}]")
        lines += [
            f"    n{number}p{i}(({quoted(p)}))" for i, p in enumerate(_place_captions(rule.net))
        ]
        lines += [
            f"    n{number}t{i}[{quoted(caption(rule, t))}]"
            for i, t in enumerate(rule.net.transitions)
        ]
        for arc in arcs(rule.net):
            arrow = "-.->" if arc.is_reset else "-->"
            if arc.label:
                arrow += f"|{quoted(arc.label)}|"
            lines.append("    " + f" {arrow} ".join(_node_ids(number, arc)))
        lines.append("  end")
    return "\n".join(lines)


def dot(rules: Sequence[Rule]) -> str:
    def quoted(text: str) -> str:
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'

    lines = ["digraph policy {", "  rankdir=LR"]
    for number, rule in enumerate(rule for rule in rules if isinstance(rule, NetRule)):
        lines += [f"  subgraph cluster_{number} {{", f"    label={quoted(rule.name)}"]
        for i, text in enumerate(_place_captions(rule.net)):
            lines.append(f"    n{number}p{i} [shape=circle label={quoted(text)}]")
        for i, transition in enumerate(rule.net.transitions):
            lines.append(f"    n{number}t{i} [shape=box label={quoted(caption(rule, transition))}]")
        for arc in arcs(rule.net):
            style = " style=dashed" if arc.is_reset else ""
            lines.append(
                f"    {' -> '.join(_node_ids(number, arc))} [label={quoted(arc.label)}{style}]"
            )
        lines.append("  }")
    return "\n".join([*lines, "}"])
