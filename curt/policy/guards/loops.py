"""The loop guard: an agent that does the same thing again, and gets the same answer."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import ClassVar

from msgspec import Struct

from curt.actions.request import Request
from curt.model.events import Outcome
from curt.model.tools import FILE_TOOLS
from curt.policy.guards.base import Alarm, Guard, Setting, words
from curt.support.codec import fingerprint

_REMEMBERED = 200
_NO_OUTPUT = ("", "(Bash completed with no output)")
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


class OpenCall(Struct, array_like=True):
    agent: str
    request: str
    is_shell: bool
    writes: bool


class LoopState(Struct):
    agents: dict[str, Progress] = {}
    open: dict[str, OpenCall] = {}


class LoopGuard(Guard):
    DEFAULTS: ClassVar[Mapping[str, Setting]] = {
        "repeat_warn": 3,
        "repeat_deny": 5,
        "output_warn": 3,
        "failure_deny": 4,
        "waits": words(
            "sleep wait watch BashOutput TaskOutput TaskList TaskGet ListAgents Monitor"
            " ScheduleWakeup write_stdin *wait_agent"
        ),
    }

    def judge(self, state: LoopState, request: Request) -> Alarm | None:
        progress = state.agents.get(request.subagent or "")
        if progress is None or self._is_exempt(request):
            return None
        if self._keeps_failing(progress, request):
            times = self.number("failure_deny")
            return Alarm(
                "deny",
                f"The tests have failed in the same way {times} times. Try another approach.",
            )
        times = progress.repeats.get(_identity(request), Repeat()).count + 1
        again = f"This is the same call {times} times with nothing changed. Try something else."
        if self._reached("repeat_deny", times):
            return Alarm("deny", again)
        if self._reached("repeat_warn", times):
            return Alarm("warn", again)
        if (
            request.tool == "Bash"
            and progress.output
            and self._reached("output_warn", progress.output.count)
        ):
            return Alarm("warn", f"The last {progress.output.count} commands gave the same output.")
        return None

    def begin(self, state: LoopState, call: str, request: Request) -> None:
        """Count a call that goes ahead, or one that the client rejected."""
        if self._is_exempt(request):
            return
        agent, identity = request.subagent or "", _identity(request)
        repeats = state.agents.setdefault(agent, Progress()).repeats
        repeats[identity] = repeats.pop(identity, Repeat())
        repeats[identity].count += 1
        writes = any("write" in action.names for action in request.actions)
        state.open[call] = OpenCall(agent, identity, request.tool == "Bash", writes)
        for recent in (repeats, state.open, state.agents):
            if len(recent) > _REMEMBERED:
                del recent[next(iter(recent))]

    def decline(self, state: LoopState, request: Request) -> None:
        """The same failure costs one shell call, and is then counted anew."""
        progress = state.agents.get(request.subagent or "")
        if progress and not self._is_exempt(request) and self._keeps_failing(progress, request):
            progress.failure = None

    def finish(self, state: LoopState, call: str, outcome: Outcome, output: str) -> None:
        opened = state.open.pop(call, None)
        progress = state.agents.get(opened.agent) if opened else None
        if (
            not opened
            or not progress
            or outcome == "refused"
            or (outcome == "unknown" and not output)
        ):
            return
        own = progress.repeats.get(opened.request, Repeat(1))
        output_hash = fingerprint(
            [outcome, re.sub(_TIMINGS, "", output) if opened.is_shell else output]
        )
        if own.result not in ("", output_hash):
            own.count = 1
        own.result = output_hash
        if opened.writes and outcome == "ok":
            progress.repeats = {opened.request: own}
        if opened.is_shell:
            _note_output(progress, output, output_hash)

    def _keeps_failing(self, progress: Progress, request: Request) -> bool:
        count = progress.failure.count if progress.failure else 0
        return request.tool == "Bash" and self._reached("failure_deny", count)

    def _reached(self, threshold: str, count: int) -> bool:
        return 0 < self.number(threshold) <= count

    def _is_exempt(self, request: Request) -> bool:
        """Waiting is meant to be repeated. And with no input, calls cannot be told apart."""
        names = [request.tool, *(each.command.program for each in request.actions if each.command)]
        waits = self.listed("waits")
        return request.input is None or any(
            name == each or ("*" in each and fnmatchcase(name, each))
            for name in names
            for each in waits
        )


def _identity(request: Request) -> str:
    fields = dict(request.input or {})
    if request.tool == "Bash":
        fields.pop("description", None)
    elif request.tool in FILE_TOOLS:
        fields[FILE_TOOLS[request.tool].field] = request.actions[0].path
    return fingerprint([request.tool, fields, request.cwd if request.tool == "Bash" else ""])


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
