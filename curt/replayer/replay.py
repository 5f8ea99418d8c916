"""`curt replay`: judge recorded calls again. None of them is executed."""

from collections.abc import Iterable

from msgspec import Struct

from curt.analysis.call import AnalysedCall
from curt.analysis.session import analyse
from curt.model.events import STRICTNESS, Decision, Outcome
from curt.model.session import Session
from curt.model.site import Site
from curt.permissions.load import GivenPolicy, policy_from
from curt.policy.changes import Kind, PolicyChange, changes
from curt.policy.gate import Assessment
from curt.policy.policy import Policy
from curt.policy.verdict import Rule, Verdict
from curt.replayer.prompts import PromptTally, prompts_in
from curt.replayer.rerun import Judged, Rerun
from curt.replayer.stops import ReplayedStop, compare_stops
from curt.sources.selection import GivenSessions, sessions_from
from curt.store.store import Store
from curt.support.codec import Json


class ReplaySummary(Struct):
    """`rejected` calls never reached a gate. They are not judged, and count under `allow`.

    `loosened` and `tightened` count stops too. The other fields count only calls.

    `left_out` counts the sessions of a client that a policy has no rules for. They are not among
    `sessions`. Those `without_client_rules` are, but only curt's own kinds of rule judged them.
    """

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
    loosened: int = 0
    tightened: int = 0
    left_out: int = 0
    without_client_rules: int = 0
    hook_failures: int = 0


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
    cause: str | None = None
    was_cause: str | None = None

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
    allowed: int = 0


class RuleChange(Struct):
    """A rule that differs from the other policy's, and what history shows of that.

    `was` is its old text, if that differs, and `maps` are the names whose maps differ. `matched`
    counts the calls that either version had a say in, the others the verdicts that it changed.
    """

    change: Kind
    rule: str
    at: str
    text: str
    was: str | None
    maps: list[str]
    matched: int = 0
    loosened: int = 0
    tightened: int = 0


class Replay(Struct):
    """`changes` is None unless the replay is against another policy.

    `prompts` is None unless a client's own rules are among the policy's.
    """

    summary: ReplaySummary
    calls: list[ReplayedCall]
    rules: list[RuleTally]
    stops: list[ReplayedStop] = []
    changes: list[RuleChange] | None = None
    prompts: PromptTally | None = None


_UNJUDGED = Assessment(Verdict(), [], {})  # a stop, under a policy with no rule on stops
_TALLY_FIELDS = {"deny": "denied", "ask": "asked", "warn": "warned", "allow": "allowed"}


def replay(
    sessions: GivenSessions,
    policy: GivenPolicy,
    against: GivenPolicy | None = None,
    *,
    all_calls: bool = False,
) -> Replay:
    """What `policy` says of each call, beside what was recorded or what `against` says."""
    new = policy_from(policy, "`policy`")
    old = None if against is None else policy_from(against, "`against`")
    given = sessions_from(sessions, Store())
    return total(new, (replay_one(new, old, all_calls, session) for session in given), old)


def replay_one(policy: Policy, against: Policy | None, all_calls: bool, session: Session) -> Replay:
    return replay_with_rerun(policy, against, all_calls, session)[0]


def replay_with_rerun(
    policy: Policy, against: Policy | None, all_calls: bool, session: Session
) -> tuple[Replay, Rerun | None]:
    """One session's replay, and its rerun under `policy`. One that is left out has none."""
    report = total(policy, [], against)
    if not policy.judges(session.agent) or (against and not against.judges(session.agent)):
        report.summary.left_out = 1
        return report, None
    report.summary.sessions = 1
    report.summary.without_client_rules = int(policy.lacks_client_rules_for(session.agent))
    session = analyse(session)
    new = Rerun(session, policy, rival=against)
    old = Rerun(session, against, rival=policy) if against else None
    site = Site.of(session.project)
    for call in session.own_calls:
        replayed = _compare(session, call, new, old)
        _count(report, call, replayed, new)
        _count_shift(report.summary, replayed.was, replayed.now)
        if old and not call.event.rejected:
            _count_changes(report, old, new, call)
        if all_calls or replayed.is_notable:
            replayed.target = call.target_in(site.shorten)
            report.calls.append(replayed)
    for stop, replayed_stop in compare_stops(new, old):
        _count_shift(report.summary, replayed_stop.was, replayed_stop.now)
        if old:
            _count_changes(report, old, new, stop)
        if stop in new.matches:
            _tally(report, new, stop)
        if all_calls or replayed_stop.is_notable:
            report.stops.append(replayed_stop)
    return report, new


