"""`curt replay`: judge recorded calls again. None of them is executed."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from curt.analysis.call import AnalysedCall
from curt.analysis.session import analyse
from curt.model.events import STRICTNESS, Decision, Outcome
from curt.model.profiles import SHELL
from curt.model.session import Session
from curt.model.site import Site
from curt.model.timeline import RecordedStop
from curt.permissions.load import GivenPolicy, policy_from
from curt.policy.changes import Kind, PolicyChange, changes
from curt.policy.gate import Assessment
from curt.policy.policy import Policy
from curt.policy.verdict import Rule, Verdict
from curt.replayer.rerun import Judged, Rerun
from curt.sources.selection import GivenSessions, sessions_from
from curt.store.store import Store
from curt.support.codec import Json


class ReplaySummary(Struct):
    """The counts of a replay. They count calls, unless a field says otherwise."""

    sessions: int = 0
    calls: int = 0
    allow: int = 0
    warn: int = 0
    ask: int = 0
    deny: int = 0
    newly_denied: int = 0
    newly_allowed: int = 0
    unsure: int = 0
    rejected: int = 0  # never reached a gate, so they are not judged, and count under `allow`
    rewritten: int = 0
    loosened: int = 0  # calls and stops
    tightened: int = 0  # calls and stops
    left_out: int = 0  # sessions of a client that the policy has no rules for; not in `sessions`
    without_client_rules: int = 0  # sessions that only curt's own kinds of rule judged
    hook_failures: int = 0
    unseen: int = 0  # those of `unsure` whose only doubt is what curt could not look at


class ReplayedCall(Struct):
    """A call, with its earlier verdict and its verdict now."""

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
    because: int | None = None  # the earlier denied call that would have unlocked it
    unsure: str | None = None
    rewritten: Json | None = None
    cause: str | None = None
    was_cause: str | None = None
    unseen: bool = False  # whether `unsure` is only that curt could not look at something

    @property
    def is_notable(self) -> bool:
        return self.now != "allow" or self.was != "allow" or self.unsure is not None


class ReplayedStop(Struct):
    """The end of a turn, with its earlier verdict and its verdict now."""

    session: str
    n: int  # counts the session's stops
    after: int  # the number of the latest call before it
    said: str
    was: Decision = "allow"
    now: Decision = "allow"
    rule: str | None = None
    at: str | None = None
    reason: str | None = None
    because: int | None = None  # the earlier denied call that would have unlocked it
    unsure: str | None = None

    @property
    def is_notable(self) -> bool:
        return self.now != "allow" or self.was != "allow" or self.unsure is not None

    @property
    def is_newly_denied(self) -> bool:
        return self.now == "deny" and self.was != "deny"


class PromptCause(Struct):
    """One reason for which a client would stop to ask, and how often it would."""

    cause: str
    at: str | None  # set if the cause is a rule
    example: str  # the shortest call that it asks about
    now: int = 0
    was: int = 0


class PromptTally(Struct):
    """How often a client would stop to ask, and why."""

    now: int
    was: int | None  # None unless the replay is against another policy
    unasked: int  # calls that the other policy denies, and that would now simply run
    causes: list[PromptCause]  # the commonest first


class RuleTally(Struct):
    """How many calls and stops one rule decided, by verdict."""

    rule: str
    at: str
    text: str
    matched: int = 0  # all that it had a say in, whichever rule decided
    denied: int = 0
    asked: int = 0
    warned: int = 0
    allowed: int = 0


class RuleChange(Struct):
    """A rule that differs from the other policy's, and what history shows of that."""

    change: Kind
    rule: str
    at: str
    text: str
    was: str | None  # its old text, if that differs
    maps: list[str]  # the names whose maps differ
    matched: int = 0  # calls that either version had a say in
    loosened: int = 0  # verdicts that it changed, as is `tightened`
    tightened: int = 0


class Replay(Struct):
    """What a policy says of recorded sessions."""

    summary: ReplaySummary
    calls: list[ReplayedCall]
    rules: list[RuleTally]
    stops: list[ReplayedStop] = []
    changes: list[RuleChange] | None = None  # None unless it is against another policy
    prompts: PromptTally | None = None  # None unless the policy has a client's own rules


_LONGEST_QUOTE = 200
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
    return replay_with_reruns(policy, against, all_calls, session)[0]


def replay_with_reruns(
    policy: Policy, against: Policy | None, all_calls: bool, session: Session
) -> tuple[Replay, Rerun | None, Rerun | None]:
    """One session's replay, and its rerun under each policy. One that is left out has none."""
    report = total(policy, [], against)
    if not policy.judges(session.agent) or (against and not against.judges(session.agent)):
        report.summary.left_out = 1
        return report, None, None
    report.summary.sessions = 1
    report.summary.without_client_rules = int(policy.lacks_client_rules_for(session.agent))
    session = analyse(session)
    new = Rerun(session, policy, rival=against)
    old = Rerun(session, against, rival=policy) if against else None
    site = Site.of(session.project)
    for call in session.own_calls:
        replayed = _compare_call(session, call, new, old)
        _count(report, call, replayed, new)
        _count_shift(report.summary, replayed.was, replayed.now)
        if old and not call.event.rejected:
            _count_changes(report, old, new, call)
        if all_calls or replayed.is_notable:
            replayed.target = call.target_in(site.shorten)
            report.calls.append(replayed)
    for stop, replayed_stop in _compare_stops(new, old):
        _count_shift(report.summary, replayed_stop.was, replayed_stop.now)
        if old:
            _count_changes(report, old, new, stop)
        if stop in new.matches:
            _tally(report, new, stop)
        if all_calls or replayed_stop.is_notable:
            report.stops.append(replayed_stop)
    return report, new, old


