"""`curt replay --explain`: everything that went into the verdict on one call."""

from msgspec import Struct

from curt.errors import CurtError
from curt.model import events
from curt.model.events import Decision, Outcome
from curt.model.session import RecordedCall, Session
from curt.model.site import Site
from curt.policy.gate import Gate, Slot
from curt.policy.nets.net import Marking
from curt.policy.policy import Policy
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
    rerun = Rerun(session, policy)
    verdict = rerun.verdict(call)
    return Explanation(
        session.id,
        n,
        call.tool,
        call.target_in(Site.of(session.project).shorten),
        call.outcome,
        verdict.action,
        verdict.rule,
        verdict.reason,
        rerun.because(call),
        rerun.unsure(call),
        _actions(rerun, n),
        net_accounts(rerun, [n])[n],
    )


def _actions(rerun: Rerun, n: int) -> list[ActionAccount]:
    reading, accounts = rerun.readings[n], []
    for position, action in enumerate(reading.request.actions):
        given = (
            name
            for names in reading.names
            for own in names[position : position + 1]
            for name in own
        )
        names = list(dict.fromkeys([*action.names, *given]))
        accounts.append(ActionAccount(action.kind, str(action), names, action.unproven or None))
    return accounts


def net_accounts(rerun: Rerun, numbers: list[int]) -> dict[int, list[NetAccount]]:
    """Every net's part in each of these calls."""
    rules, accounts = rerun.policy.rules, dict[int, dict[Slot, NetAccount]]()
    wanted = set(numbers)

    def watch(gate: Gate, call: RecordedCall, result: events.Result | None, is_done: bool) -> None:
        if call.n not in wanted:
            return
        if result is None and not is_done:
            assessment = rerun.assessments[call.n]
            says = {each.slot: each.stance.action for each in reversed(assessment.objections)}
            idle = [
                (at, "") for at in range(len(rules)) if all(at != s[0] for s in assessment.plans)
            ]
            accounts[call.n] = {
                slot: NetAccount(
                    rules[slot[0]].name,
                    rules[slot[0]].at,
                    rules[slot[0]].text,
                    slot[1] or None,
                    slot in assessment.plans,
                    says.get(slot, "allow"),
                    gate.marking(slot),
                    gate.marking(slot),
                )
                for slot in sorted([*assessment.plans, *idle])
            }
        elif is_done and rerun.assessments[call.n].verdict.action != "deny":
            for slot in rerun.assessments[call.n].plans:
                accounts[call.n][slot].after = gate.marking(slot)

    rerun.run(watch=watch)
    return {n: list(own.values()) for n, own in accounts.items()}
