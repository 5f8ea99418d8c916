"""The loop guard: an agent that does the same thing again, and gets the same answer."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import ClassVar

from msgspec import Struct

from curt.actions.action import Action
from curt.actions.request import Request
from curt.model.calls import Edit, Read, Run, Search, Write
from curt.model.events import Message, Result
from curt.model.profiles import PROFILES, tool_named
from curt.model.tools import SearchTool, ShellTool
from curt.policy.engine import Attempt, Opinion, Tags
from curt.policy.guards.base import Guard, Setting, words
from curt.policy.verdict import Objection
from curt.support.codec import fingerprint

_REMEMBERED = 200
_NO_OUTPUT = {"", *(profile.no_output for profile in PROFILES.values())}
_TEST_FAILED = (
    r"(?m)^\W*(FAILED|FAIL\b|--- FAIL|not ok )|\b[1-9]\d* (failed|failing)\b|test result: FAILED"
    r"|AssertionError|Tests run:.*(Failures|Errors): [1-9]|\b[1-9]\d* failures?\b"
)
_TEST_PASSED = r"(?m)\b\d+ (passed|passing)\b|^(OK|PASS|ok)\b|test result: ok"
_TIMINGS = (
    r"\d[\d.,]* ?(?:[mµun]?s|sec|secs|seconds|min)\b|\d+:\d\d:\d\d[\d.]*|0x[0-9a-f]{6,}"
    r"|duration_ms:? [\d.]+|pytest-\d+"
)


class Repeat(Struct, array_like=True):
    """How many times in a row something has given the same result."""

    count: int = 0
    result: str = ""  # a hash


class AgentHistory(Struct):
    """One agent's recent history. Texts are kept only as hashes."""

    repeats: dict[str, Repeat] = {}  # by each call's identity, the most recent last
    output: Repeat | None = None  # shell commands that printed the same
    failure: Repeat | None = None  # test runs that failed in the same way


class CallSummary(Struct, array_like=True):
    """What the loop guard needs to know of one call."""

    agent: str
    identity: str  # equal for calls that do the same
    is_shell: bool
    writes: bool
    is_exempt: bool


class LoopState(Struct):
    agents: dict[str, AgentHistory] = {}
    open: dict[str, CallSummary] = {}  # the calls that have no result yet, by id


