"""A net laid out for drawing: places in one row, transitions in a row beneath."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from curt.policy.nets.drawing import Arc, arcs, caption
from curt.policy.nets.net import Marking, NetRule
from curt.report.wording import count

_LETTER, _GAP, _RADIUS = 7, 28, 20
_PLACES_AT, _TRANSITIONS_AT, _BOX_HEIGHT = 42, 130, 26


class DrawnPlace(NamedTuple):
    name: str
    tokens: int
    x: int


class Box(NamedTuple):
    name: str
    is_enabled: bool
    x: int
    width: int


class Arrow(NamedTuple):
    path: str
    label: str
    x: int
    is_reset: bool


class Figure(NamedTuple):
    """A net with its tokens, laid out for an SVG."""

    text: str
    at: str
    shortages: list[str]  # a sentence for each lack of tokens that disables a transition
    width: int
    places: list[DrawnPlace]
    boxes: list[Box]
    lines: list[Arrow]


def figure(rule: NetRule, marking: Marking) -> Figure:
    net, boxes, right = rule.net, [], 0
    for transition in net.transitions:
        name = caption(rule, transition)[:40]
        width = len(name) * _LETTER + 20
        boxes.append(
            Box(name, transition.is_enabled(marking), right + _GAP // 2 + width // 2, width)
        )
        right += width + _GAP
    room = max((len(name) * _LETTER + _GAP for name in net.initial), default=0)
    width = max(right, max(room, 3 * _RADIUS) * len(net.initial))
    boxes = [box._replace(x=box.x + (width - right) // 2) for box in boxes]
    places = [
        DrawnPlace(name, marking[name], width * (2 * at + 1) // (2 * len(net.initial)))
        for at, name in enumerate(net.initial)
    ]
    lines = [_line(arc, places[arc.place].x, boxes[arc.transition].x) for arc in arcs(net)]
    return Figure(rule.text, rule.at, [*_shortages(rule, marking)], width, places, boxes, lines)


def _shortages(rule: NetRule, marking: Marking) -> Iterator[str]:
    for transition in rule.net.transitions:
        for place, needed in transition.takes.items():
            if marking[place] < needed:
                need = f"“{transition.name}” needs {count(needed, 'token')} in “{place}”"
                yield f"{need}, which holds {marking[place] or 'none'}."


def _line(arc: Arc, place_x: int, box_x: int) -> Arrow:
    """An arc as an arrow. The two directions run a little apart, so that both show."""
    side = -1 if arc.is_input else 1
    box = box_x + 9 * side, _TRANSITIONS_AT - _BOX_HEIGHT // 2
    angle = math.atan2(box[1] - _PLACES_AT, box[0] - place_x) - 0.25 * side
    rim = round(place_x + _RADIUS * math.cos(angle)), round(_PLACES_AT + _RADIUS * math.sin(angle))
    start, end = (rim, box) if arc.is_input else (box, rim)
    path = f"M{start[0]} {start[1]}L{end[0]} {end[1]}"
    label = arc.label.replace("=", "set to")
    return Arrow(path, label, (rim[0] + box[0]) // 2, arc.is_reset)
