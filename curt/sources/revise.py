"""What a fresh reading of a transcript changes in a session's log. No I/O."""

from collections.abc import Callable, Iterable
from heapq import merge

from msgspec.structs import replace

from curt.model.corrections import is_transcribed, key_of
from curt.model.events import (
    CORRECTED,
    SCRUBBED,
    Activity,
    Call,
    Event,
    Facts,
    Note,
    Outcome,
    Permissions,
    Result,
    Usage,
)
from curt.model.session import Session
from curt.sources.merge import additions, with_known_ids

# The fields that cannot hold a secret.
_COMMON = ("ts", "subagent", "origin", "inherited")
_MODES = ("permission_mode", "approval_policy", "escalated")
_TEXTLESS = {
    Call: (*_COMMON, *_MODES, "id", "tool", "rejected"),
    Permissions: (*_COMMON, *_MODES, "call"),
    Result: (*_COMMON, "call", "outcome", "duration_ms", "exit_code"),
}


def completion(known: Session, news: Session) -> list[Event]:
    """The events to append so that the log lacks nothing of `news`."""
    return _without_scrubbed_text(known, additions(known, news), {})


def revision(
    known: Session, transcript: Session, redact: Callable[[Event], Event], now: int
) -> list[Event]:
    """The events to append so that the log's part from the transcript is as it reads today.

    What the hook recorded is never corrected. Nor is an event that differs only in being
    redacted less: its secret would stay in the file, out of sight. That is for `curt scrub`.
    """
    imported = [event for event in known.events if is_transcribed(event)]
    latest = max((e.ts for e in imported if isinstance(e, Call | Result | Usage)), default=0)
    if not imported or transcript.ended < latest:  # an old or partial copy corrects nothing
        return completion(known, transcript)
    transcript = with_known_ids(known, transcript)
    before = _by_key(imported)
    wanted = _without_scrubbed_text(known, additions(_recorded(known), transcript), before)
    after = _by_key(wanted)
    may_withdraw = _covered_by(transcript, since=_scrubbed_at(known))
    withdrawn = []
    standing: set[int] = set()  # the `id()` of each wanted event that the log has already
    for key, old in before.items():
        new = after.get(key, [])[: len(old)]
        if old == new or [*map(redact, old)] == new or _would_lose(old, after.get(key, [])):
            standing.update(map(id, new))
        elif new or may_withdraw(old[0]):
            withdrawn.append(key)
    added = [event for event in wanted if id(event) not in standing]
    if withdrawn or any(event.ts < latest for event in added):
        return [Note(now, CORRECTED, data={"withdrawn": withdrawn}, origin="curt"), *added]
    return added


def restoration(damaged: Session, transcript: Session) -> list[Event]:
    """All that survives of a damaged log, with the transcript's events in its gaps."""
    recorded = _recorded(damaged)
    survivors = _by_key(damaged.events)
    read = _without_scrubbed_text(damaged, additions(recorded, transcript), survivors)
    whole = [*merge(recorded.events, read, key=lambda event: event.ts)]
    whole += additions(Session(damaged.header, whole), damaged)
    # Where the two clocks disagree, a result may have come to stand before its call.
    lacking = {call.id for call in Session(damaged.header, whole).calls if not call.result}
    return sorted(whole, key=lambda event: isinstance(event, Result) and event.call in lacking)


def _would_lose(old: list[Activity], new: list[Activity]) -> bool:
    """Whether the new events lack a name or a whole output that the client has since deleted."""

    def is_from_outside(event: Activity) -> bool:
        is_name = isinstance(event, Facts) and event.name is not None
        return is_name or (isinstance(event, Result) and event.whole)

    return any(map(is_from_outside, old)) and not any(map(is_from_outside, new))


def _recorded(session: Session) -> Session:
    """The part of a session that did not come from a transcript."""
    return Session(session.header, [e for e in session.events if not is_transcribed(e)])


def _by_key(events: Iterable[Event]) -> dict[str, list[Activity]]:
    groups: dict[str, list[Activity]] = {}
    for event in filter(is_transcribed, events):
        groups.setdefault(key_of(event), []).append(event)
    return groups


def _covered_by(transcript: Session, since: int) -> Callable[[Activity], bool]:
    """A test of whether an event lies within the transcript, so that its absence is telling."""
    calls = {call.id for call in transcript.calls}
    agents = {event.subagent for event in transcript.events if is_transcribed(event)}
    first = min(transcript.started, transcript.header.ts)

    def covers(event: Activity) -> bool:
        if isinstance(event, Call):
            return False  # the later calls would get other numbers
        if isinstance(event, Result):
            return event.call in calls
        can_be_replaced = isinstance(event, Usage) or event.ts > since
        is_within = event.subagent in agents and first <= event.ts <= transcript.ended
        return can_be_replaced and is_within

    return covers


def _adds_only_text(event: Event, outcomes: dict[str, Outcome]) -> bool:
    return isinstance(event, Result) and event.whole and outcomes.get(event.call) == event.outcome


def _scrubbed_at(session: Session) -> int:
    """The time of the last scrub that changed anything, or -1."""
    notes = (e for e in session.events if isinstance(e, Note) and e.name == SCRUBBED)
    return max((note.ts for note in notes if note.data.get("events")), default=-1)


def _without_scrubbed_text(
    known: Session, news: list[Event], stored: dict[str, list[Activity]]
) -> list[Event]:
    """`news` without any text from before the last scrub, which may hold the removed secret."""
    scrubbed = _scrubbed_at(known)
    outcomes = {call.id: call.outcome for call in known.calls}
    kept: list[Event] = []
    for event in news:
        if event.ts > scrubbed or isinstance(event, Usage):
            kept.append(event)
        elif isinstance(event, Call | Result | Permissions):
            facts = {name: getattr(event, name) for name in _TEXTLESS[type(event)]}
            old = stored.get(key_of(event))
            if old:
                kept.append(replace(old[-1], **facts))
            elif not _adds_only_text(event, outcomes):
                kept.append(type(event)(**facts))
    return kept
