"""`curt check --try` and `--test`: judge calls that a person wrote down. Nothing is executed.

A file has one example a line, such as `deny  git push`, and an empty line between sessions.
Whatever follows a verdict and a space is a shell command. All else about a call goes in
parentheses that touch the verdict, so no command can be mistaken for it.
"""

import json
import re
import sys
from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct

from curt.actions.branches import branch_after
from curt.actions.request import Request
from curt.errors import CurtError, PolicyError, about_lookalikes, did_you_mean
from curt.model.events import STRICTNESS, Call, Decision, Outcome
from curt.model.profiles import SHELL, TOOLS, shell_call, tool_named
from curt.model.site import Site
from curt.model.tools import ShellTool
from curt.policy.load import built_in_policies, read_source
from curt.policy.policy import Match, Policy
from curt.policy.pr.examples import HOME, PROJECT, MapExample, map_examples
from curt.policy.tokens import Line, Token
from curt.policy.verdict import Verdict
from curt.replayer.explain import ActionAccount, actions_of
from curt.replayer.gate import Gate
from curt.support.codec import Json, read_text
from curt.support.limits import NESTING, is_too_deep

STOP = "stop"  # in place of a tool
_SUBAGENT = "in subagent"
_VERDICTS = {str(decision): decision for decision in STRICTNESS}
_OUTCOMES: dict[str, Outcome] = {"failed": "failed", "refused": "refused", "unknown": "unknown"}
_LINE_HINT = "a line is `allow|warn|ask|deny COMMAND`, `on branch NAME` or `prompt`"
_DETAILS_HINT = "list a tool or `stop`, `failed`, `refused` or `unknown`, and `in subagent`"
_BRANCH_HINT = "write `on branch NAME` on a line of its own"


class ExampleCall(Struct):
    """One call or stop in a file of examples."""

    at: str  # its `file:line`
    text: str  # its command or input, as written
    expected: Decision | None = None
    tool: str = SHELL
    input: Json = {}
    outcome: Outcome = "ok"
    in_subagent: bool = False

    @classmethod
    def of_command(cls, at: str, command: str) -> "ExampleCall":
        return cls(at, command, input=shell_call(command)[1])


class OnBranch(Struct):
    name: str


class Prompt(Struct):
    """A prompt from the person, between two example calls."""


Script = list[ExampleCall | OnBranch | Prompt]  # one session


class Examples(Struct):
    """A parsed file of examples. `warnings` are for lines that are legal but suspect."""

    sessions: list[Script]
    warnings: list[PolicyError]


def parse(text: str, path: str) -> Examples:
    found = Examples([[]], [])
    for line, continued in _lines(text, path):
        if not line.text.strip():
            found.sessions.append([])
        elif line.accept("prompt"):
            line.finish("write `prompt` alone: no rule reads what the person said")
            found.sessions[-1].append(Prompt())
        elif line.accept("on"):
            line.expect("branch", _BRANCH_HINT)
            name = line.match(r"[^\s#]\S*")
            branch = name[1] if name else line.take("a branch", _BRANCH_HINT)
            line.finish(_BRANCH_HINT)
            found.sessions[-1].append(OnBranch(branch.text.strip("\"'\u201c\u201d")))
        else:
            found.sessions[-1].append(_parse_example(line, continued, found.warnings))
    found.sessions = [script for script in found.sessions if script]
    return found


def _lines(text: str, path: str) -> Iterator[tuple[Line, list[str]]]:
    """Each line that is no comment, with the `>` lines that continue it."""
    pending: tuple[Line, list[str]] | None = None
    for number, written in enumerate(text.replace("\ufeff", "").split("\n"), 1):
        start = written.lstrip()
        if start.startswith(">") and pending and pending[0].peek().text in _VERDICTS:
            pending[1].append(start[1:].removeprefix(" "))
        elif not start.startswith("#"):
            if pending:
                yield pending
            pending = Line(path, number, written, word=r"[^\s#(]+", gap=r"\s+"), []
    if pending:
        yield pending


