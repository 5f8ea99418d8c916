"""Where the main agent ended its turn. Few recordings say so outright, but its messages show it."""

from collections.abc import Sequence

from curt.model.events import (
    Activity,
    Call,
    Event,
    Message,
    Note,
    Stop,
)
from curt.model.profiles import PROFILES

_TURN_EVENTS = (Message, Call, Stop, Note)
_STOP_NOTES = dict(profile.stop_note for profile in PROFILES.values())
_ALWAYS_NOTED = {profile.stop_note[0] for profile in PROFILES.values() if profile.notes_every_stop}
_INTERRUPTIONS = tuple(start for profile in PROFILES.values() for start in profile.interruptions)


def with_stops(timeline: Sequence[Event]) -> list[Event]:
    """The timeline with a stop added wherever the main agent ended its turn."""
    turn = [
        (at, event)
        for at, event in enumerate(timeline)
        if isinstance(event, _TURN_EVENTS) and _is_in_main_turn(event)
    ]
    if any(isinstance(event, Note) and event.name in _ALWAYS_NOTED for _, event in turn):
        turn = [(at, event) for at, event in turn if not isinstance(event, Message)]
    followers = [*(event for _, event in turn[1:]), None]
    completed: list[Event] = []
    copied = 0
    for (at, event), follower in zip(turn, followers, strict=False):
        if _ends_the_turn(event, follower):
            again = isinstance(event, Note) and event.data.get(_STOP_NOTES[event.name]) is True
            completed += timeline[copied : at + 1]
            completed.append(Stop(event.ts, again, origin=event.origin, inherited=event.inherited))
            copied = at + 1
    return [*completed, *timeline[copied:]]


def _is_in_main_turn(event: Activity) -> bool:
    if isinstance(event, Note):
        return event.name in _STOP_NOTES and not event.subagent  # a stop with no message
    return not event.subagent


def _ends_the_turn(event: Activity, follower: Event | None) -> bool:
    if not _is_reply(event) or isinstance(follower, Stop):
        return False
    if event.origin == "hook":
        return True  # a hook is sent only a turn's last message
    if isinstance(follower, Message) and follower.role != "assistant":
        return not follower.text.startswith(_INTERRUPTIONS)
    return follower is None


def _is_reply(event: Event) -> bool:
    return isinstance(event, Note) or (isinstance(event, Message) and event.role == "assistant")
