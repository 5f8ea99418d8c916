"""`curt replay --explain`: everything that went into the verdict on one call."""

from collections.abc import Mapping, Set
from contextlib import suppress

from msgspec import Struct

from curt.actions.nesting import place_of
from curt.analysis.call import AnalysedCall
from curt.analysis.session import analyse
from curt.errors import CurtError
from curt.model.events import Call, Decision, Outcome, PolicyEvent
from curt.model.session import Session
from curt.model.site import Site
from curt.policy.gate import Assessment, Gate
from curt.policy.load import compile_enforceable, from_storage
from curt.policy.nets.net import Marking, NetRule
from curt.policy.policy import Match, Policy
from curt.policy.verdict import Slot
from curt.replayer.rerun import Judged, Rerun

# By the number of a call: each net's position among the policy's rules, and its tokens.
DenyingNets = dict[int, list[tuple[int, Marking]]]


class ActionAccount(Struct):
    """One action of a call, and the names that the policy gives it."""

    kind: str
    text: str
    names: list[str]
    unproven: str | None  # why the call's success would not prove that this action succeeded
    source: str | None = None  # its place in a script or a file of tasks


class NetAccount(Struct):
    """One rule's part in a verdict, and its tokens before and after the call."""

    rule: str
    at: str
    text: str
    file: str | None  # set for a `per file` rule
    involved: bool
    says: Decision
    before: Marking
    after: Marking  # once the call has ended


class Explanation(Struct):
    session: str
    n: int
    tool: str
    target: str
    outcome: Outcome
    now: Decision
    rule: str | None
    reason: str | None
    because: int | None
    unsure: str | None
    actions: list[ActionAccount]
    nets: list[NetAccount]


def explain(session: Session, policy: Policy, n: int) -> Explanation:
    session = analyse(session)
    if not 1 <= n <= len(session.calls):
        raise CurtError(f"there is no call {n}: this session has {len(session.calls)}")
    call = session.calls[n - 1]
    if call.event.rejected:
        raise CurtError(f"the client rejected call {n} before any hook saw it, so it is not judged")
    if not policy.judges(session.agent):
        raise CurtError(f"these are another client's rules, and this session is {session.agent}'s")
    rerun = Rerun(session, policy)
    verdict = rerun.verdict(call)
    return Explanation(
        session=session.id,
        n=n,
        tool=call.tool,
        target=call.target_in(Site.of(session.project).shorten),
        outcome=call.outcome,
        now=verdict.action,
        rule=verdict.rule,
        reason=verdict.reason,
        because=rerun.because(call),
        unsure=rerun.unsure(call),
        actions=actions_of(rerun.matches[call]),
        nets=list(_net_accounts(rerun, {call})[call].values()),
    )


def recorded_policy(session: Session) -> Policy | None:
    """The policy that ran live, if there was just one and it is not Python, which would run."""
    used = {event.hash: event for event in session.events if isinstance(event, PolicyEvent)}
    sources = [source for event in used.values() for source in event.sources]
    if len(used) == 1 and all(source.kind in ("pr", "rules", "json", "toml") for source in sources):
        with suppress(CurtError):
            return compile_enforceable(tuple(map(from_storage, sources)))
    return None


def denying_nets(rerun: Rerun, denials: Mapping[int, str | None]) -> DenyingNets:
    """The nets that deny each of these calls, given as its number and the rule that denied it.

    A call is left out if the rerun does not decide it by that same rule.
    """
    calls = (rerun.session.calls[n - 1] for n in denials)
    agreed = {
        call
        for call in calls
        if call in rerun.matches and rerun.verdict(call).rule == denials[call.n]
    }
    return {
        call.n: [
            (rerun.policy.positions[rule], account.before)
            for (rule, _), account in accounts.items()
            if account.says == "deny" and isinstance(rule, NetRule)
        ]
        for call, accounts in _net_accounts(rerun, agreed).items()
    }


def actions_of(match: Match) -> list[ActionAccount]:
    accounts = []
    for position, action in enumerate(match.request.actions):
        tags = (tag for file in match.tags if position < len(file) for tag in file[position])
        names = list(dict.fromkeys([*action.names, *tags]))
        unproven, source = action.unproven or None, place_of(action, match.request.site)
        accounts.append(ActionAccount(action.kind, str(action), names, unproven, source))
    return accounts


def _net_accounts(rerun: Rerun, wanted: Set[AnalysedCall]) -> dict[Judged, dict[Slot, NetAccount]]:
    """Every rule's part in each of these calls."""
    gate, accounts = rerun.new_gate(), {}
    for event, call in rerun.moments():
        if call and isinstance(event, Call):
            if call in wanted:
                accounts[call] = _accounts_before(gate, rerun.assessments[call])
            gate.feed(event, rerun.matches[call])
        else:
            gate.feed(event)
        if call and call in wanted and rerun.verdict(call).action != "deny":
            for slot, marking in gate.markings_of(rerun.assessments[call].involved).items():
                accounts[call][slot].after = marking
    return accounts


def _accounts_before(gate: Gate, assessment: Assessment) -> dict[Slot, NetAccount]:
    says = {said.slot: said.decision for said in reversed(assessment.objections)}
    involved, slots = assessment.involved, list[Slot]()
    for rule in gate.policy.rules_to_explain({rule for rule, _ in involved}):
        files = sorted(file for other, file in involved if other is rule)
        slots += [(rule, file) for file in files or [""]]
    return {
        (rule, file): NetAccount(
            rule=rule.name,
            at=rule.at,
            text=rule.text,
            file=file or None,
            involved=(rule, file) in involved,
            says=says.get((rule, file), "allow"),
            before=marking,
            after=marking,
        )
        for (rule, file), marking in gate.markings_of(slots).items()
    }
