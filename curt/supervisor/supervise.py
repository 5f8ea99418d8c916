"""`curt run`: start an agent headless with the hook in front of it, and watch over it."""

import os
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from tempfile import TemporaryDirectory

from msgspec import Struct
from msgspec.structs import replace

from curt.agents.protocol import Launch, StreamLine
from curt.agents.registry import headless_of
from curt.errors import CurtError
from curt.log.follow import Follower
from curt.model import events
from curt.model.events import Event, Message, Usage
from curt.model.session import Session
from curt.model.site import Site
from curt.policy.gate import Gate
from curt.policy.load import built_in_policies, load_policy_at
from curt.policy.policy import Policy
from curt.recorder.entry import hook_groups
from curt.recorder.launch import launcher
from curt.sources.importing import import_sessions
from curt.sources.selection import read
from curt.sources.storing import add_to_store
from curt.store.store import Store
from curt.supervisor.channel import Run
from curt.supervisor.processes import AgentProcess
from curt.support.codec import object_of, parse_json
from curt.support.workers import Workers

_POLL_SECONDS = 0.05


class Job(Struct, frozen=True):
    agent: str
    prompt: str
    workdir: str = "."
    rules: Sequence[str] = ()
    scopes: Sequence[str] = ()
    arguments: Sequence[str] = ()
    stop_on_deny: bool = False
    timeout: float | None = None


class Ending(Struct):
    """`stopped` says why curt ended the run, and `error` what went wrong in it."""

    session: Session | None = None
    is_denied: bool = False
    stopped: str | None = None
    error: str | None = None
    advice: str | None = None


def policy_for(job: Job) -> Policy:
    policy = load_policy_at("", job.rules, job.scopes)
    policy.require_enforceable()
    return policy


def supervise(
    job: Job, store: Store, show: Callable[[Event], None], is_interrupted: Callable[[], bool]
) -> Ending:
    """`show` gets each event of the run as it happens."""
    agent, workdir = headless_of(job.agent), os.path.realpath(job.workdir)
    if not os.path.isdir(workdir):
        raise CurtError(f"{job.workdir}: no such folder")
    variable = f"{agent.PROGRAM.upper()}_PATH"
    program = shutil.which(os.environ.get(variable) or agent.PROGRAM)
    if program is None:
        raise CurtError(
            f"`{agent.PROGRAM}` is not on PATH", f"install it, or name it in {variable}"
        )
    store.create()
    with TemporaryDirectory(prefix="curt-run-") as folder:
        run = Run(folder)
        run.start(job.scopes, job.stop_on_deny)
        rules = [
            each if each in built_in_policies() else os.path.abspath(each) for each in job.rules
        ]
        arguments = [word for rule in rules for word in ("--rules", rule)]
        arguments += ["--mode", "enforce", "--store", store.root, "--run", folder]
        hooks = hook_groups(job.agent, arguments, fails_closed=True, start=launcher())
        launch = Launch(os.path.abspath(program), job.prompt, job.arguments, workdir, hooks)
        watch = _Watch(job, run, store, Site.of(workdir), show)
        process = AgentProcess(agent.command(launch), workdir)
        try:
            watch.until_it_ends(process, is_interrupted)
        finally:
            if process.status is None or run.stop_reason():
                process.stop(gently=not watch.is_unguarded)
        return watch.conclude(process)


