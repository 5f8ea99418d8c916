"""The loop guard: an agent that does the same thing again, and gets the same answer."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import ClassVar

from msgspec import Struct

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
    count: int = 0
    result: str = ""


class Progress(Struct):
    """One agent's recent history. Texts are kept only as hashes."""

    repeats: dict[str, Repeat] = {}
    output: Repeat | None = None
    failure: Repeat | None = None


class Lap(Struct, array_like=True):
    """One call, as far as this guard cares. Calls that are the same share an `identity`."""

    agent: str
    identity: str
    is_shell: bool
    writes: bool
    is_exempt: bool


class LoopState(Struct):
    agents: dict[str, Progress] = {}
    open: dict[str, Lap] = {}


class LoopGuard(Guard[LoopState, Lap, Lap]):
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

    def prepare(self, request: Request, tags: Tags) -> Lap:
        request = request.stored or request
        return Lap(
            agent=request.subagent or "",
            identity=_identity(request),
            is_shell=_is_shell(request),
            writes=any("write" in action.names for action in request.actions),
            is_exempt=self._is_exempt(request),
        )

    def judge(self, state: LoopState, call: str, prepared: Lap) -> Opinion[Lap]:
        progress = state.agents.get(prepared.agent)
        objection = self._objection(progress, prepared) if progress else None
        return Opinion([objection] if objection else [], involved=[(self.rule, "")], plan=prepared)

    def observe(self, state: LoopState, event: Attempt[Lap] | Result | Message) -> None:
        if isinstance(event, Message):
            state.agents.clear()
            state.open.clear()
        elif isinstance(event, Result):
            self._finish(state, event)
        elif not (lap := event.opinion.plan).is_exempt:
            progress = state.agents.get(lap.agent)
            if event.goes_ahead:
                self._begin(state, event.call, lap)
            elif progress and self._keeps_failing(progress, lap):
                progress.failure = None  # it costs one denied call, and is then counted anew

    def _objection(self, progress: Progress, lap: Lap) -> Objection | None:
        if lap.is_exempt:
            return None
        if self._keeps_failing(progress, lap):
            times = self.number("failure_deny")
            reason = f"The tests have failed in the same way {times} times. Try another approach."
            return Objection("deny", self.rule, reason)
        times = progress.repeats.get(lap.identity, Repeat()).count + 1
        again = f"This is the same call {times} times with nothing changed. Try something else."
        if self._reached("repeat_deny", times):
            return Objection("deny", self.rule, again)
        if self._reached("repeat_warn", times):
            return Objection("warn", self.rule, again)
        if lap.is_shell and progress.output and self._reached("output_warn", progress.output.count):
            reason = f"The last {progress.output.count} commands gave the same output."
            return Objection("warn", self.rule, reason)
        return None

    def _begin(self, state: LoopState, call: str, lap: Lap) -> None:
        repeats = state.agents.setdefault(lap.agent, Progress()).repeats
        repeats[lap.identity] = repeats.pop(lap.identity, Repeat())  # now the most recent
        repeats[lap.identity].count += 1
        state.open[call] = lap
        for recent in (repeats, state.open, state.agents):
            if len(recent) > _REMEMBERED:
                del recent[next(iter(recent))]

    def _finish(self, state: LoopState, result: Result) -> None:
        outcome, output = result.outcome, result.output
        opened = state.open.pop(result.call, None)
        progress = state.agents.get(opened.agent) if opened else None
        never_ran = outcome == "refused" or (outcome == "unknown" and not output)
        if not opened or not progress or never_ran:
            return
        repeat = progress.repeats.get(opened.identity, Repeat(1))
        output_hash = fingerprint(
            [outcome, re.sub(_TIMINGS, "", output) if opened.is_shell else output]
        )
        if repeat.result not in ("", output_hash):
            repeat.count = 1
        repeat.result = output_hash
        if opened.writes and outcome == "ok":
            progress.repeats = {opened.identity: repeat}
        if opened.is_shell:
            _note_output(progress, output, output_hash)

    def _keeps_failing(self, progress: Progress, lap: Lap) -> bool:
        count = progress.failure.count if progress.failure else 0
        return lap.is_shell and self._reached("failure_deny", count)

    def _reached(self, threshold: str, count: int) -> bool:
        return 0 < self.number(threshold) <= count

    def _is_exempt(self, request: Request) -> bool:
        """Whether a call may be repeated freely: it waits, or its input was not recorded."""
        names = [
            request.tool,
            *(action.command.program for action in request.actions if action.command),
        ]
        waits = self.listed("waits")
        return request.input is None or any(
            name == wait or ("*" in wait and fnmatchcase(name, wait))
            for name in names
            for wait in waits
        )


def _is_shell(request: Request) -> bool:
    return isinstance(request.decoded, Run) and request.decoded.is_ordinary


def _identity(request: Request) -> str:
    """Equal for calls that do the same, however they spell a path or describe a command."""
    tool, fields = tool_named(request.tool), dict(request.input or {})
    if isinstance(tool, ShellTool):
        fields.pop(tool.remark, None)
    elif isinstance(request.decoded, Read | Search | Write | Edit):
        fields[tool.path if isinstance(tool, SearchTool) else tool.main] = request.actions[0].path
    return fingerprint([request.tool, fields, request.cwd if _is_shell(request) else ""])


def _note_output(progress: Progress, output: str, without_timings: str) -> None:
    is_silent = output.strip() in _NO_OUTPUT or re.fullmatch(r"Exit code \d+\s*", output)
    progress.output = None if is_silent else _streak(progress.output, fingerprint(output))
    lowered = output.lower()
    if ("fail" in lowered or "not ok" in lowered or "assert" in lowered) and re.search(
        _TEST_FAILED, output
    ):
        progress.failure = _streak(progress.failure, without_timings)
    elif progress.failure and re.search(_TEST_PASSED, output):
        progress.failure = None


def _streak(streak: Repeat | None, result: str) -> Repeat:
    return Repeat(streak.count + 1 if streak and streak.result == result else 1, result)