def total(policy: Policy, parts: Iterable[Replay], against: Policy | None = None) -> Replay:
    """Add up the replays of single sessions."""
    tallies = [RuleTally(rule.name, rule.at, rule.text) for rule in policy.rules]
    report = Replay(ReplaySummary(), [], tallies)
    if against:
        report.changes = [_rule_change(change) for change in changes(against, policy)]
    for part in parts:
        report.calls += part.calls
        report.stops += part.stops
        for whole, counts in zip(_counters(report), _counters(part), strict=True):
            for field in counts.__struct_fields__:
                if isinstance(amount := getattr(counts, field), int):
                    _increment(whole, field, amount)
    if policy.predicts_prompts:
        report.prompts = _tally_prompts(report.calls, is_compared=against is not None)
    return report


def _counters(report: Replay) -> list[Struct]:
    return [report.summary, *report.rules, *(report.changes or ())]


def _rule_change(change: PolicyChange) -> RuleChange:
    rule = change.new or change.old
    assert rule
    was = change.old.text if change.old and change.old.text != rule.text else None
    return RuleChange(change.kind, rule.name, rule.at, rule.text, was, [*change.maps])


def _compare_call(
    session: Session, call: AnalysedCall, new: Rerun, old: Rerun | None
) -> ReplayedCall:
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
    if replayed.unsure:
        replayed.unseen = replayed.unsure in (new.unseen(call), old and old.unseen(call))
    return replayed


def _compare_stops(new: Rerun, old: Rerun | None) -> Iterator[tuple[RecordedStop, ReplayedStop]]:
    """The stops that are judged now or were before, without those inherited by a fork."""
    session = new.session
    for stop in session.stops:
        replayed = ReplayedStop(session.id, stop.n, stop.after, stop.said[:_LONGEST_QUOTE])
        if stop in new.matches:
            verdict = new.verdict(stop)
            replayed.now, replayed.rule = verdict.action, verdict.rule
            replayed.at, replayed.reason = verdict.at, verdict.reason
            replayed.because, replayed.unsure = new.because(stop), new.unsure(stop)
        if old and stop in old.matches:
            replayed.was = old.verdict(stop).action
            replayed.unsure = replayed.unsure or old.unsure(stop)
        elif not old and stop.verdict:
            replayed.was = stop.verdict.action
        if not stop.event.inherited and (stop in new.matches or replayed.is_notable):
            yield stop, replayed


def _tally_prompts(calls: Sequence[ReplayedCall], is_compared: bool) -> PromptTally:
    causes: dict[str | None, PromptCause] = {}

    def entry_for(cause: str | None, at: str | None, call: ReplayedCall) -> PromptCause:
        example = call.target if call.tool == SHELL else f"{call.tool} {call.target}"
        entry = causes.setdefault(cause, PromptCause(cause or "", at, example))
        entry.example = min(entry.example, example, key=len)
        return entry

    compared = calls if is_compared else []
    for call in calls:
        if call.now == "ask":
            entry_for(call.cause, call.at, call).now += 1
    for call in compared:
        if call.was == "ask":
            entry_for(call.was_cause, None, call).was += 1
    return PromptTally(
        now=sum(entry.now for entry in causes.values()),
        was=sum(entry.was for entry in causes.values()) if is_compared else None,
        unasked=sum(call.was == "deny" and call.now in ("allow", "warn") for call in compared),
        causes=sorted(causes.values(), key=lambda entry: (-entry.now, -entry.was, entry.cause)),
    )


def _count(report: Replay, call: AnalysedCall, replayed: ReplayedCall, rerun: Rerun) -> None:
    summary = report.summary
    summary.calls += 1
    _increment(summary, replayed.now)
    if replayed.now == "deny" and replayed.was != "deny":
        summary.newly_denied += 1
    if replayed.was == "deny" and replayed.now != "deny":
        summary.newly_allowed += 1
    summary.unsure += replayed.unsure is not None
    summary.unseen += replayed.unseen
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
    assert report.changes is not None
    for position, was, now in effects_of_changes(old, new, item):
        report.changes[position].matched += 1
        _count_shift(report.changes[position], was, now)


def effects_of_changes(
    old: Rerun, new: Rerun, item: Judged
) -> Iterator[tuple[int, Decision, Decision]]:
    """Each changed rule that had a say: its place in `Replay.changes`, and its two decisions.

    Those are given as the same, unless they moved the way that the verdict did.
    """
    before, after = old.assessments.get(item, _UNJUDGED), new.assessments.get(item, _UNJUDGED)
    involved = {rule for rule, _ in (*before.involved, *after.involved)}
    shift = STRICTNESS[after.verdict.action] - STRICTNESS[before.verdict.action]
    for position, change in enumerate(changes(old.policy, new.policy)):
        if change.old in involved or change.new in involved:
            was, now = _decision_of(change.old, before), _decision_of(change.new, after)
            # A client's allow rule works by lifting what would be said without it.
            if was == now == "allow":
                if not change.old and new.policy.can_lift_prompts(change.new):
                    was = before.verdict.action
                elif not change.new and old.policy.can_lift_prompts(change.old):
                    now = after.verdict.action
            is_credited = shift * (STRICTNESS[now] - STRICTNESS[was]) > 0
            yield position, was if is_credited else now, now


def _decision_of(rule: Rule | None, assessment: Assessment) -> Decision:
    return next((said.decision for said in assessment.objections if said.rule is rule), "allow")


def _increment(counts: Struct, field: str, amount: int = 1) -> None:
    setattr(counts, field, getattr(counts, field) + amount)
