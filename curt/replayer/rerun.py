"""Run one recorded session through the gate, and work out what each verdict hangs on.

Causes are found by experiment. The session is run again with every denial lifted, with every
unknown outcome filled in, or with a guess at each thing that was computed. The verdicts that
change are the ones that depended on those.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property

from msgspec.structs import replace

from curt.actions.request import Request
from curt.model import events
from curt.model.events import STRICTNESS, Outcome
from curt.model.session import RecordedCall, Session
from curt.model.site import Site
from curt.policy.gate import Assessment, Gate, Slot, Verdict
from curt.policy.policy import Policy, Reading
from curt.policy.protection import PROTECTION

# A call begins, or gets this result. With no call, a human speaks.
Moment = tuple[RecordedCall | None, events.Result | None]
Watcher = Callable[[Gate, RecordedCall, events.Result | None, bool], None]


class Rerun:
    """Calls are keyed by number. Those that the client rejected are not judged, and are absent."""

    def __init__(self, session: Session, policy: Policy) -> None:
        self.policy = policy
        self._session = session
        used = [
            e for e in session.events if isinstance(e, events.PolicyEvent) and e.hash == policy.hash
        ]
        own_files = tuple(path for event in used for path in event.own_files)
        site = Site.recorded(session.header)
        self._site = site = policy.placed_at(replace(site, own_files=own_files))
        self._calls = {call.id: call for call in session.calls if not call.event.rejected}
        self._live = {
            call.n: verdict
            for call in self._calls.values()
            for verdict in call.verdicts
            if verdict.policy == policy.hash
        }
        self.readings: dict[int, Reading] = {
            call.n: policy.read(Request.of(call.event, site), self._recorded_names(call))
            for call in self._calls.values()
        }
        self._unknown = {call.n for call in self._calls.values() if self._is_unknown(call)}

    @cached_property
    def assessments(self) -> dict[int, Assessment]:
        return self.run()

    def verdict(self, call: RecordedCall) -> Verdict:
        """What curt's own files were is a fact of the recording, like a call's outcome."""
        own, live = self.assessments[call.n].verdict, self._live.get(call.n)
        if live and live.rule == PROTECTION and STRICTNESS[live.action] > STRICTNESS[own.action]:
            return Verdict(live.action, live.rule, live.reason, own.input)
        return own

    def because(self, call: RecordedCall) -> int | None:
        """The earlier denied call that would have unlocked this one."""
        return self._causes.get(call.n) if self._is_denied(call) else None

    def unsure(self, call: RecordedCall) -> str | None:
        """Why the verdict on this call may be wrong."""
        live = self._live.get(call.n)
        if call.n not in self._doubts and live and live.action != self.verdict(call).action:
            return f"this same policy said {live.action} at the time, from another history"
        return self._doubts.get(call.n)

    def run(
        self,
        guess: Outcome = "unknown",
        readings: Mapping[int, Reading] | None = None,
        watch: Watcher | None = None,
        denying: bool = True,
    ) -> dict[int, Assessment]:
        """Judge every call, taking `guess` for each outcome that is unknown.

        `watch` is called before each moment with False, and after it with True.
        """
        gate, assessments = Gate(self.policy), {}
        readings = {**self.readings, **readings} if readings else self.readings
        for call, result in self._moments(gate):
            if watch:
                watch(gate, call, result, False)
            if result:
                gate.hear(
                    result,
                    guess
                    if call.n in self._unknown
                    and (guess == "unknown" or self._moves_tokens(call.n))
                    else None,
                )
            else:
                assessment = assessments[call.n] = gate.assess(call.id, readings[call.n])
                gate.apply(assessment, None if denying else "allow")
            if watch:
                watch(gate, call, result, True)
        return assessments

    def _recorded_names(self, call: RecordedCall) -> list[list[list[str]]] | None:
        return self._live[call.n].names if call.n in self._live else None

    def _is_denied(self, call: RecordedCall) -> bool:
        return self.assessments[call.n].verdict.action == "deny"

    def _is_unknown(self, call: RecordedCall) -> bool:
        """Nobody knows either how a call would have ended that some other policy blocked."""
        blocked = any(v.action == "deny" and v.mode == "enforce" for v in call.verdicts)
        return call.outcome == "unknown" or (blocked and call.n not in self._live)

    def _moments(self, gate: Gate) -> Iterator[tuple[RecordedCall, events.Result | None]]:
        """The moments of the calls that are judged. The gate is told of the others on the way."""
        for call, result in self._timeline:
            if call is None:
                gate.prompt()
            elif call.event.rejected:
                gate.count_rejected(call.id, Request.of(call.event, self._site))
            else:
                yield call, result

    @cached_property
    def _timeline(self) -> list[Moment]:
        moments: list[Moment] = []
        begun, early = set(), set()
        rejected = {id(call.event): call for call in self._session.calls if call.event.rejected}
        for event in self._session.timeline:
            if id(event) in rejected or (
                isinstance(event, events.Message) and event.role == "user"
            ):
                moments.append((rejected.get(id(event)), None))
            elif isinstance(event, events.Call):
                if (call := self._calls.get(event.id)) and call.event is event:
                    moments.append((call, None))
                    begun.add(call.n)
                    if call.result is None or call.n in early:
                        moments.append((call, call.result or events.Result(0, call.id, "unknown")))
            elif isinstance(event, events.Result) and (call := self._calls.get(event.call)):
                if call.result is event and call.n in begun:
                    moments.append((call, event))
                elif call.result is event:
                    early.add(call.n)  # by another clock than its call's
        return moments

    @cached_property
    def _causes(self) -> dict[int, int]:
        gate, causes = Gate(self.policy), {}
        givers: dict[tuple[Slot, str], int] = {}  # the denied call that last fed each place
        for call, result in self._moments(gate):
            before = {slot: gate.marking(slot) for slot in self.assessments[call.n].plans}
            if result:
                gate.hear(result, "unknown" if call.n in self._unknown else None)
            else:
                lifted = gate.assess(call.id, self.readings[call.n])
                if cause := max(self._givers_of(call, lifted, givers), default=None):
                    causes[call.n] = cause
                gate.commit(lifted)
            if self._is_denied(call) and (result is None or result.outcome == "ok"):
                for slot, marking in before.items():
                    fed = (p for p, count in gate.marking(slot).items() if count > marking[p])
                    givers |= {(slot, place): call.n for place in fed}
        return causes

    def _givers_of(
        self, call: RecordedCall, lifted: Assessment, givers: dict[tuple[Slot, str], int]
    ) -> Iterator[int]:
        objections = self.assessments[call.n].objections
        if not objections or objections[0] in lifted.objections:
            return
        objection = objections[0]
        net = self.policy.rules[objection.step.rule].net
        for position in net.gated[objection.step.label]:
            for place in net.transitions[position].inputs:
                if (objection.slot, place) in givers:
                    yield givers[objection.slot, place]

    @cached_property
    def _doubts(self) -> dict[int, str]:
        doubts: dict[int, str] = {}
        unknown = {n: "its outcome is unknown" for n in self._unknown if self._moves_tokens(n)}
        guesses: tuple[Outcome, ...] = ("failed", "ok") if unknown else ()
        for guess in guesses:
            doubts |= self._changed_in(self.run(guess), unknown, of_itself=False)
        worlds: dict[object, dict[int, tuple[Reading, str]]] = {}
        for n, reading in self.readings.items():
            for name, other, why in self.policy.alternatives(reading):
                worlds.setdefault(name, {})[n] = other, why
        for world in worlds.values():
            outcome = self.run(readings={n: other for n, (other, _) in world.items()})
            changed = self._changed_in(outcome, {n: why for n, (_, why) in world.items()}, True)
            doubts |= {n: why for n, why in changed.items() if n in world or n not in doubts}
        return doubts

    def _moves_tokens(self, n: int) -> bool:
        return any(plan.firings for plan in self.assessments[n].plans.values())

    def _changed_in(
        self, outcome: dict[int, Assessment], suspects: dict[int, str], of_itself: bool
    ) -> dict[int, str]:
        """Why each verdict that differs does so: the latest suspect that shares a net with it."""
        changed, earlier = {}, list[int]()
        for n, other in outcome.items():
            differs = other.verdict.action != self.assessments[n].verdict.action
            if differs and of_itself and n in suspects:
                changed[n] = suspects[n]
            elif differs and earlier:
                related = [each for each in earlier if outcome[each].plans.keys() & other.plans]
                cause = (related or earlier)[-1]
                changed[n] = f"it depends on call {cause}: {suspects[cause]}"
            earlier += [n] * (n in suspects)
        return changed
