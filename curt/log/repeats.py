"""How a log holds each observed text once: a later call names the call that has it."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from curt.model.events import Call, Event
from curt.model.observations import TEXT_LOST, Observation
from curt.support.codec import fingerprint

Holders = dict[str, str]  # for the hash of each observation of a text, the call that has it

_SHORTEST_TEXT = 80  # a shorter one takes no more room than a call's id


def texts_in(call: Call) -> Iterator[tuple[str, Observation]]:
    """The call's observations that are worth storing only once, each with its hash."""
    for found in call.observed:
        if isinstance(found.value, str) and len(found.value) >= _SHORTEST_TEXT:
            yield fingerprint(found), found


def without_repeats(call: Call, holders: Holders) -> Call:
    """The call as it is written after the calls that `holders` lists."""
    references = {
        (found.kind, found.subject): replace(found, value=None, same_as=holders[key])
        for key, found in texts_in(call)
        if key in holders
    }
    observed = [references.get((found.kind, found.subject), found) for found in call.observed]
    return replace(call, observed=observed) if references else call


def each_text_once(log: Iterable[Event]) -> Iterator[Event]:
    """The events as they are written to a log."""
    holders: Holders = {}
    for event in log:
        if isinstance(event, Call) and event.observed:
            yield without_repeats(event, holders)
            for key, _ in texts_in(event):
                holders.setdefault(key, event.id)
        else:
            yield event


def has_repeats(event: Event) -> bool:
    return isinstance(event, Call) and any(found.same_as for found in event.observed)


def with_texts(log: Iterable[Event]) -> list[Event]:
    """The events with each repeated text put back."""
    held: dict[tuple[str, str, str], Observation] = {}

    def whole(found: Observation) -> Observation:
        if not found.same_as:
            return found
        lost = Observation(found.kind, found.subject, unseen=TEXT_LOST)
        return held.get((found.same_as, found.kind, found.subject), lost)

    events = list(log)
    for at, event in enumerate(events):
        if isinstance(event, Call) and event.observed:
            observed = [*map(whole, event.observed)]
            events[at] = replace(event, observed=observed)
            for found in observed:
                held.setdefault((event.id, found.kind, found.subject), found)
    return events
