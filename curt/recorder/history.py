"""Brings a hook's gate up to date with the log, by way of a checkpoint."""

from collections.abc import Sequence
from typing import NamedTuple, TypeGuard

from msgspec import Struct

from curt.actions.request import Request
from curt.log.frames import Head
from curt.model.corrections import is_transcribed
from curt.model.events import STOP, Call, Event, Mode, PolicyEvent, Result, Stop, VerdictEvent
from curt.model.stops import with_stops
from curt.policy.gate import Gate
from curt.policy.policy import Match
from curt.policy.verdict import Verdict
from curt.store import checkpoint
from curt.store.recording import Recording

_REMEMBERED_VERDICTS = 256
_UNSETTLED_EVENTS = 200
_OTHER_HOOKS_LAG_MS = 10_000


class _Checkpoint(Struct):
    gate: list[bytes] = []
    has_policy: bool = False
    gap: str = ""  # state that was worked out around a gap is of no use once that has closed
    # Recent calls. None is for one that this policy never judged, and that counted all the same.
    verdicts: dict[str, VerdictEvent | None] = {}


class HeadStart(NamedTuple):
    """The state after most of a long log, worked out while other hooks could write to it."""

    head: Head  # of the log as it was read
    state: _Checkpoint
    rest: Sequence[Event]  # the last events before that head, which the state does not cover


class History:
    """The state of one policy in one mode, just before a call or just after a stop."""

    def __init__(self, gate: Gate, mode: Mode, now: Call | Stop) -> None:
        self.gate = gate
        self.pending_stop: Verdict | None = None  # on the latest stop, unless the log has it
        self._mode = mode
        self._now = now
        self._id = now.id if isinstance(now, Call) else STOP
        self._state = _Checkpoint()
        self._match: Match | None = None
        self._results: dict[str, Result] = {}
        self._may_be_judged_yet: set[str] = set()

    def restore(self, log: Recording, start: HeadStart | None) -> Sequence[Event] | None:
        """Load a saved state, and return the events since. None if none is of any use."""
        if start is None and (saved := checkpoint.load(self._cache(log), _Checkpoint)):
            start = HeadStart(*saved, rest=())
        news = log.since(start.head) if start else None
        if start is None or news is None or start.state.gap != log.ledger.gap:
            return None
        if self.gate.policy.judges_stops and any(map(is_transcribed, news)):
            return None  # where their turns end shows only in the order of time
        news = [*start.rest, *news]
        judged = {event.call for event in news if self.is_own_verdict(event)} - {STOP}
        unjudged = {id for id, verdict in start.state.verdicts.items() if verdict is None}
        if self._id in unjudged or judged - {e.id for e in news if isinstance(e, Call)}:
            return None
        self._state = start.state
        self.gate.restore(start.state.gate)
        return news

    def follow(self, earlier: Sequence[Event], added: Sequence[Event]) -> None:
        """Take in the log's events, and then those that this hook has added."""
        if self.gate.policy.judges_stops:
            self._follow(with_stops([*earlier, *added]))
        else:
            self._follow(earlier)
            self._follow(added)

    def head_start(self, timeline: Sequence[Event], head: Head, gap: str) -> HeadStart:
        """Follow a whole log but for its last events, whose verdicts may be yet to come."""
        older = enumerate(timeline[:-_UNSETTLED_EVENTS])
        cut = max((at for at, e in older if isinstance(e, Call) and not e.subagent), default=0)
        settled = timeline[: cut + 1]  # that call shows whether the message before it was a stop
        self._follow((with_stops(settled) if self.gate.policy.judges_stops else settled)[:-1])
        self._state.gate, self._state.gap = self.gate.save(), gap
        return HeadStart(head, self._state, timeline[cut:])

    @property
    def has_policy(self) -> bool:
        """Whether the log holds the policy's text already."""
        return self._state.has_policy

    def earlier_verdict(self) -> VerdictEvent | None:
        return self._state.verdicts.get(self._id)

    def remember(self, log: Recording, match: Match | None, added: Sequence[Event]) -> None:
        """Follow the events that this hook added, and save the state once they are in the log."""
        self._match = match
        self._follow([self._now, *added] if match else added)
        # A call that another hook saw first must not be counted before its turn here comes.
        # And a Python net may have put a secret from the raw input into its metadata.
        may_hold_secret = match and match.request.stored is not None and self.gate.policy.has_code
        if not self._may_be_judged_yet and not may_hold_secret:
            self._state.gate = self.gate.save()
            self._state.gap = log.ledger.gap
            log.save_later(self._cache(log), self._state)

    def _cache(self, log: Recording) -> str:
        return log.cache_path(f"{self.gate.policy.hash}.{self._mode}")

    def is_own_verdict(self, event: Event) -> TypeGuard[VerdictEvent]:
        """Whether it is a verdict of this policy, in this mode."""
        if not isinstance(event, VerdictEvent):
            return False
        return event.policy == self.gate.policy.hash and event.mode == self._mode

    def _follow(self, events: Sequence[Event]) -> None:
        """Bring the gate's state up to date by feeding it stored events.

        A call that this policy judged is fed at its verdict, with the stored tags and decision.
        Any other is fed where it stands, as allowed, unless it was refused or is being judged now.
        """
        exempt = {self._id}
        exempt |= {event.call for event in events if self.is_own_verdict(event)}
        exempt |= {e.call for e in events if isinstance(e, Result) and e.outcome == "refused"}
        calls: dict[str, Call] = {}
        for event in events:
            match event:
                case Call() if event.id in calls:
                    pass
                case Call():
                    calls[event.id] = event
                    if event.rejected:
                        self.gate.feed(event)
                    elif event.id not in exempt:
                        self._count(event, None)
                case VerdictEvent() if self.is_own_verdict(event) and event.call in calls:
                    self._count(calls[event.call], event)
                case Stop():
                    self.pending_stop = self.gate.feed(event).verdict
                case VerdictEvent() if self.is_own_verdict(event) and event.call == STOP:
                    self.pending_stop = None
                case PolicyEvent():
                    self._state.has_policy |= event.hash == self.gate.policy.hash
                case Result():
                    self._results[event.call] = event
                    self._may_be_judged_yet.discard(event.call)
                    self.gate.feed(event)
                case _:
                    self.gate.feed(event)

    def _count(self, call: Call, verdict: VerdictEvent | None) -> None:
        recent = self._state.verdicts
        recent[call.id] = verdict
        if len(recent) > _REMEMBERED_VERDICTS:
            del recent[next(iter(recent))]
        if verdict is None and self._now.ts - call.ts < _OTHER_HOOKS_LAG_MS:
            self._may_be_judged_yet.add(call.id)
        match = self._match if call.id == self._id else None
        if match is None:
            request = Request.of(call, self.gate.site)
            match = self.gate.policy.match(request, verdict.names if verdict else None)
        self.gate.feed(call, match, verdict.action if verdict else "allow")
        if early := self._results.get(call.id):  # another hook had refused it already
            self.gate.feed(early)