class _Watch:
    def __init__(
        self, job: Job, run: Run, store: Store, site: Site, show: Callable[[Event], None]
    ) -> None:
        self.is_unguarded = False
        self._job = job
        self._run = run
        self._store = store
        self._show = show
        self._agent = headless_of(job.agent)
        self._gate = Gate.at(site, policy_for(job))
        self._redactor = store.redactor()
        self._began = time.time_ns() // 1_000_000
        self._log: Follower | None = None
        self._seen_calls: set[str] = set()
        self._usage: list[Usage] = []
        self._ending = Ending()

    def until_it_ends(self, process: AgentProcess, is_interrupted: Callable[[], bool]) -> None:
        deadline = time.monotonic() + (self._job.timeout or float("inf"))
        while not self._run.stop_reason():
            has_ended = process.status is not None
            self._take(process.lines(_POLL_SECONDS))
            if has_ended:
                return
            if is_interrupted():
                self._run.stop("it was interrupted.")
            elif time.monotonic() > deadline:
                self._run.stop(f"it passed its timeout of {self._job.timeout:g} s.")

    def conclude(self, process: AgentProcess) -> Ending:
        ending = self._ending
        self._take(process.lines(0))
        ending.stopped = self._run.stop_reason()
        ending.is_denied |= self._run.has_denied()
        if ending.stopped and not self.is_unguarded:
            ending.error = None  # it only says that it was killed
        elif process.status and not ending.error:
            ending.error = f"{self._agent.PROGRAM} exited with status {process.status}"
        elif not self._run.session() and not ending.error:
            self._stop_unguarded()
        if (found := self._run.session()) and os.path.exists(self._store.log_path(found[0])):
            ending.session = session = self._complete(*found)
            own = [call for call in session.calls if call.id in self._seen_calls]
            passed = [c for c in own if c.verdict and c.verdict.action in ("allow", "warn")]
            ending.advice = None if ending.stopped else self._agent.permission_advice(passed)
        return ending

    def _take(self, lines: list[bytes]) -> None:
        """The log is read after the stream, so it holds the hook's part in whatever that tells."""
        news, said = self._news(), list[Event]()
        for event in news:
            self._follow(event)
        for line in lines:
            with suppress(ValueError):
                said += self._observe(self._agent.read_line(object_of(parse_json(line))))
        # The stream has no times. An answer comes after the calls that ended, and before new ones.
        fresh = next((at for at, e in enumerate(news) if isinstance(e, events.Call)), len(news))
        for event in (*news[:fresh], *said, *news[fresh:]):
            if not isinstance(event, Message) or event in said:
                self._show(event)

    def _news(self) -> list[Event]:
        found = self._run.session()
        if found and (self._log is None or self._log.path != self._store.log_path(found[0])):
            self._log = Follower(self._store.log_path(found[0]))
        return [event for event in self._log.news() if event.ts >= self._began] if self._log else []

    def _observe(self, line: StreamLine) -> list[Event]:
        never_fired = line.is_underway and not self._run.session()
        if never_fired or not self._seen_calls.issuperset(line.ran):
            self._stop_unguarded()
        self._ending.error = self._ending.error or self._redactor.text(line.error) or None
        if line.usage:
            self._usage.append(line.usage)
        return [self._redactor.event(Message(0, "assistant", line.said))] if line.said else []

    def _stop_unguarded(self) -> None:
        if not self._run.stop_reason():
            self.is_unguarded = True
            self._ending.error = "curt's hook did not fire, so the agent would have run unguarded"
            self._run.stop("the hook did not fire.")

    def _follow(self, event: Event) -> None:
        """A call that the client rejects reaches no gate, so only here can it end a loop."""
        if not isinstance(event, events.Call):
            self._gate.feed(event)
            return
        self._seen_calls.add(event.id)
        verdict = self._gate.feed(event, decision="allow").verdict
        if event.rejected and verdict.action == "deny":
            self._run.answer("deny", verdict.rule)

    def _complete(self, id: str, transcript: str) -> Session:
        """Add what no hook sees. With no transcript, the stream's totals stand in for the usage."""
        if os.path.isfile(transcript):
            import_sessions([transcript], self._store, {}, Workers())
        elif self._usage:
            session = read(self._store.log_path(id))
            usage = [replace(each, ts=session.ended, origin="curt") for each in self._usage]
            add_to_store(Session(session.header, [*usage]), self._store)
        return read(self._store.log_path(id))
