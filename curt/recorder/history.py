"""The gate inside a hook process. Its state comes from the log, through a checkpoint."""

from collections.abc import Sequence

from msgspec import Struct

from curt.actions.request import Request
from curt.model import events
from curt.model.events import Call, Event, Message, Mode, Result
from curt.model.site import Site
from curt.policy.gate import Gate, GateState
from curt.policy.policy import Policy, Reading
from curt.store import checkpoint
from curt.store.recording import Recording

_REMEMBERED_VERDICTS = 256
_OTHER_HOOKS_LAG_MS = 10_000


class _State(Struct):
    gate: GateState
    has_policy: bool = False
    # Recent calls. None is for one that this policy never judged, and that counted all the same.
    verdicts: dict[str, events.VerdictEvent | None] = {}


class LiveGate:
    """The state of one policy in one mode, just before `call`."""

    def __init__(self, log: Recording, policy: Policy, mode: Mode, site: Site, call: Call) -> None:
        self.gate = Gate(policy)
        self.site = site
        self._log, self._policy, self._mode, self._call = log, policy, mode, call
        self._cache = log.cache_path(f"{policy.hash}.{mode}")
        self._readings: dict[str, Reading] = {}
        self._results: dict[str, Result] = {}
        self._may_be_judged_yet: set[str] = set()
        if not self._catch_up():
            self._start(_State(GateState()), log.read().timeline)
        self._follow(log.added)

    @property
    def has_policy(self) -> bool:
        return self._state.has_policy

    def earlier_verdict(self) -> events.VerdictEvent | None:
        return self._state.verdicts.get(self._call.id)

    def remember(self, call: Call, reading: Reading, added: Sequence[Event]) -> None:
        """Follow this hook's own events, and save the state once they are in the log."""
        self._readings[call.id] = reading
        self._follow([call, *added])
        # A call that another hook saw first must not be counted before its turn here comes.
        # And a Python net may have put a secret from the raw input into its metadata.
        if not self._may_be_judged_yet and reading.raw is None:
            self._log.save_later(self._cache, self._state)

    def _catch_up(self) -> bool:
        saved = checkpoint.load(self._cache, _State)
        news = self._log.since(saved[0]) if saved else None
        if saved is None or news is None:
            return False
        judged = {
            event.call
            for event in news
            if self._is_own(event) and isinstance(event, events.VerdictEvent)
        }
        unjudged = {id for id, verdict in saved[1].verdicts.items() if verdict is None}
        if self._call.id in unjudged or judged - {e.id for e in news if isinstance(e, Call)}:
            return False
        self._start(saved[1], news)
        return True

    def _start(self, state: _State, log: Sequence[Event]) -> None:
        self._state, self.gate.state = state, state.gate
        self._follow(log)

    def _is_own(self, event: Event) -> bool:
        own = (self._policy.hash, self._mode)
        return isinstance(event, events.VerdictEvent) and (event.policy, event.mode) == own

    def _follow(self, log: Sequence[Event]) -> None:
        """A call counts at its verdict. One that this policy never judged counts unless refused."""
        exempt = {self._call.id}
        exempt |= {e.call for e in log if isinstance(e, events.VerdictEvent) and self._is_own(e)}
        exempt |= {e.call for e in log if isinstance(e, Result) and e.outcome == "refused"}
        calls: dict[str, Call] = {}
        for event in log:
            match event:
                case Call() if event.id not in calls:
                    calls[event.id] = event
                    if event.rejected:
                        self.gate.count_rejected(event.id, Request.of(event, self.site))
                    elif event.id not in exempt:
                        self._count(event, None)
                case events.VerdictEvent() if self._is_own(event) and event.call in calls:
                    self._count(calls[event.call], event)
                case Result():
                    self._results[event.call] = event
                    self._may_be_judged_yet.discard(event.call)
                    self.gate.hear(event)
                case Message(role="user"):
                    self.gate.prompt()
                case events.PolicyEvent():
                    self._state.has_policy |= event.hash == self._policy.hash

    def _count(self, call: Call, verdict: events.VerdictEvent | None) -> None:
        recent = self._state.verdicts
        recent[call.id] = verdict
        if len(recent) > _REMEMBERED_VERDICTS:
            del recent[next(iter(recent))]
        if verdict is None and self._call.ts - call.ts < _OTHER_HOOKS_LAG_MS:
            self._may_be_judged_yet.add(call.id)
        names, action = (verdict.names, verdict.action) if verdict else (None, "allow")
        reading = self._readings.get(call.id) or self._policy.read(
            Request.of(call, self.site), names
        )
        self.gate.apply(self.gate.assess(call.id, reading), "deny" if action == "deny" else "allow")
        if early := self._results.get(call.id):  # another hook had refused it already
            self.gate.hear(early)
