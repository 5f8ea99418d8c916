"""The catalogue's accidents, and which of them a client's rules would run unasked."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from curt.policy.check import PolicyFinding
from curt.policy.file import PolicyFile
from curt.policy.gate import Gate
from curt.policy.load import CATALOG, load_policy, read_source
from curt.policy.policy import Policy
from curt.policy.verdict import Verdict
from curt.replayer.examples.maps import map_examples
from curt.replayer.examples.run import HOME, PROJECT

_SHOWN = 3


class Accident(NamedTuple):
    command: str
    risk: str  # the rule of `recommended` that stops it


@cache
def accidents() -> list[Accident]:
    """The catalogue's `# yes` examples that `recommended` stops."""
    recommended = load_policy("recommended")
    examples = map_examples(read_source(CATALOG))
    commands = dict.fromkeys(each.command for each in examples if each.answer == "yes")
    judged = ((command, _verdict(recommended, command)) for command in commands)
    return [Accident(command, each.rule) for command, each in judged if each.rule and each.at]


def accidents_allowed(rules: PolicyFile) -> Iterator[PolicyFinding]:
    """One finding for each allow rule that lets some through."""
    policy = Policy([rules])
    found: dict[tuple[str, str | None], list[Accident]] = {}
    for accident in accidents():
        verdict = _verdict(policy, accident.command)
        if verdict.action == "allow" and verdict.at:
            found.setdefault((verdict.at, verdict.rule), []).append(accident)
    for (at, rule), own in found.items():
        message = f"`{rule}` runs {len(own):,} of the catalogue's accidents unasked, such as:"
        hint = "narrow the rule, or add one that asks about these"
        yield PolicyFinding("accident", at, message, hint, _excerpt(own))


def _verdict(policy: Policy, command: str) -> Verdict:
    return Gate(policy, PROJECT, HOME).call("", "Bash", {"command": command}, PROJECT)


def _excerpt(found: list[Accident]) -> str:
    """The first of each risk, since those are the plainest."""
    first = {each.risk: each.command for each in reversed(found)}
    commands = dict.fromkeys([*reversed(first.values()), *(each.command for each in found)])
    return "\n".join(f"    {command}" for command in [*commands][:_SHOWN])
