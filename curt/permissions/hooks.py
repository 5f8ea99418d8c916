"""`hook:COMMAND`: the user's own hook as a rule. It is the one part of replay that runs anything.

A hook may keep state, so it hears of each call once, and the answer is kept with the call.
Recorded text goes only to its stdin. In particular it never runs in a recorded folder, where
`./hook.sh` could be any program that the recording's author chose.
"""

import math
import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from curt.actions.request import Request
from curt.agents.registry import AGENTS, DEFAULT_AGENT, user_hook_of
from curt.analysis.call import AnalysedCall
from curt.analysis.session import AnalysedSession
from curt.errors import CurtError, LimitError
from curt.model.calls import HookAnswer
from curt.model.events import Call, PolicySource, Start, Usage
from curt.model.profiles import PROFILES
from curt.model.timeline import RecordedMessage
from curt.permissions.policy import ClientRules
from curt.policy.engine import Opinion, StatelessEngine, Tags
from curt.policy.verdict import Objection, Rule
from curt.redaction.secrets import is_redacted
from curt.support import limits
from curt.support.codec import Json, to_json
from curt.support.process import Finished, run_shell

_REASON_CHARACTERS = 2_000
_TIMEOUT_VARIABLE = "CURT_HOOK_TIMEOUT"

# By exit status, how shells and interpreters say that they never got as far as the hook's own code.
# Those that exit with 2 would otherwise deny every call.
_NOT_STARTED = {
    1: r'(?m)^Error: Cannot find module .*|\A  File ".*\n(?: .*\n)*(?:Syntax|Indentation)Error: .*',
    2: r"\A\S+: (?:can't open file '|\d+: (?:Syntax error:|cannot open )|-c: line \d+: ).*",
    126: r"\A(?:\S*/)?(?:sh|bash|env): .*",
    127: r"\A(?:\S*/)?(?:sh|bash|env): .*",
}


class HookRules(ClientRules):
    """One hook, which judges the sessions of every client."""

    def __init__(self, source: PolicySource) -> None:
        rule = Rule(source.name, text=source.name)
        super().__init__([source], [rule], [HookEngine(source.text, rule).erased()])

    @property
    def paths(self) -> list[str]:
        return []

    def rewrite(self, request: Request) -> Json | None:
        return request.answers.get(self.source.text, HookAnswer()).input


class HookEngine(StatelessEngine[None]):
    """Turns the hook's answer, which each request carries, into an opinion. It runs nothing."""

    def __init__(self, command: str, rule: Rule) -> None:
        self.command, self.rule = command, rule

    def prepare(self, request: Request, tags: Tags) -> Opinion[None] | None:
        answer = request.answers.get(self.command)
        if not answer or (not answer.decision and answer.input is None):
            return None
        reason = answer.reason[:_REASON_CHARACTERS] or "The hook gave no reason."
        objections = [Objection(answer.decision, self.rule, reason)] if answer.decision else []
        return Opinion(objections, [(self.rule, "")], plan=None)


class HookContext(NamedTuple):
    """What a payload says of the session around a call."""

    agent: str
    session: str
    project: str
    model: str = ""
    turn: str = "0"


def consult(session: AnalysedSession, commands: Sequence[str]) -> None:
    """Run the hooks on the session's own calls, in order, and keep the answers with each call.

    A call that already has a hook's answer is not sent to that hook again.
    """
    agent = session.agent if session.agent in AGENTS else DEFAULT_AGENT
    models = (
        event.model for event in session.events if isinstance(event, Start | Usage) and event.model
    )
    context = HookContext(agent, session.id, session.project, next(models, ""))
    for item in session.numbered_timeline:
        match item:
            case RecordedMessage(event=message) if message.role == "user":
                context = context._replace(turn=message.id or str(item.n))
            case Usage(model=model) if model:
                context = context._replace(model=model)
            case AnalysedCall(event=call) if not call.inherited and not call.rejected:
                for command in commands:
                    if command not in item.answers:
                        item.answers[command] = answer_of(command, call, context)


def answer_of(command: str, call: Call, context: HookContext) -> HookAnswer:
    """Run a hook on one call as the client would, and read its answer."""
    client = user_hook_of(context.agent)
    if call.input is None:
        return HookAnswer(unseen="its input was not recorded, so the hook was not asked")
    if not client.is_told_of(call):
        return HookAnswer(unseen=client.UNSEEN.get(call.tool))
    placed = replace(call, cwd=call.cwd or context.project)
    stdin = to_json(client.payload_for(placed, context.session, context.model, context.turn))
    environment = client.environment(os.environ, os.getcwd())
    try:
        finished = run_shell(
            command,
            f"{stdin}\n".encode(),
            environment,
            _timeout_seconds(),
            limits.HOOK_OUTPUT_BYTES,
        )
    except LimitError as error:
        return HookAnswer(failure=error.message)
    _require_started(command, finished, context.agent)
    answer = client.read_answer(finished, call)
    if is_redacted(to_json(call.input)):
        return replace(answer, unseen="a secret was redacted from the input that the hook saw")
    return answer


def _timeout_seconds() -> float:
    given = os.environ.get(_TIMEOUT_VARIABLE) or limits.HOOK_SECONDS
    try:
        if 0 < (seconds := float(given)) < math.inf:
            return seconds
    except ValueError:
        pass
    raise CurtError(f"{_TIMEOUT_VARIABLE} is a number of seconds above 0, not `{given}`")


def _require_started(command: str, finished: Finished, agent: str) -> None:
    """Raise if the hook's output shows that it failed before reaching its own code."""
    pattern = _NOT_STARTED.get(finished.status)
    if pattern and (found := re.search(pattern, finished.stderr[:4096])):
        hint = f"it is run by /bin/sh in {os.getcwd()}"
        for other in PROFILES.values():
            variable = other.project_variable
            if variable and variable in command and variable != PROFILES[agent].project_variable:
                hint = f"{agent} does not set {variable}: add `--agent {other.name}`"
        cause = found[0].splitlines()[-1]
        raise CurtError(f"the hook `{command}` cannot start: {cause}", hint)
