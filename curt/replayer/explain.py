"""`curt replay --explain`: everything that went into the verdict on one call."""

from collections.abc import Mapping
from contextlib import suppress

from msgspec import Struct

from curt.errors import CurtError
from curt.model.events import Call, Decision, Outcome, PolicyEvent
from curt.model.session import Session
from curt.model.site import Site
from curt.policy.gate import Assessment, Gate
from curt.policy.load import compile_sources, from_storage
from curt.policy.nets.net import Marking, NetRule
from curt.policy.policy import Match, Policy
from curt.policy.verdict import Slot
from curt.replayer.rerun import Rerun


class ActionAccount(Struct):
    """`unproven` says why the call's success would not show this action's."""

    kind: str
    text: str
    names: list[str]
    unproven: str | None


class NetAccount(Struct):
    """`after` is the marking once the call has ended. `file` is set for a `per file` rule."""

    rule: str
    at: str
    text: str
    file: str | None
    involved: bool
    says: Decision
    before: Marking
    after: Marking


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
    if not 1 <= n <= len(session.calls):
        raise CurtError(f"there is no call {n}: this session has {len(session.calls)}")
    call = session.calls[n - 1]
    if call.event.rejected:
        raise CurtError(f"the client rejected call {n} before any hook saw it, so it is not judged")
    if not policy.judges(session.agent):
        raise CurtError(f"these are another client's rules, and this session is {session.agent}'s")
    rerun = Rerun(session, policy)
    verdict = rerun.verdict(n)
    return Explanation(
        session=session.id,
        n=n,
        tool=call.tool,
        target=call.target_in(Site.of(session.project).shorten),
        outcome=call.outcome,
        now=verdict.action,
        rule=verdict.rule,
        reason=verdict.reason,
        because=rerun.because(n),
        unsure=rerun.unsure(n),
        actions=actions_of(rerun.matches[n]),
        nets=list(_net_accounts(rerun, {n})[n].values()),
    )


def recorded_policy(session: Session) -> Policy | None:
    """The policy that ran live, if there was just one. One in Python is code, and is not run."""
    used = {event.hash: event for event in session.events if isinstance(event, PolicyEvent)}
    sources = [source for event in used.values() for source in event.sources]
    if len(used) == 1 and all(source.kind in ("pr", "rules", "json", "toml") for source in sources):
        with suppress(CurtError):
            return compile_sources(tuple(map(from_storage, sources)))
    return None


def denying_nets(
    session: Session, policy: Policy, denials: Mapping[int, str | None]
) -> dict[int, list[tuple[NetRule, Marking]]]:
    """The nets that deny each call, with their tokens, where `policy` denies it by that rule."""
    rerun = Rerun(session, policy)
    agreed = {n for n in denials if n in rerun.matches and rerun.verdict(n).rule == denials[n]}
    return {
        n: [
            (rule, account.before)
            for (rule, _), account in accounts.items()
            if account.says == "deny" and isinstance(rule, NetRule)
        ]
        for n, accounts in _net_accounts(rerun, agreed).items()
    }


def actions_of(match: Match) -> list[ActionAccount]:
    accounts = []
    for position, action in enumerate(match.request.actions):
        tags = (tag for file in match.tags if position < len(file) for tag in file[position])
        names = list(dict.fromkeys([*action.names, *tags]))
        accounts.append(ActionAccount(action.kind, str(action), names, action.unproven or None))
    return accounts


def _net_accounts(rerun: Rerun, wanted: set[int]) -> dict[int, dict[Slot, NetAccount]]:
    """Every rule's part in each of these calls."""
    gate, accounts = rerun.new_gate(), {}
    for event, n in rerun.moments():
        if n and isinstance(event, Call):
            if n in wanted:
                accounts[n] = _accounts_before(gate, rerun.assessments[n])
            gate.feed(event, rerun.matches[n])
        else:
            gate.feed(event)
        if n in wanted and rerun.verdict(n).action != "deny":
            for slot, marking in gate.markings_of(rerun.assessments[n].involved).items():
                accounts[n][slot].after = marking
    return accounts


def _accounts_before(gate: Gate, assessment: Assessment) -> dict[Slot, NetAccount]:
    says = {each.slot: each.decision for each in reversed(assessment.objections)}
    involved, slots = assessment.involved, list[Slot]()
    for rule in gate.policy.rules:
        files = sorted(file for each, file in involved if each is rule)
        if files or rule not in gate.policy.native_rules:  # those hold no tokens, and are many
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
