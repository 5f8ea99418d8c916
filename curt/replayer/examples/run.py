"""Put examples through the gate, and set each verdict beside the one that was expected."""

import sys
from collections.abc import Iterator, Sequence

from msgspec import Struct

from curt.actions.branches import branch_after
from curt.actions.request import Request
from curt.errors import CurtError, PolicyError
from curt.model.events import Call
from curt.model.profiles import shell_call
from curt.model.site import Site
from curt.policy.load import built_in_policies, read_source
from curt.policy.policy import Match, Policy
from curt.policy.pr.examples import HOME, PROJECT, MapExample, map_examples
from curt.policy.verdict import Verdict
from curt.replayer.examples.notation import STOP, ExampleCall, OnBranch, Prompt, Script, parse
from curt.replayer.explain import ActionAccount, actions_of
from curt.replayer.gate import ConsultingGate
from curt.support.codec import Json, read_text


class JudgedExample(Struct, kw_only=True):
    """An example, and what the policy made of it.

    `got` is the verdict or, for a map's example, whether an action has the map's `name`.
    """

    example: str  # its `file:line`
    text: str
    tool: str
    input: Json
    expected: str | None
    got: str
    name: str | None = None
    branch: str | None = None
    rule: str | None = None
    at: str | None = None
    reason: str | None = None
    unsure: str | None = None
    rewritten: Json | None = None
    actions: list[ActionAccount] = []

    @property
    def is_wrong(self) -> bool:
        return self.expected not in (None, self.got)


class ExampleReport(Struct):
    passed: int
    failed: int
    examples: list[JudgedExample]
    warnings: list[str]


def try_commands(policy: Policy, commands: Sequence[str], branch: str | None) -> ExampleReport:
    """One session, in which each command that is let through succeeds."""
    if not all(command.strip() for command in commands):
        raise CurtError("--try needs a command", "quote it whole: --try 'git push'")
    script: Script = [ExampleCall.of_command(f"--try:{n}", c) for n, c in enumerate(commands, 1)]
    return _report([*_run(policy, script, branch)], [])


def run_files(policy: Policy, names: Sequence[str], branch: str | None = None) -> ExampleReport:
    """Judge files of examples. A name may be `-` for stdin, or a policy with examples."""
    parts = [_run_file(policy, name, branch) for name in names]
    judged = [example for part in parts for example in part.examples]
    return _report(judged, [warning for part in parts for warning in part.warnings])


def run_text(policy: Policy, text: str, path: str, branch: str | None = None) -> ExampleReport:
    examples = parse(text, path)
    judged = [example for script in examples.sessions for example in _run(policy, script, branch)]
    if not judged:
        raise PolicyError("it has no examples", "write one a line, as `deny  git push`", path=path)
    return _report(judged, [str(warning) for warning in examples.warnings])


def _run_file(policy: Policy, name: str, branch: str | None) -> ExampleReport:
    if name not in built_in_policies() and not name.lower().endswith(".pr"):
        text = read_text(sys.stdin.buffer if name == "-" else name)
        if "\0" in text:
            raise PolicyError("this is not UTF-8", "save it as UTF-8", path=name)
        return run_text(policy, text, name, branch)
    source = read_source(name)
    judged = (
        [_named(policy, example) for example in map_examples(source)] if source.kind == "pr" else []
    )
    if not judged:
        hint = "write `# yes  COMMAND` or `# no   COMMAND` beneath a map"
        raise PolicyError("it has no examples", hint, path=name)
    return _report(judged, [])


def _report(judged: list[JudgedExample], warnings: list[str]) -> ExampleReport:
    failed = sum(example.is_wrong for example in judged)
    passed = sum(example.expected == example.got for example in judged)
    return ExampleReport(passed, failed, judged, warnings)


def _named(policy: Policy, example: MapExample) -> JudgedExample:
    tool, input = shell_call(example.command)
    match = policy.match(Request(tool, input, Site.of(PROJECT, HOME)))
    if match.failure:
        raise CurtError(f"{example.at}: this example cannot be judged: {match.failure}")
    actions = actions_of(match)
    return JudgedExample(
        example=example.at,
        text=example.command,
        tool=tool,
        input=input,
        expected=example.answer,
        got="yes" if any(example.name in action.names for action in actions) else "no",
        name=example.name,
        actions=actions,
    )


def _run(policy: Policy, script: Script, branch: str | None) -> Iterator[JudgedExample]:
    gate = ConsultingGate(policy, PROJECT, HOME)
    for n, step in enumerate(script):
        if isinstance(step, OnBranch):
            branch = step.name
        elif isinstance(step, Prompt):
            gate.prompt()
        elif step.tool == STOP:
            yield _judged(step, gate.stop(branch), branch)
        else:
            subagent = "subagent" if step.in_subagent else None
            call = Call(0, str(n), step.tool, step.input, PROJECT, branch=branch, subagent=subagent)
            match = policy.match(gate.request(call))
            unsure = _why_unsure(gate, call, match)
            verdict = gate.feed(call, match).verdict
            gate.result(call.id, step.outcome)
            judged = _judged(step, verdict, branch)
            judged.unsure = unsure
            judged.actions = [] if match.failure else actions_of(match)
            yield judged
            if verdict.action != "deny" and step.outcome == "ok" and not match.failure:
                branch = branch_after(match.request.actions, branch, gate.site, PROJECT)


def _why_unsure(gate: ConsultingGate, call: Call, match: Match) -> str | None:
    """What the call does not show, if that would change its verdict."""
    if doubt := match.request.hook_uncertainty or gate.judge(call.id, match).unsure:
        return doubt
    for _, other, why in gate.policy.alternatives(match):
        if gate.judge(call.id, other).verdict.action != gate.judge(call.id, match).verdict.action:
            return why
    return None


def _judged(example: ExampleCall, verdict: Verdict, branch: str | None) -> JudgedExample:
    return JudgedExample(
        example=example.at,
        text=example.text,
        tool=example.tool,
        input=example.input,
        expected=example.expected,
        got=verdict.action,
        branch=branch,
        rule=verdict.rule,
        at=verdict.at,
        reason=verdict.reason,
        rewritten=verdict.input,
    )
