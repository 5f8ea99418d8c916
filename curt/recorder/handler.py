"""The hook: one payload in, its events appended to the session's log, and perhaps a reply."""

import os
import sys
import time
from collections.abc import Mapping
from typing import IO, TYPE_CHECKING

from msgspec import Struct

from curt.agents.payload import Payload
from curt.agents.registry import DEFAULT_AGENT, agent_behind, hooks_of
from curt.errors import CurtError, LimitError, describe
from curt.model.events import FORMAT, Call, Event, Header, Note
from curt.recorder.facts import follow
from curt.recorder.options import HookOptions
from curt.store.recording import Recording, recording
from curt.store.store import Store
from curt.support.codec import text_of, to_json
from curt.version import __version__

if TYPE_CHECKING:
    from curt.policy.gate import Verdict
    from curt.recorder.judging import Judge
    from curt.supervisor.channel import Run

GATED_EVENT = "PreToolUse"
FAILURE = "curt-error"  # in place of a rule, where curt could not judge a call
STOPPED = "curt-run"  # and where a supervised run has been stopped


class Response(Struct):
    """What the hook process leaves behind. The status is never 2."""

    stdout: str = ""
    stderr: str = ""
    status: int = 0


def record(stream: IO[bytes], options: HookOptions, environment: Mapping[str, str]) -> Response:
    """Never raises: not even a bug in curt may let a call through, or get in the agent's way."""
    hook = _Hook(options, environment)
    try:
        return hook.handle(Payload.read(stream, ts=time.time_ns() // 1_000_000))
    except Exception as error:
        return hook.fail(error)


class _Hook:
    def __init__(self, options: HookOptions, environment: Mapping[str, str]) -> None:
        self._options = options
        self._environment = environment
        self._agent = options.agent or DEFAULT_AGENT
        self._event = GATED_EVENT  # a payload that cannot be read may have been a call

    def handle(self, payload: Payload) -> Response:
        self._event = payload.event
        self._store = Store(self._options.store)
        self._agent = self._options.agent or agent_behind([payload.fields])
        hooks = hooks_of(self._agent)
        project = hooks.project_root(payload, self._environment, recorded="")
        home = self._environment.get("HOME", "")
        header = Header(payload.ts, FORMAT, payload.session, self._agent, project, home)
        header.platform, header.curt = _platform(project), __version__
        run = self._report_for_duty(payload)
        judge = self._judge(run) if self._options.rules and payload.event == GATED_EVENT else None
        try:
            with recording(self._store, header) as log:
                root = hooks.project_root(payload, self._environment, log.header.project)
                found = hooks.translate(payload, log.ledger)
                call = found.pop() if payload.event == GATED_EVENT and found else None
                for event in found:
                    log.add(event)
                if payload.stub:
                    return self._keep_stub(judge, log, call, payload.stub)
                if not isinstance(call, Call):
                    return Response()
                # The reply leaves only once the block has ended, and its events are in the log.
                return self._gate(judge, log, call, root) if judge else _record_only(log, call)
        except (CurtError, OSError) as error:
            if payload.stub or not (judge and self._options.enforces):
                raise
            cause = f"curt could not record this call: {describe(error)}"
            return self._reply(
                judge, judge.decide_blind(payload.call(), project, cause), f"{cause}\n"
            )

    def fail(self, error: Exception) -> Response:
        message = f"curt record: {describe(error)}\n"
        if not self._options.enforces or self._event != GATED_EVENT:
            return Response(stderr=message, status=1)
        from curt.agents.replies import denial

        return Response(to_json(denial(_excuse(error))), message)

    def _report_for_duty(self, payload: Payload) -> "Run | None":
        if self._options.run is None:
            return None
        from curt.supervisor.channel import Run

        run = Run.open(self._options.run)
        if payload.subagent is None:
            run.note_session(payload.session, payload.transcript)
        return run

    def _judge(self, run: "Run | None") -> "Judge":
        from curt.recorder.judging import Judge  # only a gated call pays for loading the gate

        options, hooks = self._options, hooks_of(self._agent)
        return Judge(options.rules, options.mode, hooks, self._store, self._environment, run)

    def _gate(self, judge: "Judge", log: Recording, call: Call, project: str) -> Response:
        from curt.policy.gate import Verdict

        if judge.run and (why := judge.run.stop_reason()):
            log.add(call)
            over = Verdict("deny", STOPPED, f"The run is over: {why}")
            judge.record(log, call, over, "", [])
            return self._reply(judge, over)
        try:
            ruling = judge.decide(log, call, project)
        except Exception as error:  # the call itself is still worth recording
            return self._unjudged(judge, log, call, error)
        if self._options.enforces:
            return self._reply(judge, ruling.verdict)
        parts = [f"{ruling.verdict.action} {call.tool}", ruling.verdict.reason, ruling.markings]
        return Response(stderr=f"curt (shadow): {' | '.join(filter(None, parts))}\n")

    def _unjudged(
        self, judge: "Judge | None", log: Recording, call: Call, error: Exception
    ) -> Response:
        log.add(call)
        if judge and self._options.enforces:
            from curt.policy.gate import Verdict

            judge.record(log, call, Verdict("deny", FAILURE, _excuse(error)), "", [])
            if judge.run:
                judge.run.note_denial(FAILURE)
        return self.fail(error)

    def _keep_stub(
        self, judge: "Judge | None", log: Recording, call: Event | None, stub: Note
    ) -> Response:
        error = LimitError(f"{stub.data['why']}, so only a stub of it is recorded")
        response = (
            self._unjudged(judge, log, call, error) if isinstance(call, Call) else self.fail(error)
        )
        log.add(stub)
        return response

    def _reply(self, judge: "Judge", verdict: "Verdict", stderr: str = "") -> Response:
        action = judge.acted_on(verdict)
        if judge.run and action == "deny":
            judge.run.note_denial(verdict.rule or "")
        reason = f"curt: {verdict.reason}" if action != "allow" else ""
        reply = judge.hooks.reply(action, reason, verdict.input)
        return Response(to_json(reply) if reply else "", stderr)


def _record_only(log: Recording, call: Call) -> Response:
    """With no policy there is no parse, so links are followed only for a file tool's own path."""
    named = (text_of((call.input or {}).get(field)) for field in ("file_path", "notebook_path"))
    if links := follow(os.path.normpath(path) for path in named if path):
        call.links = links | follow([log.header.project])
    log.add(call)
    return Response()


def _excuse(error: Exception) -> str:
    return f"curt could not judge this call, so it is denied. {describe(error)}"


def _platform(project: str) -> str:
    if project and not project.startswith("/"):
        return ""  # the payload comes from another system, and its paths tell readers which
    return "macos" if sys.platform == "darwin" else "linux"