class LoopGuard(Guard[LoopState, CallSummary, CallSummary]):
    DEFAULTS: ClassVar[Mapping[str, Setting]] = {
        "repeat_warn": 3,
        "repeat_deny": 5,
        "output_warn": 3,
        "failure_deny": 4,
        "waits": (
            *words("sleep wait watch"),
            *(tool for profile in PROFILES.values() for tool in profile.polling),
        ),
    }

    counts_rejected_calls = True

    def start(self) -> LoopState:
        return LoopState()

    def prepare(self, request: Request, tags: Tags) -> CallSummary:
        request = request.stored or request
        return CallSummary(
            agent=request.subagent or "",
            identity=_identity(request),
            is_shell=_is_shell(request),
            writes=any("write" in action.names for action in _spelt_out(request)),
            is_exempt=self._is_exempt(request),
        )

    def judge(self, state: LoopState, call: str, prepared: CallSummary) -> Opinion[CallSummary]:
        history = state.agents.get(prepared.agent)
        objection = self._objection(history, prepared) if history else None
        return Opinion([objection] if objection else [], involved=[(self.rule, "")], plan=prepared)

    def observe(self, state: LoopState, event: Attempt[CallSummary] | Result | Message) -> None:
        if isinstance(event, Message):
            state.agents.clear()
            state.open.clear()
        elif isinstance(event, Result):
            self._finish(state, event)
        elif not (summary := event.opinion.plan).is_exempt:
            history = state.agents.get(summary.agent)
            if event.goes_ahead:
                self._begin(state, event.call, summary)
            elif history and self._keeps_failing(history, summary):
                history.failure = None  # deny only one call, and then count from zero again

    def _objection(self, history: AgentHistory, summary: CallSummary) -> Objection | None:
        if summary.is_exempt:
            return None
        if self._keeps_failing(history, summary):
            times = self.number("failure_deny")
            reason = f"The tests have failed in the same way {times} times. Try another approach."
            return Objection("deny", self.rule, reason)
        times = history.repeats.get(summary.identity, Repeat()).count + 1
        again = f"This is the same call {times} times with nothing changed. Try something else."
        if self._reached("repeat_deny", times):
            return Objection("deny", self.rule, again)
        if self._reached("repeat_warn", times):
            return Objection("warn", self.rule, again)
        if (
            summary.is_shell
            and history.output
            and self._reached("output_warn", history.output.count)
        ):
            reason = f"The last {history.output.count} commands gave the same output."
            return Objection("warn", self.rule, reason)
        return None

    def _begin(self, state: LoopState, call: str, summary: CallSummary) -> None:
        repeats = state.agents.setdefault(summary.agent, AgentHistory()).repeats
        repeats[summary.identity] = repeats.pop(summary.identity, Repeat())  # now the most recent
        repeats[summary.identity].count += 1
        state.open[call] = summary
        for recent in (repeats, state.open, state.agents):
            if len(recent) > _REMEMBERED:
                del recent[next(iter(recent))]

    def _finish(self, state: LoopState, result: Result) -> None:
        """Take in a call's result. A new output, or a successful write, restarts the counts."""
        outcome, output = result.outcome, result.output
        summary = state.open.pop(result.call, None)
        history = state.agents.get(summary.agent) if summary else None
        never_ran = outcome == "refused" or (outcome == "unknown" and not output)
        if not summary or not history or never_ran:
            return
        repeat = history.repeats.get(summary.identity, Repeat(1))
        output_hash = fingerprint(
            [outcome, re.sub(_TIMINGS, "", output) if summary.is_shell else output]
        )
        if repeat.result not in ("", output_hash):
            repeat.count = 1
        repeat.result = output_hash
        if summary.writes and outcome == "ok":
            history.repeats = {summary.identity: repeat}
        if summary.is_shell:
            _note_output(history, output, output_hash)

    def _keeps_failing(self, history: AgentHistory, summary: CallSummary) -> bool:
        count = history.failure.count if history.failure else 0
        return summary.is_shell and self._reached("failure_deny", count)

    def _reached(self, threshold: str, count: int) -> bool:
        """Whether a count has reached the setting named `threshold`. A setting of 0 is off."""
        return 0 < self.number(threshold) <= count

    def _is_exempt(self, request: Request) -> bool:
        """Whether a call may be repeated freely: it waits, or its input was not recorded."""
        names = [
            request.tool,
            *(action.command.program for action in _spelt_out(request) if action.command),
        ]
        waits = self.listed("waits")
        return request.input is None or any(
            name == wait or ("*" in wait and fnmatchcase(name, wait))
            for name in names
            for wait in waits
        )


def _spelt_out(request: Request) -> list[Action]:
    """A script's own `sleep` or log file makes a run of it no less of a repeat."""
    return [action for action in request.actions if not action.source]


def _is_shell(request: Request) -> bool:
    return isinstance(request.decoded, Run) and request.decoded.is_ordinary


def _identity(request: Request) -> str:
    """A hash that is equal for calls that do the same thing.

    It ignores how a path is spelt and how a command is described.
    """
    tool, fields = tool_named(request.tool, request.input), dict(request.input or {})
    if isinstance(tool, ShellTool):
        fields.pop(tool.remark, None)
    elif isinstance(request.decoded, Read | Search | Write | Edit):
        fields[tool.path if isinstance(tool, SearchTool) else tool.main] = request.actions[0].path
    return fingerprint([request.tool, fields, request.cwd if _is_shell(request) else ""])


def _note_output(history: AgentHistory, output: str, without_timings: str) -> None:
    """Update the streaks of equal outputs and of equal test failures."""
    is_silent = output.strip() in _NO_OUTPUT or re.fullmatch(r"Exit code \d+\s*", output)
    history.output = None if is_silent else _extend_streak(history.output, fingerprint(output))
    lowered = output.lower()
    may_have_failed = "fail" in lowered or "not ok" in lowered or "assert" in lowered
    if may_have_failed and re.search(_TEST_FAILED, output):  # the first test is much quicker
        history.failure = _extend_streak(history.failure, without_timings)
    elif history.failure and re.search(_TEST_PASSED, output):
        history.failure = None


def _extend_streak(streak: Repeat | None, result: str) -> Repeat:
    """The streak made one longer if the result is the same, or else a new streak."""
    return Repeat(streak.count + 1 if streak and streak.result == result else 1, result)
