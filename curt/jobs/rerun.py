"""Run one recorded session through the gate, and work out what each verdict hangs on.

Causes are found by experiment. The session is run again with every denial lifted, or with every
unknown outcome filled in, and the verdicts that change are the ones that depended on those.
"""

from collections.abc import Iterator
from functools import cached_property

from curt import events
from curt.actions.paths import Site
from curt.actions.request import Request
from curt.events import Outcome
from curt.log.redact import is_redacted
from curt.policy.gate import Assessment, Gate, Slot
from curt.policy.model import Policy, Reading
from curt.session import RecordedCall, Session

Moment = tuple[RecordedCall, events.Result | None]  # a call begins, or gets this result


class Rerun:
    """Calls are keyed by number. Those that the client rejected are not judged, and are absent."""

    def __init__(self, session: Session, policy: Policy) -> None:
        self.policy = policy
        self._session = session
        header = session.header
        site = Site.of(header.project, header.home, header.platform)
        self._calls = {call.id: call for call in session.calls if not call.event.rejected}
        self.readings: dict[int, Reading] = {
            call.n: policy.read(Request(call.tool, call.input, site, call.event.cwd, call.subagent))
            for call in self._calls.values()
        }
        self._unknown = {call.n for call in self._calls.values() if self._is_unknown(call)}
        self.assessments = self._run("unknown")

    def because(self, call: RecordedCall) -> int | None:
        """The earlier denied call that would have unlocked this one."""
        return self._causes.get(call.n) if self._is_denied(call) else None

    def unsure(self, call: RecordedCall) -> str | None:
        """Why the verdict on this call may be wrong."""
        return self._doubt_about_input(call) or self._doubts_about_outcomes.get(call.n)

    def _is_denied(self, call: RecordedCall) -> bool:
        return self.assessments[call.n].verdict.action == "deny"

    def _is_unknown(self, call: RecordedCall) -> bool:
        """Nobody knows either how a call would have ended that some other policy blocked."""
        blocked = any(v.action == "deny" and v.mode == "enforce" for v in call.verdicts)
        judged_live = any(verdict.policy == self.policy.hash for verdict in call.verdicts)
        return call.outcome == "unknown" or (blocked and not judged_live)

    @cached_property
    def _timeline(self) -> list[Moment]:
        moments: list[Moment] = []
        begun, early = set(), set()
        for event in self._session.timeline:
            if isinstance(event, events.Call):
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

    def _settle(
        self, gate: Gate, call: RecordedCall, result: events.Result, guess: Outcome
    ) -> None:
        outcome = guess if call.n in self._unknown else result.outcome
        unproven = f"it exited with {result.exit_code}" if result.exit_code else ""
        gate.settle(call.id, outcome, unproven)

    def _run(self, guess: Outcome) -> dict[int, Assessment]:
        """Judge every call, taking `guess` for each outcome that is unknown."""
        gate, assessments = Gate(self.policy), {}
        for call, result in self._timeline:
            if result:
                self._settle(gate, call, result, guess)
                continue
            assessment = assessments[call.n] = gate.assess(self.readings[call.n])
            if assessment.verdict.action != "deny":
                gate.commit(call.id, assessment)
        return assessments

    @cached_property
    def _causes(self) -> dict[int, int]:
        gate, causes = Gate(self.policy), {}
        givers: dict[tuple[Slot, str], int] = {}  # the denied call that last fed each place
        for call, result in self._timeline:
            before = {slot: gate.marking(slot) for slot in self.assessments[call.n].plans}
            if result:
                self._settle(gate, call, result, "unknown")
            else:
                lifted = gate.assess(self.readings[call.n])
                if cause := max(self._givers_of(call, lifted, givers), default=None):
                    causes[call.n] = cause
                gate.commit(call.id, lifted)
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
    def _doubts_about_outcomes(self) -> dict[int, str]:
        order = {n: position for position, n in enumerate(self.assessments)}
        suspects = [n for n in order if n in self._unknown and self.assessments[n].plans]
        doubts = {}
        guesses: tuple[Outcome, ...] = ("failed", "ok") if suspects else ()
        for guess in guesses:
            for n, other in self._run(guess).items():
                own = self.assessments[n]
                if other.verdict.action != own.verdict.action:
                    earlier = [each for each in suspects if order[each] < order[n]]
                    related = [e for e in earlier if self.assessments[e].plans.keys() & own.plans]
                    cause = (related or earlier)[-1]
                    doubts[n] = f"it hangs on call {cause}, whose outcome is unknown"
        return doubts

    def _doubt_about_input(self, call: RecordedCall) -> str | None:
        request = self.readings[call.n].request
        for book in self.policy.books:
            for field in book.fields_read(call.tool):
                if call.input is None:
                    return "its input was not recorded"
                if is_redacted(request.field(field) or ""):
                    return f"a secret was redacted from its {field}, which a map reads"
        return None
