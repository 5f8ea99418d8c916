"""`curt replay`: judge recorded calls again. Nothing is executed."""

from collections.abc import Iterable

from msgspec import Struct

from curt.model.events import Decision, Outcome
from curt.model.session import RecordedCall, Session
from curt.model.site import Site
from curt.policy.policy import Policy
from curt.replayer.rerun import Rerun
from curt.replayer.stops import ReplayedStop, compare_stops
from curt.support.codec import Json


class ReplaySummary(Struct):
    """`rejected` calls never reached a gate. They are not judged, and count under `allow`."""

    sessions: int = 0
    calls: int = 0
    allow: int = 0
    warn: int = 0
    ask: int = 0
    deny: int = 0
    newly_denied: int = 0
    newly_allowed: int = 0
    unsure: int = 0
    rejected: int = 0
    rewritten: int = 0


class ReplayedCall(Struct):
    session: str
    n: int
    id: str
    tool: str
    target: str
    outcome: Outcome
    was: Decision
    now: Decision = "allow"
    rule: str | None = None
    at: str | None = None
    reason: str | None = None
    because: int | None = None
    unsure: str | None = None
    rewritten: Json | None = None

    @property
    def is_notable(self) -> bool:
        return self.now != "allow" or self.was != "allow" or self.unsure is not None


class RuleTally(Struct):
    """`matched` counts the calls and stops that a rule had a say in, the rest those it decided."""

    rule: str
    at: str
    text: str
    matched: int = 0
    denied: int = 0
    asked: int = 0
    warned: int = 0


class Replay(Struct):
    summary: ReplaySummary
    calls: list[ReplayedCall]
    rules: list[RuleTally]
    stops: list[ReplayedStop] = []


_TALLY_FIELDS = {"deny": "denied", "ask": "asked", "warn": "warned"}


def replay(
    sessions: Session | Iterable[Session],
    policy: Policy,
    against: Policy | None = None,
    *,
    all_calls: bool = False,
) -> Replay:
    """What `policy` says of each call, beside what was recorded or what `against` says."""
    given = [sessions] if isinstance(sessions, Session) else sessions
    return total(policy, (replay_one(policy, against, all_calls, each) for each in given))


def replay_one(policy: Policy, against: Policy | None, all_calls: bool, session: Session) -> Replay:
    report = total(policy, [])
    report.summary.sessions = 1
    new = Rerun(session, policy)
    old = Rerun(session, against) if against else None
    site = Site.of(session.project)
    for call in session.own_calls:
        replayed = _compare(session, call, new, old)
        _count(report, call, replayed, new)
        if all_calls or replayed.is_notable:
            replayed.target = call.target_in(site.shorten)
            report.calls.append(replayed)
    for stop, key in compare_stops(session, new, old):
        if key in new.matches:
            _tally(report, new, key)
        if all_calls or stop.is_notable:
            report.stops.append(stop)
    return report


def total(policy: Policy, parts: Iterable[Replay]) -> Replay:
    tallies = [RuleTally(rule.name, rule.at, rule.text) for rule in policy.rules]
    report = Replay(ReplaySummary(), [], tallies)
    for part in parts:
        report.calls += part.calls
        report.stops += part.stops
        for whole, own in zip([report.summary, *tallies], [part.summary, *part.rules], strict=True):
            for field in own.__struct_fields__:
                if isinstance(amount := getattr(own, field), int):
                    _increment(whole, field, amount)
    return report


def _compare(session: Session, call: RecordedCall, new: Rerun, old: Rerun | None) -> ReplayedCall:
    replayed = ReplayedCall(session.id, call.n, call.id, call.tool, "", call.outcome, "allow")
    if call.event.rejected:
        return replayed
    verdict = new.verdict(call.n)
    replayed.now, replayed.rule = verdict.action, verdict.rule
    replayed.at, replayed.reason, replayed.rewritten = verdict.at, verdict.reason, verdict.input
    replayed.because, replayed.unsure = new.because(call.n), new.unsure(call.n)
    if old:
        replayed.was = old.verdict(call.n).action
        replayed.unsure = replayed.unsure or old.unsure(call.n)
    elif call.verdict:
        replayed.was = call.verdict.action
    return replayed


def _count(report: Replay, call: RecordedCall, replayed: ReplayedCall, rerun: Rerun) -> None:
    summary = report.summary
    summary.calls += 1
    _increment(summary, replayed.now)
    summary.newly_denied += replayed.now == "deny" != replayed.was
    summary.newly_allowed += replayed.was == "deny" != replayed.now
    summary.unsure += replayed.unsure is not None
    summary.rewritten += replayed.rewritten is not None
    if call.event.rejected:
        summary.rejected += 1
    else:
        _tally(report, rerun, call.n)


def _tally(report: Replay, rerun: Rerun, n: int) -> None:
    assessment = rerun.assessments[n]
    positions = rerun.policy.positions
    for rule in {rule for rule, _ in assessment.involved}:
        report.rules[positions[rule]].matched += 1
    if assessment.objections and (rule := assessment.objections[0].rule) in positions:
        _increment(report.rules[positions[rule]], _TALLY_FIELDS[assessment.verdict.action])


def _increment(counts: Struct, field: str, amount: int = 1) -> None:
    setattr(counts, field, getattr(counts, field) + amount)