def _parse_example(line: Line, continued: list[str], warnings: list[PolicyError]) -> ExampleCall:
    verdict = line.take("a verdict", _LINE_HINT)
    hint: str | None
    if verdict.text not in _VERDICTS:
        hint = did_you_mean(verdict.text, [*_VERDICTS, "prompt"]) or _LINE_HINT
        if verdict.text in (STOP, *_OUTCOMES, "in"):
            hint = "write it after a verdict: `deny(stop)`, `allow(failed, in subagent) pytest`"
        raise line.error(verdict, f"expected a verdict, not `{verdict.text}`", hint)
    example = ExampleCall(line.at, "", _VERDICTS[verdict.text])
    details = _parse_details(line) if line.text.startswith("(", verdict.end) else {}
    first = line.match(r".*\S")
    rest = first[1] if first else line.peek()
    example.text = "\n".join([rest.text, *continued]).lstrip("\n")
    example.in_subagent = "agent" in details
    if outcome := details.get("outcome"):
        example.outcome = _OUTCOMES[outcome.text]
    if tool := details.get("tool"):
        example.tool = tool.text
        _check_tool(line, tool, warnings)
    elif hint := _misplaced(example):
        warnings.append(line.error(rest, "this is judged as a shell command", hint))
    if example.tool == STOP and (example.text or len(details) > 1):
        hint = f"write `{verdict.text}(stop)` alone: it is the main agent ending its turn"
        raise line.error(details["tool"], "a stop takes nothing else", hint)
    is_shell = isinstance(tool_named(example.tool), ShellTool)
    if is_shell and (not example.text or example.text.startswith("#")):
        raise line.error(rest, "expected a command", f"write `{verdict.text}  git push`")
    example.input = _parse_input(example, line, rest, may_be_json=bool(tool))
    return example


def _check_tool(line: Line, tool: Token, warnings: list[PolicyError]) -> None:
    """Refuse an unknown tool that looks like a typo. Warn of any other, since it may be new."""
    if tool.text in (STOP, *TOOLS) or tool.text.startswith("mcp__"):
        return
    hint = did_you_mean(tool.text, [*sorted(TOOLS), STOP, *_OUTCOMES, _SUBAGENT])
    error = line.error(tool, f"`{tool.text}` is not a known tool", hint or _DETAILS_HINT)
    if not tool.text[0].isupper() or hint:
        raise error
    warnings.append(error)


def _parse_details(line: Line) -> dict[str, Token]:
    """The items in the parentheses, keyed by `tool`, `outcome` or `agent`."""
    found = line.match(r"\(([^)]*)\)")
    if not found:
        raise line.error(line.peek(), "this parenthesis is never closed", _DETAILS_HINT)
    details: dict[str, Token] = {}
    hint: str | None
    for part in re.compile(r"[^,\s]+(?:\s+[^,\s]+)*").finditer(line.text, *found[0].span(1)):
        token = Token(" ".join(part[0].split()), *part.span())
        if token.text in _OUTCOMES:
            kind = "outcome"
        elif token.text == _SUBAGENT:
            kind = "agent"
        else:
            kind = "tool"
        if kind == "tool" and " " in token.text:
            hint = _BRANCH_HINT if token.text.startswith("on ") else f"{_DETAILS_HINT}, with commas"
            raise line.error(token, f"unexpected `{token.text}`", hint)
        if kind in details:
            hint = did_you_mean(token.text, [*_OUTCOMES, _SUBAGENT]) if kind == "tool" else None
            message = f"this call has `{details[kind].text}` as its {kind} already"
            raise line.error(token, message, hint or _DETAILS_HINT)
        details[kind] = token
    return details


def _misplaced(example: ExampleCall) -> str | None:
    """A hint for a command that looks like what belongs in the parentheses."""
    word = re.match(r"(\(?)(in subagent|\w*)", example.text)
    assert word
    is_tool = word[2] in TOOLS and word[2][0].isupper()
    is_detail = word[2] in (STOP, _SUBAGENT, *_OUTCOMES) or word[2].startswith("mcp__")
    if is_tool or is_detail:
        expected = example.expected
        return f"write `{expected}({word[2]})`, or `{expected}({SHELL})` if it is one"
    return None


def _parse_input(example: ExampleCall, line: Line, at: Token, may_be_json: bool) -> Json:
    tool = tool_named(example.tool)
    field = tool.main
    opening = r'\{\s*["}]' if isinstance(tool, ShellTool) else r"\{"  # `{ ls; }` is a command
    if may_be_json and re.match(opening, example.text):
        return _parse_json(example.text, line, at)
    if not example.text:
        return {}
    if not field:
        hint = 'write it as JSON: {"field": "value"}'
        raise line.error(at, f"curt does not know the input of `{example.tool}`", hint)
    return {field: example.text}


