"""`curt check`: what is wrong with a policy, found without running it."""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from curt.errors import PolicyError, UnboundedNetError, did_you_mean
from curt.model.tools import KNOWN_TOOLS
from curt.policy.load import compile_source, read_source
from curt.policy.nets.analysis import StateSpace, Usage, explore, is_outright_ban, usages
from curt.policy.petriflow.parse import PetriFlowRules
from curt.policy.petriflow.traps import traps
from curt.policy.policy import Policy, Rule, Rulebook
from curt.policy.pr.file import PrRules
from curt.policy.pr.nets import TARGET

Kind = Literal["unbounded", "never-fires", "deadlock", "typo", "unused-map", "trap", "empty"]


class Finding(Struct, frozen=True):
    """`excerpt` is the line with the place marked, where there is one."""

    kind: Kind
    at: str
    message: str
    hint: str | None = None
    excerpt: str | None = None


class NetReport(Struct):
    """`states` is None if the net is unbounded, or has too many to count."""

    rule: str
    at: str
    text: str
    states: int | None
    bounded: bool


class Check(Struct):
    nets: list[NetReport]
    findings: list[Finding]


def check(names: Sequence[str]) -> tuple[Check, Policy]:
    """Also returns the policy of the files that could be loaded."""
    books, findings = [], []
    for name in names:
        try:
            books.append(compile_source(read_source(name)))
        except UnboundedNetError as error:
            findings.append(_finding("unbounded", error))
    policy, nets = Policy(books), []
    for rule in policy.rules:
        space = explore(rule.net)
        nets.append(NetReport(rule.name, rule.at, rule.text, space.size, not space.growing))
        findings += _in_states(rule, space)
    findings += _in_waiting(policy)
    for book in books:
        findings += _in_names(book)
    return Check(nets, sorted(dict.fromkeys(findings), key=_position)), policy


def _position(finding: Finding) -> tuple[str, int]:
    path, _, line = finding.at.rpartition(":")
    return (path, int(line)) if line.isdigit() else (finding.at, 0)


def _finding(kind: Kind, error: PolicyError) -> Finding:
    at = f"{error.path}:{error.line}" if error.line else error.path
    return Finding(kind, at, error.message, error.hint, error.excerpt or None)


def _in_states(rule: Rule, space: StateSpace) -> Iterator[Finding]:
    if space.growing:
        places = ", ".join(f"`{place}`" for place in space.growing)
        yield Finding(
            "unbounded", rule.at, f"net `{rule.name}` is unbounded: {places} can grow for ever"
        )
    for transition in space.dead:
        if not transition.is_idle:  # an idle one that never fires is how a ban is written
            yield Finding("never-fires", rule.at, f"transition `{transition.name}` can never fire")


def _in_waiting(policy: Policy) -> Iterator[Finding]:
    found = usages(policy)
    rules = policy.rules

    def bans(usage: Usage) -> list[int]:
        return [s.rule for s in usage.stuck if is_outright_ban(rules[s.rule].net, s.label)]

    for usage in found:
        if not bans(usage) and all(other.stuck for other in found if other.name == usage.name):
            stuck = {s.rule for other in found if not bans(other) for s in other.stuck}
            own = usage.stuck[0].rule
            others = ", ".join(rules[at].at for at in sorted(stuck - {own}))
            cause = (
                f"rules wait on each other (see {others})"
                if others
                else "what it waits for never comes"
            )
            yield Finding(
                "deadlock", rules[own].at, f"`{usage.name}` can never be allowed: {cause}"
            )
    for position, rule in enumerate(rules):
        for label in () if rule.guard else rule.net.gated:
            reaching = [
                u for u in found if any((s.rule, s.label) == (position, label) for s in u.steps)
            ]
            banned = [[at for at in bans(usage) if at != position] for usage in reaching]
            is_first_ban = any(min(bans(usage), default=-1) == position for usage in reaching)
            is_decisive = label in (TARGET, "after") or not rule.strict
            if not reaching and label == TARGET:
                yield Finding("never-fires", rule.at, "this rule exempts everything that it names")
            elif reaching and all(banned) and is_decisive and not is_first_ban:
                why = f"{rules[banned[0][0]].at} always denies `{reaching[0].name}`"
                yield Finding("never-fires", rule.at, f"this rule can never fire: {why}")


def _in_names(book: Rulebook) -> Iterator[Finding]:
    for warning in book.warnings():
        yield _finding("typo" if warning.line else "empty", warning)
    if isinstance(book, PrRules):
        selectors = [
            s for own in book.triggers for each in own for s in (each.selector, each.unless)
        ]
        unused = [m for m in book.maps if not any(s.matches([m.given]) for s in selectors)]
        yield from (_unused(each.line.at, each.given) for each in unused)
        return
    mapped = {each.name for each in book.maps} if isinstance(book, PetriFlowRules) else set()
    used = [
        (rule.at, tool)
        for rule in book.rules
        if not rule.net.tool_mapper
        for tool in rule.net.gated
    ]
    if isinstance(book, PetriFlowRules):
        yield from (Finding("trap", at, text) for at, text in traps(book))
        yield from (
            _unused(m.at, m.name) for m in book.maps if m.name not in {tool for _, tool in used}
        )
        used += [(each.at, each.tool) for each in book.maps]
    known = {*KNOWN_TOOLS, *mapped}
    for at, tool in used:
        # These files may name any agent's tools, so only a near miss is suspect.
        if tool not in known and (hint := did_you_mean(tool, [*sorted(known), "human-approval"])):
            yield Finding("typo", at, f"`{tool}` is neither mapped nor a known tool", hint)


def _unused(at: str, name: str) -> Finding:
    return Finding("unused-map", at, f"no rule uses `{name}`")
