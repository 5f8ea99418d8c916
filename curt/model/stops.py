"""Where the main agent ended its turn. Few recordings say so outright, but its messages show it."""

from collections.abc import Sequence

from msgspec import Struct

from curt.model.events import (
    STOP,
    STRICTNESS,
    Activity,
    Call,
    Event,
    Message,
    Note,
    Stop,
    VerdictEvent,
)
from curt.model.profiles import PROFILES

_STOP_NOTES = dict(profile.stop_note for profile in PROFILES.values())
# How stored transcripts say that a turn was cut short, by the person or by the model's service.
_CUT_SHORT = ("[Request interrupted", "API Error")


class RecordedStop(Struct):
    """`after` is the number of the latest call, or 0. `said` is the agent's last message."""

    n: int
    event: Stop
    after: int
    said: str
    verdicts: list[VerdictEvent] = []

    @property
    def verdict(self) -> VerdictEvent | None:
        """The strictest verdict that was recorded."""
        return max(self.verdicts, key=lambda each: STRICTNESS[each.action], default=None)


def with_stops(timeline: Sequence[Event]) -> list[Event]:
    """The timeline with a stop after each last word that lacks one."""
    own = [(at, event) for at, event in enumerate(timeline) if _shapes_the_turn(event)]
    followers = [*(event for _, event in own[1:]), None]
    pairs = zip(own, followers, strict=False)
    ends = {at for (at, event), follower in pairs if _ends_the_turn(event, follower)}
    completed = []
    for at, event in enumerate(timeline):
        completed.append(event)
        if at in ends and isinstance(event, Activity):
            again = isinstance(event, Note) and event.data.get(_STOP_NOTES[event.name]) is True
            completed.append(Stop(event.ts, again, origin=event.origin, inherited=event.inherited))
    return completed


def join_stops(timeline: Sequence[Event], numbers: dict[str, int]) -> list[RecordedStop]:
    """`numbers` has each call's number, by its id."""
    stops: list[RecordedStop] = []
    after, said = 0, ""
    for event in timeline:
        if isinstance(event, Stop):
            stops.append(RecordedStop(len(stops) + 1, event, after, said))
        elif isinstance(event, VerdictEvent) and event.call == STOP and stops:
            stops[-1].verdicts.append(event)
        elif isinstance(event, Call):
            after = numbers[event.id]
        elif isinstance(event, Message) and not event.subagent:
            said = event.text if event.role == "assistant" else ""
    return stops


def _shapes_the_turn(event: Event) -> bool:
    if isinstance(event, Note):
        return event.name in _STOP_NOTES and not event.subagent  # a stop with no message
    return isinstance(event, Message | Call | Stop) and not event.subagent


def _ends_the_turn(event: Event, follower: Event | None) -> bool:
    if not _is_said_by_the_agent(event) or isinstance(follower, Stop):
        return False
    if isinstance(event, Activity) and event.origin == "hook":
        return True  # a hook hears only the last word
    if isinstance(follower, Message) and follower.role != "assistant":
        return not follower.text.startswith(_CUT_SHORT)
    return follower is None


def _is_said_by_the_agent(event: Event) -> bool:
    return isinstance(event, Note) or (isinstance(event, Message) and event.role == "assistant")
