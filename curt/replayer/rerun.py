"""Run one recorded session through the gate, and work out what each verdict hangs on.

Causes are found by experiment. The session is run again with every denial lifted, with every
unknown outcome filled in, or with a guess at each thing that was computed. The verdicts that
change are the ones that depended on those.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property

from msgspec.structs import replace

from curt.actions.request import Request
from curt.model.events import Call, Decision, Event, Message, Outcome, PolicyEvent, Result, Stop
from curt.model.session import RecordedCall, Session
from curt.model.site import Site
from curt.model.stops import RecordedStop
from curt.policy.gate import Assessment, Gate
from curt.policy.policy import Match, Policy
from curt.policy.verdict import Slot, Verdict

# An event, and the number of the call that it begins or ends. 0 if it is of no judged call.
Moment = tuple[Event, int]


def key_of(stop: RecordedStop) -> int:
    """What stands for a stop wherever a rerun takes the number of a call."""
    return -stop.n


class Rerun:
    """Calls are keyed by number. Those that the client rejected are not judged, and are absent."""

    def __init__(self, session: Session, policy: Policy, rival: Policy | None = None) -> None:
        """A `rival`'s files are protected too, so that a file's name sets no two policies apart."""
        self.policy = policy = policy.for_agent(session.agent)
        self._session = session
        site = _site_of(session, policy)
        self._site = rival.placed_at(site) if rival else site
        self._calls = {call.id: call for call in session.calls if not call.event.rejected}
        self._stops = {key_of(stop): stop for stop in session.stops} if policy.judges_stops else {}
        recorded = {call.n: call.verdicts for call in self._calls.values()}
        recorded |= {key: stop.verdicts for key, stop in self._stops.items()}
        self._live = {
            n: verdict
            for n, verdicts in recorded.items()
            for verdict in verdicts
            if verdict.policy == policy.hash
        }
        if policy.hooks:
            from curt.replayer.hooks import consult

            consult(session, policy.hooks)
        self.matches = {call.n: self._match(call) for call in self._calls.values()}
        for key, stop in self._stops.items():
            self.matches[key] = policy.match_stop(Request.to_stop(stop.event, self._site))
        self._unknown = {call.n for call in self._calls.values() if self._is_unknown(call)}

    @cached_property
    def assessments(self) -> dict[int, Assessment]:
        return self.run()

    def verdict(self, n: int) -> Verdict:
        return self.assessments[n].verdict

    def because(self, n: int) -> int | None:
        """The earlier denied call that would have unlocked this one."""
        return self._causes.get(n) if self.verdict(n).action == "deny" else None

    def unsure(self, n: int) -> str | None:
        """Why the verdict on this call may be wrong."""
        if why := self.matches[n].request.hook_uncertainty:
            return why
        if self._session.gap and self.policy.needs_history(self.matches[n]):
            return f"it depends on earlier calls, and some may be missing: {self._session.gap}"
        live = self._live.get(n)
        if n not in self._uncertainties and live and live.action != self.verdict(n).action:
            return (
                f"this same policy said {live.action} at the time,"
                " from another history or in another version of curt"
            )
        return self._uncertainties.get(n) or self.assessments[n].unsure

    def new_gate(self) -> Gate:
        return Gate.at(self._site, self.policy)

    def run(
        self,
        guess: Outcome = "unknown",
        matches: Mapping[int, Match] | None = None,
        decision: Decision | None = None,
    ) -> dict[int, Assessment]:
        """Judge every call, with other `matches` for some, or acting on one `decision` for all."""
        gate, assessments = self.new_gate(), {}
        matches = {**self.matches, **matches} if matches else self.matches
        for event, n in self.moments(guess):
            if n and isinstance(event, Call | Stop):
                assessments[n] = gate.feed(event, matches[n], decision)
            else:
                gate.feed(event)
        return assessments

    def moments(self, guess: Outcome = "unknown") -> Iterator[Moment]:
        """What the gate is fed, with `guess` for each outcome that is unknown."""
        for event, n in self._timeline:
            is_guessed = n in self._unknown and (guess == "unknown" or self._changes_state(n))
            if is_guessed and isinstance(event, Result):
                event = replace(event, outcome=guess)
            yield event, n

    def _match(self, call: RecordedCall) -> Match:
        live = self._live.get(call.n)
        request = Request.of(call.event, self._site)
        if call.answers:  # some may be those of a rival's hooks
            request.answers = {each: call.answers[each] for each in self.policy.hooks}
        return self.policy.match(request, live.names if live else None)

    def _is_unknown(self, call: RecordedCall) -> bool:
        """That includes a call which some other policy blocked: it might have ended any way."""
        blocked = any(v.action == "deny" and v.mode == "enforce" for v in call.verdicts)
        return call.outcome == "unknown" or (blocked and call.n not in self._live)

    def _changes_state(self, n: int) -> bool:
        return any(opinion.changes_state for opinion in self.assessments[n].opinions.values())

    @cached_property
    def _timeline(self) -> list[Moment]:
        """Each judged call gets exactly one result, and gets it after it began."""
        moments: list[Moment] = []
        begun, early = set(), set()
        rejected = {id(call.event) for call in self._session.calls if call.event.rejected}
        stops = {id(stop.event): key for key, stop in self._stops.items()}
        for event in self._session.timeline_with_stops if stops else self._session.timeline:
            if id(event) in rejected or isinstance(event, Message):
                moments.append((event, 0))
            elif id(event) in stops:
                moments.append((event, stops[id(event)]))
            elif isinstance(event, Call):
                if (call := self._calls.get(event.id)) and call.event is event:
                    moments.append((event, call.n))
                    begun.add(call.n)
                    if call.result is None or call.n in early:
                        moments.append((call.result or Result(0, call.id, "unknown"), call.n))
            elif isinstance(event, Result) and (call := self._calls.get(event.call)):
                if call.result is event and call.n in begun:
                    moments.append((event, call.n))
                elif call.result is event:
                    early.add(call.n)  # by another clock than its call's
        return moments

    @cached_property
    def _causes(self) -> dict[int, int]:
        """Let every call go ahead, and see which denied call's tokens each denial waited on."""
        gate, causes = self.new_gate(), {}
        givers: dict[tuple[Slot, str], int] = {}  # the denied call that last fed each place
        for event, n in self.moments():
            is_denied = bool(n) and self.verdict(n).action == "deny"
            slots = self.assessments[n].involved if is_denied else []
            before = gate.markings_of(slots)
            if n and isinstance(event, Call | Stop):
                lifted = gate.feed(event, self.matches[n], "allow")
                waits = _lifted_waits(self.assessments[n], lifted)
                if found := [givers[each] for each in waits if each in givers]:
                    causes[n] = max(found)
            else:
                gate.feed(event)
            if n > 0 and (not isinstance(event, Result) or event.outcome == "ok"):
                for slot, after in gate.markings_of(slots).items():
                    fed = (place for place, count in after.items() if count > before[slot][place])
                    givers |= {(slot, place): n for place in fed}
        return causes

    @cached_property
    def _uncertainties(self) -> dict[int, str]:
        found: dict[int, str] = {}
        unknown = {n: "its outcome is unknown" for n in self._unknown if self._changes_state(n)}
        if unknown:
            found |= self._changed_in(self.run("failed"), unknown, of_itself=False)
            found |= self._changed_in(self.run("ok"), unknown, of_itself=False)
        # One run for each kind of guess, made in all the calls where it could be right.
        matches: dict[object, dict[int, Match]] = {}
        reasons: dict[object, dict[int, str]] = {}
        for n, match in self.matches.items():
            for kind, other, why in self.policy.alternatives(match):
                matches.setdefault(kind, {})[n] = other
                reasons.setdefault(kind, {})[n] = why
        for kind, guessed in matches.items():
            changed = self._changed_in(self.run(matches=guessed), reasons[kind], of_itself=True)
            found |= {n: why for n, why in changed.items() if n in guessed or n not in found}
        return found

    def _changed_in(
        self, other_run: dict[int, Assessment], suspects: dict[int, str], of_itself: bool
    ) -> dict[int, str]:
        """Why each verdict that differs does so: the latest suspect that shares a rule with it."""
        changed, earlier = {}, list[int]()
        for n, other in other_run.items():
            differs = other.verdict.action != self.verdict(n).action
            if differs and of_itself and n in suspects:
                changed[n] = suspects[n]
            elif differs and earlier:
                slots = set(other.involved)
                related = (
                    each for each in reversed(earlier) if slots & {*other_run[each].involved}
                )
                cause = next(related, earlier[-1])
                what = f"call {cause}" if cause > 0 else "an earlier stop"
                changed[n] = f"it depends on {what}: {suspects[cause]}"
            if n in suspects:
                earlier.append(n)
        return changed


def _site_of(session: Session, policy: Policy) -> Site:
    """What the hook protected stays protected, whichever policy is tried."""
    recorded = [event for event in session.events if isinstance(event, PolicyEvent)]
    own_files = (path for each in recorded if each.hash == policy.hash for path in each.own_files)
    protected = (path for each in recorded for path in (*each.own_files, *each.protected))
    site = Site.recorded(session.header)
    return policy.placed_at(replace(site, own_files=tuple(own_files), protected=tuple(protected)))


def _lifted_waits(actual: Assessment, lifted: Assessment) -> list[tuple[Slot, str]]:
    """The places that a call's deciding objection waits on, if it is gone from `lifted`."""
    if not actual.objections:
        return []
    first = actual.objections[0]
    if any(each._replace(reason=first.reason) == first for each in lifted.objections):
        return []
    return [(first.slot, place) for place in first.waits_on]
