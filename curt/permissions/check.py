"""`curt check` for anything that `--rules` can name, a client's own rules included.

Besides reporting their mistakes, it tries the catalogue's examples of accidents on a client's
rules, to show which of them the client would run without asking.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from curt.model.profiles import shell_call
from curt.permissions.load import pooled_by_client, read_for_review
from curt.permissions.policy import ClientRules, MixedPolicy
from curt.policy.check import Check, check_sources
from curt.policy.file import HOOK, PolicyFinding, in_order
from curt.policy.gate import Gate
from curt.policy.load import AGENT_OF_KIND, CATALOG, load_built_in, read_source
from curt.policy.policy import Policy
from curt.policy.pr.examples import HOME, PROJECT, map_examples
from curt.policy.verdict import Rule, Verdict

_ACCIDENTS_SHOWN = 3


def check(names: Sequence[str]) -> tuple[Check, Policy]:
    """Check the named rules. Returns the report, and the policy of the nets that loaded.

    A `hook:` is left out, since nothing can be learned about it without running it.
    """
    sources = [source for name in names for source in read_for_review(name)]
    curt_sources = [source for source in sources if source.kind not in (HOOK, *AGENT_OF_KIND)]
    report, policy = check_sources(curt_sources)
    if clients := pooled_by_client(sources):
        report.client_rules = sum(len(file.rules) for file in clients)
        for file in clients:
            report.findings += [*file.findings(), *accidents_allowed(file)]
        report.findings = in_order(report.findings)
    return report, policy


class Accident(NamedTuple):
    command: str
    risk: str  # the rule of `recommended` that stops it


@cache
def accidents() -> list[Accident]:
    """The catalogue's `# yes` examples that `recommended` stops."""
    examples = map_examples(read_source(CATALOG))
    commands = dict.fromkeys(example.command for example in examples if example.answer == "yes")
    return [Accident(command, risk) for command in commands if (risk := risk_of(command))]


def risk_of(command: str) -> str | None:
    """The rule of `recommended` that stops a command."""
    verdict = _verdict(_recommended(), command)
    return verdict.rule if verdict.at else None


@cache
def _recommended() -> Policy:
    return load_built_in("recommended")


def accidents_allowed(rules: ClientRules) -> Iterator[PolicyFinding]:
    """One finding for each allow rule that lets an accident run without a prompt."""
    policy = MixedPolicy([rules])
    by_place = {(rule.at, rule.name): rule for rule in rules.rules}
    by_rule: dict[Rule, list[Accident]] = {}
    for accident in accidents():
        verdict = _verdict(policy, accident.command)
        named = by_place.get((verdict.at or "", verdict.rule or ""))
        if verdict.action != "allow" or not named:
            continue
        if rule := rules.rule_behind(accident.command, named):
            by_rule.setdefault(rule, []).append(accident)
    for rule, allowed in by_rule.items():
        message = (
            f"`{rule.name}` runs {len(allowed):,} of the catalogue's accidents unasked, such as:"
        )
        hint = "narrow the rule, or add one that asks about these"
        yield PolicyFinding("accident", rule.at, message, hint, _excerpt(allowed))


def _verdict(policy: Policy, command: str) -> Verdict:
    return Gate(policy, PROJECT, HOME).call("", *shell_call(command), PROJECT)


def _excerpt(allowed: list[Accident]) -> str:
    """A few of the commands. The first example of each risk leads, as it is the plainest."""
    first = {accident.risk: accident.command for accident in reversed(allowed)}
    commands = dict.fromkeys(
        [*reversed(first.values()), *(accident.command for accident in allowed)]
    )
    return "\n".join(f"    {command}" for command in [*commands][:_ACCIDENTS_SHOWN])