def total(policy: Policy, parts: Iterable[Replay], against: Policy | None = None) -> Replay:
    tallies = [RuleTally(rule.name, rule.at, rule.text) for rule in policy.rules]
    report = Replay(ReplaySummary(), [], tallies)
    if against:
        report.changes = [_described(change) for change in changes(against, policy)]
    for part in parts:
        report.calls += part.calls
        report.stops += part.stops
        for whole, counts in zip(_counters(report), _counters(part), strict=True):
            for field in counts.__struct_fields__:
                if isinstance(amount := getattr(counts, field), int):
                    _increment(whole, field, amount)
    if policy.predicts_prompts:
        report.prompts = prompts_in(report.calls, is_compared=against is not None)
    return report


def _counters(report: Replay) -> list[Struct]:
    return [report.summary, *report.rules, *(report.changes or ())]


def _described(change: PolicyChange) -> RuleChange:
    rule = change.new or change.old
    assert rule
    was = change.old.text if change.old and change.old.text != rule.text else None
    return RuleChange(change.kind, rule.name, rule.at, rule.text, was, [*change.maps])


def _compare(session: Session, call: AnalysedCall, new: Rerun, old: Rerun | None) -> ReplayedCall:
    replayed = ReplayedCall(session.id, call.n, call.id, call.tool, "", call.outcome, "allow")
    if call.event.rejected:
        return replayed
    verdict = new.verdict(call)
    replayed.now, replayed.rule = verdict.action, verdict.rule
    replayed.at, replayed.reason, replayed.rewritten = verdict.at, verdict.reason, verdict.input
    replayed.because, replayed.unsure = new.because(call), new.unsure(call)
    replayed.cause = new.assessments[call].cause
    if old:
        replayed.was, replayed.was_cause = old.verdict(call).action, old.assessments[call].cause
        replayed.unsure = replayed.unsure or old.unsure(call)
    elif call.verdict:
        replayed.was = call.verdict.action
    return replayed


def _count(report: Replay, call: AnalysedCall, replayed: ReplayedCall, rerun: Rerun) -> None:
    summary = report.summary
    summary.calls += 1
    _increment(summary, replayed.now)
    if replayed.now == "deny" and replayed.was != "deny":
        summary.newly_denied += 1
    if replayed.was == "deny" and replayed.now != "deny":
        summary.newly_allowed += 1
    summary.unsure += replayed.unsure is not None
    summary.hook_failures += any(answer.failure for answer in call.answers.values())
    summary.rewritten += replayed.rewritten is not None
    if call.event.rejected:
        summary.rejected += 1
    else:
        _tally(report, rerun, call)


def _tally(report: Replay, rerun: Rerun, item: Judged) -> None:
    assessment = rerun.assessments[item]
    positions = rerun.policy.positions
    for rule in {rule for rule, _ in assessment.involved}:
        report.rules[positions[rule]].matched += 1
    if assessment.objections and (rule := assessment.objections[0].rule) in positions:
        _increment(report.rules[positions[rule]], _TALLY_FIELDS[assessment.verdict.action])


def _count_shift(counts: ReplaySummary | RuleChange, was: Decision, now: Decision) -> None:
    counts.loosened += STRICTNESS[now] < STRICTNESS[was]
    counts.tightened += STRICTNESS[now] > STRICTNESS[was]


def _count_changes(report: Replay, old: Rerun, new: Rerun, item: Judged) -> None:
    """A changed verdict is put down to each changed rule whose own say moved the same way."""
    before, after = old.assessments.get(item, _UNJUDGED), new.assessments.get(item, _UNJUDGED)
    involved = {rule for rule, _ in (*before.involved, *after.involved)}
    shift = STRICTNESS[after.verdict.action] - STRICTNESS[before.verdict.action]
    for change, counts in zip(changes(old.policy, new.policy), report.changes or (), strict=True):
        if change.old in involved or change.new in involved:
            counts.matched += 1
            was, now = _say_of(change.old, before), _say_of(change.new, after)
            # A client's allow rule works by lifting what would be said without it.
            if was == now == "allow" and not change.old and new.policy.can_lift_prompts(change.new):
                was = before.verdict.action
            elif (
                was == now == "allow" and not change.new and old.policy.can_lift_prompts(change.old)
            ):
                now = after.verdict.action
            if shift * (STRICTNESS[now] - STRICTNESS[was]) > 0:
                _count_shift(counts, was, now)


def _say_of(rule: Rule | None, assessment: Assessment) -> Decision:
    return next((said.decision for said in assessment.objections if said.rule is rule), "allow")


def _increment(counts: Struct, field: str, amount: int = 1) -> None:
    setattr(counts, field, getattr(counts, field) + amount)
