"""Run one recorded session through the gate, and work out what each verdict hangs on.

Causes are found by experiment. The session is run again with every denial lifted, with every
unknown outcome filled in, or with a guess at each thing that was computed. The verdicts that
change are the ones that depended on those.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property

from msgspec.structs import replace

from curt.actions.request import Request
from curt.analysis.call import AnalysedCall
from curt.analysis.session import AnalysedSession, analyse
from curt.model.events import (
    Call,
    Decision,
    Event,
    ExceptionEvent,
    Outcome,
    PolicyEvent,
    Result,
    Stop,
)
from curt.model.session import Session
from curt.model.site import Site
from curt.model.timeline import RecordedMessage, RecordedStop
from curt.policy.gate import Assessment, Gate
from curt.policy.policy import Match, Policy
from curt.policy.verdict import Slot, Verdict

Judged = AnalysedCall | RecordedStop
# An event for the gate, and the judged call or stop that it begins or ends, if any.
Moment = tuple[Event, Judged | None]


class Rerun:
    """One session, judged under one policy.

    The keys of `matches` are what is judged: the calls that the client did not reject, and the
    stops if the policy has a rule on them.
    """

    def __init__(self, session: Session, policy: Policy, rival: Policy | None = None) -> None:
        """`rival` is the policy that this one is compared with.

        Its files are protected too. Otherwise an edit of either file would count as a difference.
        """
        self.policy = policy = policy.for_agent(session.agent)
        self.session = session = analyse(session)
        site = _site_of(session, policy)
        self._site = rival.placed_at(site) if rival else site
        self._calls = {call.id: call for call in session.calls if not call.event.rejected}
        stops = session.stops if policy.judges_stops else []
        judged: list[Judged] = [*self._calls.values(), *stops]
        self._live = {
            item: verdict
            for item in judged
            for verdict in item.verdicts
            if verdict.policy == policy.hash
        }
        if policy.hooks:
            from curt.permissions.hooks import consult

            consult(session, policy.hooks)
        self.matches = {item: self._match(item) for item in judged}
        self._unknown = {call for call in self._calls.values() if self._is_unknown(call)}

    @cached_property
    def assessments(self) -> dict[Judged, Assessment]:
        return self.run()

    def verdict(self, item: Judged) -> Verdict:
        return self.assessments[item].verdict

    def because(self, item: Judged) -> int | None:
        """The number of the earlier denied call that would have unlocked this."""
        return self._causes.get(item) if self.verdict(item).action == "deny" else None

    def unsure(self, item: Judged) -> str | None:
        """Why the verdict on this may be wrong."""
        return self._doubt(item) or self.unseen(item)

    def unseen(self, item: Judged) -> str | None:
        """What could not be looked at, if that is the only doubt about the verdict."""
        why = self.policy.unseen_in(self.matches[item], self.verdict(item).action)
        return why if why and not self._doubt(item) else None

    def _doubt(self, item: Judged) -> str | None:
        if why := self.matches[item].request.hook_uncertainty:
            return why
        if self.session.gap and self.policy.needs_history(self.matches[item]):
            return f"it depends on earlier calls, and some may be missing: {self.session.gap}"
        live = self._live.get(item)
        if item not in self._uncertainties and live and live.action != self.verdict(item).action:
            return (
                f"this same policy said {live.action} at the time,"
                " from another history or in another version of curt"
            )
        return self._uncertainties.get(item) or self.assessments[item].unsure

    def new_gate(self) -> Gate:
        return Gate.at(self._site, self.policy)

    def run(
        self,
        guess: Outcome = "unknown",
        matches: Mapping[Judged, Match] | None = None,
        decision: Decision | None = None,
    ) -> dict[Judged, Assessment]:
        """Judge every call and stop.

        `guess` stands for each unknown outcome, and `matches` replace the real ones. Given a
        `decision`, the gate acts as if that were every verdict.
        """
        gate, assessments = self.new_gate(), {}
        matches = {**self.matches, **matches} if matches else self.matches
        for event, item in self.moments(guess):
            if item and isinstance(event, Call | Stop):
                assessments[item] = gate.feed(event, matches[item], decision)
            else:
                gate.feed(event)
        return assessments

    def moments(self, guess: Outcome = "unknown") -> Iterator[Moment]:
        """The events to feed to the gate, with `guess` for each outcome that is unknown."""
        for event, item in self._moments:
            is_unknown_result = item in self._unknown and isinstance(event, Result)
            if item and is_unknown_result and (guess == "unknown" or self._changes_state(item)):
                event = replace(event, outcome=guess)
            yield event, item

    def _match(self, item: Judged) -> Match:
        if isinstance(item, RecordedStop):
            return self.policy.match_stop(Request.to_stop(item.event, self._site))
        live = self._live.get(item)
        request = item.request_at(self._site)
        if item.answers:  # some may be those of a rival's hooks
            request.answers = {hook: item.answers[hook] for hook in self.policy.hooks}
        return self.policy.match(request, live.names if live else None)

    def _is_unknown(self, call: AnalysedCall) -> bool:
        """Whether the outcome is unknown, as it also is where another policy blocked the call."""
        blocked = any(v.action == "deny" and v.mode == "enforce" for v in call.verdicts)
        return call.outcome == "unknown" or (blocked and call not in self._live)

    def _changes_state(self, item: Judged) -> bool:
        return any(opinion.changes_state for opinion in self.assessments[item].opinions.values())

    @cached_property
    def _moments(self) -> list[Moment]:
        """The session's events in order. Each judged call has exactly one result, after it."""
        moments: list[Moment] = []
        begun, early = set(), set()
        for item in self.session.numbered_timeline:
            if isinstance(item, AnalysedCall) and item.event.rejected:
                moments.append((item.event, None))
            elif isinstance(item, AnalysedCall):
                moments.append((item.event, item))
                begun.add(item)
                if item.result is None or item in early:
                    moments.append((item.result or Result(0, item.id, "unknown"), item))
            elif isinstance(item, Result) and (call := self._calls.get(item.call)):
                if call.result is item and call in begun:
                    moments.append((item, call))
                elif call.result is item:
                    early.add(call)  # stamped before its call, by another clock
            elif isinstance(item, ExceptionEvent):
                moments.append((item, None))
            elif isinstance(item, RecordedMessage):
                moments.append((item.event, None))
            elif isinstance(item, RecordedStop) and item in self.matches:
                moments.append((item.event, item))
        return moments

    @cached_property
    def _causes(self) -> dict[Judged, int]:
        """For each denial that follows from an earlier one, the number of that earlier call.

        It lets every call go ahead, and sees which denied call's tokens each denial waited on.
        """
        gate, causes = self.new_gate(), {}
        givers: dict[tuple[Slot, str], int] = {}  # the denied call that last fed each place
        for event, item in self.moments():
            if item is None:
                gate.feed(event)
                continue
            actual = self.assessments[item]
            slots = actual.involved if actual.verdict.action == "deny" else []
            before = gate.markings_of(slots)
            if isinstance(event, Call | Stop):
                lifted = gate.feed(event, self.matches[item], "allow")
                waits = _lifted_waits(actual, lifted)
                if found := [givers[wait] for wait in waits if wait in givers]:
                    causes[item] = max(found)
            else:
                gate.feed(event)
            if isinstance(event, Call) or (isinstance(event, Result) and event.outcome == "ok"):
                for slot, after in gate.markings_of(slots).items():
                    fed = (place for place, count in after.items() if count > before[slot][place])
                    givers |= {(slot, place): item.n for place in fed}
        return causes

    @cached_property
    def _uncertainties(self) -> dict[Judged, str]:
        """The verdicts that change under some guess at what is not known, each with why."""
        found: dict[Judged, str] = {}
        unknown: dict[Judged, str] = dict.fromkeys(
            filter(self._changes_state, self._unknown), "its outcome is unknown"
        )
        if unknown:
            found |= self._changed_in(self.run("failed"), unknown, may_blame_itself=False)
            found |= self._changed_in(self.run("ok"), unknown, may_blame_itself=False)
        # One run for each kind of guess, made in all the calls where it could be right.
        matches: dict[object, dict[Judged, Match]] = {}
        reasons: dict[object, dict[Judged, str]] = {}
        for item, match in self.matches.items():
            for kind, other, why in self.policy.alternatives(match):
                matches.setdefault(kind, {})[item] = other
                reasons.setdefault(kind, {})[item] = why
        for kind, guessed in matches.items():
            changed = self._changed_in(
                self.run(matches=guessed), reasons[kind], may_blame_itself=True
            )
            for item, why in changed.items():
                if item in guessed or item not in found:
                    found[item] = why
        return found

    def _changed_in(
        self,
        other_run: dict[Judged, Assessment],
        suspects: dict[Judged, str],
        may_blame_itself: bool,
    ) -> dict[Judged, str]:
        """The verdicts that differ in `other_run`, each with why.

        `suspects` are the calls at which that run guessed. The blame goes to the latest earlier
        one that shares a rule or, with `may_blame_itself`, to the call itself if it is a suspect.
        """
        changed, earlier = {}, list[Judged]()
        for item, other in other_run.items():
            differs = other.verdict.action != self.verdict(item).action
            if differs and may_blame_itself and item in suspects:
                changed[item] = suspects[item]
            elif differs and earlier:
                slots = set(other.involved)
                related = (
                    suspect
                    for suspect in reversed(earlier)
                    if slots & {*other_run[suspect].involved}
                )
                cause = next(related, earlier[-1])
                what = "an earlier stop" if isinstance(cause, RecordedStop) else f"call {cause.n}"
                changed[item] = f"it depends on {what}: {suspects[cause]}"
            if item in suspects:
                earlier.append(item)
        return changed


def _site_of(session: AnalysedSession, policy: Policy) -> Site:
    """The session's site, with the files protected that the hook protected under this policy."""
    own_files = tuple(
        path
        for event in session.events
        if isinstance(event, PolicyEvent) and event.hash == policy.hash
        for path in event.own_files
    )
    return policy.placed_at(replace(session.site, own_files=own_files))


def _lifted_waits(actual: Assessment, lifted: Assessment) -> list[tuple[Slot, str]]:
    """The places that a call's deciding objection waits on, if it is gone from `lifted`."""
    if not actual.objections:
        return []
    first = actual.objections[0]
    if any(
        other._replace(reason=first.reason, rests_on=first.rests_on) == first
        for other in lifted.objections
    ):
        return []
    return [(first.slot, place) for place in first.waits_on]
