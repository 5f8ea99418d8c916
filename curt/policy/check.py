"""`curt check`: what is wrong with a policy, found without running it."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from curt.errors import UnboundedNetError
from curt.model.events import PolicySource
from curt.policy.file import PolicyFinding, in_order
from curt.policy.load import built_in_policies, compile_source
from curt.policy.nets.analysis import (
    NameUse,
    StateSpace,
    explore_rule,
    is_outright_ban,
    name_uses_in,
)
from curt.policy.nets.net import NetRule
from curt.policy.policy import Policy
from curt.policy.pr.nets import TARGET
from curt.policy.verdict import Rule


class NetReport(Struct):
    """The size of one rule's net."""

    rule: str
    at: str
    text: str
    states: int | None  # None if it is unbounded, or has too many to count
    bounded: bool


class Check(Struct):
    """The result of `curt check`."""

    nets: list[NetReport]
    findings: list[PolicyFinding]
    client_rules: int | None = None  # how many of a client's own rules were checked, if any


def check_sources(sources: Sequence[PolicySource]) -> tuple[Check, Policy]:
    """Check a policy's files. Returns the result, and a policy of those that could be loaded."""
    files, findings = [], []
    for source in sources:
        try:
            files.append(compile_source(source))
        except UnboundedNetError as error:
            findings.append(PolicyFinding.of("unbounded", error))
    policy, nets = Policy(files), []
    for rule in policy.rules:
        space = explore_rule(rule) if isinstance(rule, NetRule) else StateSpace(1, [], [])
        nets.append(NetReport(rule.name, rule.at, rule.text, space.size, not space.growing))
        findings += _state_space_findings(rule, space)
    findings += _deadlocks_and_pointless_rules(policy, name_uses_in(files))
    for file in files:
        findings += file.findings()
    return Check(nets, in_order(findings)), policy


def _state_space_findings(rule: Rule, space: StateSpace) -> Iterator[PolicyFinding]:
    """Places that grow without bound, and transitions that can never fire."""
    if space.growing:
        places = ", ".join(f"`{place}`" for place in space.growing)
        yield PolicyFinding(
            "unbounded", rule.at, f"net `{rule.name}` is unbounded: {places} can grow for ever"
        )
    for transition in space.dead:
        if not transition.is_idle:  # an idle one that never fires is how a ban is written
            yield PolicyFinding(
                "never-fires", rule.at, f"transition `{transition.name}` can never fire"
            )


def _deadlocks_and_pointless_rules(
    policy: Policy, name_uses: list[NameUse]
) -> Iterator[PolicyFinding]:
    """Rules that wait for what never comes, and rules that an outright ban makes pointless."""
    for use in name_uses:
        if not _bans(use) and all(other.stuck for other in name_uses if other.name == use.name):
            waiting = use.stuck[0].rule
            stuck = {step.rule for other in name_uses if not _bans(other) for step in other.stuck}
            others = ", ".join(rule.at for rule in policy.rules if rule in stuck - {waiting})
            cause = "what it waits for never comes"
            if others:
                cause = f"rules wait on each other (see {others})"
            yield PolicyFinding(
                "deadlock", waiting.at, f"`{use.name}` can never be allowed: {cause}"
            )
    for rule in policy.rules:
        # A policy may be stricter than a built-in rule, which its author cannot remove.
        if isinstance(rule, NetRule) and not _is_from_a_built_in(rule):
            for label in rule.net.gated:
                if why := _why_pointless(rule, label, name_uses, policy):
                    yield PolicyFinding("never-fires", rule.at, why)


def _is_from_a_built_in(rule: Rule) -> bool:
    return rule.at.partition(":")[0] in built_in_policies()


def _why_pointless(
    rule: NetRule, label: str, name_uses: list[NameUse], policy: Policy
) -> str | None:
    """Why a rule can never decide about the actions with this label, or None if it can."""
    reaching = [use for use in name_uses if any(step[:2] == (rule, label) for step in use.steps)]
    if not reaching:
        return "this rule exempts everything that it names" if label == TARGET else None
    other_bans = [[ban for ban in _bans(use) if ban is not rule] for use in reaching]
    first_bans = [
        min(_bans(use), key=policy.positions.__getitem__, default=None) for use in reaching
    ]
    is_decisive = label in (TARGET, "after") or not rule.strict
    if all(other_bans) and is_decisive and rule not in first_bans:
        return f"this rule can never fire: {other_bans[0][0].at} always denies `{reaching[0].name}`"
    return None


def _bans(use: NameUse) -> list[NetRule]:
    """The rules that deny a name outright."""
    return [step.rule for step in use.stuck if is_outright_ban(step.rule.net, step.label)]
