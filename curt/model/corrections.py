"""How a log that is only ever appended to takes back what an import got wrong.

A `corrected` note withdraws earlier events of a transcript by their keys. The events after it
with those keys take the places of the withdrawn ones, so that calls keep their numbers.

A hook is sent only the start of a long output. The transcript's `whole` result supplies the rest.
"""

from collections import deque
from itertools import chain
from typing import TypeGuard

from msgspec.structs import replace

from curt.model.events import CORRECTED, Activity, Call, Event, Note, Permissions, Result, Usage
from curt.support.codec import list_of, text_of


def is_transcribed(event: Event) -> TypeGuard[Activity]:
    return isinstance(event, Activity) and event.origin == "transcript"


def is_correction(event: Event) -> TypeGuard[Note]:
    return isinstance(event, Note) and event.name == CORRECTED and event.origin == "curt"


def key_of(event: Activity) -> str:
    """A key for an event that stays the same when its transcript is read again."""
    kind = event.__struct_config__.tag
    if isinstance(event, Result | Permissions):
        return f"{kind} {event.call}"
    if isinstance(event, Call | Usage) and event.id:
        return f"{kind} {event.id}"
    return f"{kind} {event.ts} {event.subagent or ''}".rstrip()


def corrected(log: list[Event]) -> list[Event]:
    """The events as they stand after every correction. The notes stay, without their keys."""
    return with_whole_outputs(_without_withdrawn(log))


def with_whole_outputs(log: list[Event]) -> list[Event]:
    """Give each result the whole output of its call, where another result has that."""
    whole = {event.call: event for event in log if isinstance(event, Result) and event.whole}

    def completed(event: Event) -> Event:
        if not isinstance(event, Result) or event.whole:
            return event
        full = whole.get(event.call)
        if full is None or full.outcome != event.outcome:
            return event
        return replace(event, output=full.output, length=full.length, sha256=full.sha256)

    return [*map(completed, log)] if whole else log


def _without_withdrawn(log: list[Event]) -> list[Event]:
    if not any(map(is_correction, log)):
        return log
    standing: list[Event | None] = []
    places: dict[str, list[int]] = {}
    vacant: dict[str, deque[int]] = {}
    for event in log:
        if is_correction(event):
            keys = map(text_of, list_of(event.data.get("withdrawn")))
            vacant = {key: deque(places.pop(key, ())) for key in keys}
            for place in chain.from_iterable(vacant.values()):
                standing[place] = None
            standing.append(replace(event, data={}))
        elif is_transcribed(event):
            key = key_of(event)
            if vacant.get(key):
                place = vacant[key].popleft()
                standing[place] = event
            else:
                place = len(standing)
                standing.append(event)
            places.setdefault(key, []).append(place)
        else:
            standing.append(event)
    return [event for event in standing if event is not None]