def _parse_json(text: str, line: Line, at: Token) -> Json:
    try:
        value: Json = json.loads(text)
    except json.JSONDecodeError as error:
        column = at.start + error.pos
        place = Token("", column, column + 1) if error.lineno == 1 else at
        hint = about_lookalikes(text) or 'write {"field": "value"}'
        raise line.error(place, f"bad JSON: {error.msg}", hint) from None
    except (RecursionError, ValueError):
        raise line.error(at, "bad JSON: it is too deep, or a number is too long") from None
    if is_too_deep(value):
        raise line.error(at, f"this is nested deeper than the limit of {NESTING} levels")
    return value


class JudgedExample(Struct, kw_only=True):
    """An example, and what the policy made of it."""

    example: str  # its `file:line`
    text: str
    tool: str
    input: Json
    expected: str | None
    got: str  # the verdict, or for a map's example whether an action has the map's name
    name: str | None = None  # the map's name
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


class Place(Struct, frozen=True):
    """Where examples are judged. By default that is a made-up project with nothing to look at."""

    project: str = PROJECT
    home: str = HOME
    folder: str = PROJECT
    observe: Callable[[Call], object] | None = None  # notes in a call what the machine shows


_NOWHERE = Place()


def try_commands(
    policy: Policy, commands: Sequence[str], branch: str | None, place: Place = _NOWHERE
) -> ExampleReport:
    """Judge commands as one session, in which each that is let through succeeds."""
    if not all(command.strip() for command in commands):
        raise CurtError("--try needs a command", "quote it whole: --try 'git push'")
    script: Script = [
        ExampleCall.of_command(f"--try:{n}", command) for n, command in enumerate(commands, 1)
    ]
    return _report([*_run_session(policy, script, branch, place)], [])


def run_files(policy: Policy, names: Sequence[str], branch: str | None = None) -> ExampleReport:
    """Judge files of examples. A name may be `-` for stdin, or a policy with examples."""
    parts = [_run_file(policy, name, branch) for name in names]
    judged = [example for part in parts for example in part.examples]
    return _report(judged, [warning for part in parts for warning in part.warnings])


def run_text(policy: Policy, text: str, path: str, branch: str | None = None) -> ExampleReport:
    examples = parse(text, path)
    judged = [
        example for script in examples.sessions for example in _run_session(policy, script, branch)
    ]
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
    examples = map_examples(source) if source.kind == "pr" else []
    judged = [_judge_map_example(policy, example) for example in examples]
    if not judged:
        hint = "write `# yes  COMMAND` or `# no   COMMAND` beneath a map"
        raise PolicyError("it has no examples", hint, path=name)
    return _report(judged, [])


def _report(judged: list[JudgedExample], warnings: list[str]) -> ExampleReport:
    failed = sum(example.is_wrong for example in judged)
    passed = sum(example.expected == example.got for example in judged)
    return ExampleReport(passed, failed, judged, warnings)


def _judge_map_example(policy: Policy, example: MapExample) -> JudgedExample:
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


def _run_session(
    policy: Policy, script: Script, branch: str | None, place: Place = _NOWHERE
) -> Iterator[JudgedExample]:
    gate = Gate(policy, place.project, place.home)
    for n, step in enumerate(script):
        if isinstance(step, OnBranch):
            branch = step.name
        elif isinstance(step, Prompt):
            gate.prompt()
        elif step.tool == STOP:
            yield _judged(step, gate.stop(branch), branch)
        else:
            subagent = "subagent" if step.in_subagent else None
            call = Call(
                0, str(n), step.tool, step.input, place.folder, branch=branch, subagent=subagent
            )
            if place.observe:
                place.observe(call)
            match = policy.match(gate.request(call))
            unsure = _why_unsure(gate, call, match)
            verdict = gate.feed(call, match).verdict
            gate.result(call.id, step.outcome)
            judged = _judged(step, verdict, branch)
            judged.unsure = unsure
            if place.observe and not unsure:
                judged.unsure = policy.unseen_in(match, verdict.action)
            judged.actions = [] if match.failure else actions_of(match)
            yield judged
            if verdict.action != "deny" and step.outcome == "ok" and not match.failure:
                branch = branch_after(match.request.actions, branch, gate.site, place.folder)


def _why_unsure(gate: Gate, call: Call, match: Match) -> str | None:
    """Why the verdict is uncertain: a fact that the call does not show could change it."""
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
