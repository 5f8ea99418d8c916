"""What a log already holds, so that an event that arrives twice is stored once."""

from typing import Any

import msgspec
from msgspec import Struct

from curt.log.repeats import Holders, texts_in, without_repeats
from curt.model.events import (
    CERTAINTY,
    SCRUBBED,
    Activity,
    Call,
    Event,
    Facts,
    Header,
    Kept,
    Message,
    Note,
    Outcome,
    Result,
    Start,
    Stop,
    Usage,
    VerdictEvent,
)
from curt.model.profiles import background_job
from curt.support.codec import fingerprint

# Remembering only this many calls keeps the hook's cost flat. A repeat that comes later still
# is stored, and does no harm: readers keep the first call with an id.
WINDOW = 2048
HOOK_KEPT = "hook-kept"  # the name of a note: curt refused settings that lack its hook


class PendingCall(Struct, array_like=True):
    """A call that has no result yet."""

    tool: str
    subagent: str | None
    input_hash: str
    rewritten_hash: str = ""  # of the input that curt put in its place
    came_without_id: bool = False


class Arrival(Struct, array_like=True):
    """The latest call or result that came in a payload with no id."""

    entry: str
    call: str


class Ledger(Struct):
    """A summary of the events seen so far. It can always be rebuilt from the log."""

    header: Header | None = None
    open: dict[str, PendingCall] = {}  # the calls without a result, by id
    settled: dict[str, Outcome] = {}  # the outcomes of the others
    # The hash of the latest event of the main agent ("") and of each subagent. They run side
    # by side, so one's events can fall between the two copies of another's.
    latest: dict[str, str] = {}
    # The call that the latest note was about, such as a request for permission.
    noted_call: str | None = None
    gap: str = ""  # why the log may lack events, as `Session.gap` says
    is_corrupt: bool = False  # whether that is damage to frames, which an import can restore
    facts: str = ""  # the hash of the latest facts that the hook gathered
    stop: str = ""  # the hash of the latest stop, until the main agent does something else
    usage: str = ""  # the hash of the latest count of tokens, which comes with another event
    is_hook_kept: bool = False  # whether there is a HOOK_KEPT note since the latest call
    texts: Holders = {}
    last_kept: str = ""  # the latest call before which copies were kept
    arrivals: dict[str, Arrival] = {}  # by the hash of the payload
    running: dict[str, str] = {}  # the calls that went to the background, by the client's job id

    def knows(self, call: str) -> bool:
        return call in self.open or call in self.settled

    def admit(self, event: Event) -> Event | None:
        """The event as it should be stored, or None if it is a repeat."""
        if self._is_repeat(event):
            return None
        event = self._without_repeated_input(event)
        if isinstance(event, Call):
            event = without_repeats(event, self.texts)
        self.add(event)
        return event

    def _is_repeat(self, event: Event) -> bool:
        match event:
            case Call():
                return self.knows(event.id)
            case Result():
                return CERTAINTY[event.outcome] <= CERTAINTY[self.settled.get(event.call)]
            case Facts():
                return self.facts == _content_hash(event)
            case Stop():
                return self.stop == _content_hash(event)
            case Usage():
                return self.usage == _content_hash(event)
            case Start() | Message() if event.arrival in self.arrivals:
                return True
            case Activity():
                return self.latest.get(event.subagent or "") == _content_hash(event)
        return False

    def add(self, event: Event) -> None:
        if isinstance(event, Header):
            self.header = event
        if isinstance(event, Facts) and event.origin == "hook":
            self.facts = _content_hash(event)
        if isinstance(event, Kept):
            self.last_kept = event.call
        if isinstance(event, VerdictEvent) and event.input and event.call in self.open:
            self.open[event.call].rewritten_hash = fingerprint(event.input)
        if isinstance(event, Call | Result) and event.arrival:
            key, _, entry = event.arrival.partition("-")
            about = event.id if isinstance(event, Call) else event.call
            _remember(self.arrivals, key, Arrival(entry, about))
        if isinstance(event, Usage):
            self.usage = _content_hash(event)
        if isinstance(event, Start | Message) and event.arrival:
            _remember(self.arrivals, event.arrival, Arrival("", ""))
        if not isinstance(event, Activity) or isinstance(event, Facts | Usage):
            return
        if isinstance(event, Stop):  # another hook's copy of the last message may yet follow it
            self.stop = _content_hash(event)
            return
        if not event.subagent:
            self.stop = ""
        content = ""
        if isinstance(event, Call):
            opened = PendingCall(event.tool, event.subagent, fingerprint(event.input))
            opened.came_without_id = bool(event.arrival)
            _remember(self.open, event.id, opened)
            self.is_hook_kept = False
            for key, _ in texts_in(event):
                _remember(self.texts, key, self.texts.get(key, event.id))
        elif isinstance(event, Result):
            self.open.pop(event.call, None)
            _remember(self.settled, event.call, event.outcome)
            if job := background_job(event.detail):
                _remember(self.running, job, event.call)
        else:
            content = _content_hash(event)
        if isinstance(event, Note) and event.name == SCRUBBED:
            for call in self.open.values():
                call.input_hash = ""  # its result will repeat the input as it was before the scrub
        if isinstance(event, Note) and event.name == HOOK_KEPT:
            self.is_hook_kept = True
        if isinstance(event, Note) and event.call:
            self.noted_call = event.call
        _remember(self.latest, event.subagent or "", content)

    def _without_repeated_input(self, event: Event) -> Event:
        """Drop a result's input if it is the same as its call's."""
        if isinstance(event, Result) and event.input is not None:
            call = self.open.get(event.call)
            if call is None or call.input_hash in ("", fingerprint(event.input)):
                return msgspec.structs.replace(event, input=None)
        return event

    def find_open(
        self, tool: str, subagent: str | None, tool_input: object, is_exact: bool = False
    ) -> str | None:
        """The likeliest open call for an event that describes one but gives no id.

        Unless `is_exact`, its input may be another, since any hook can rewrite it. An agent that
        never gives ids may not always say whose call it is, either.
        """
        wanted = fingerprint(tool_input)
        alike = [
            (
                wanted in (call.input_hash, call.rewritten_hash),
                call.subagent == subagent,
                order,
                call_id,
            )
            for order, (call_id, call) in enumerate(self.open.items())
            if call.tool == tool and (call.subagent == subagent or call.came_without_id)
        ]
        is_same, _, _, likeliest = max(alike, default=(False, False, 0, None))
        return likeliest if is_same or not is_exact else None


def _content_hash(event: Event) -> str:
    if isinstance(event, Start | Message):
        event = msgspec.structs.replace(event, arrival="")
    return fingerprint(msgspec.structs.replace(event, ts=0))


def _remember(recent: dict[str, Any], key: str, value: object) -> None:
    """Make this the newest entry, and forget the oldest if there are more than WINDOW."""
    recent.pop(key, None)
    recent[key] = value
    if len(recent) > WINDOW:
        del recent[next(iter(recent))]
