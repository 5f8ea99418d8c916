"""`curt run`: start an agent headless with the hook in front of it, and watch over it."""

import ctypes
import os
import queue
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from signal import SIGKILL, SIGTERM
from tempfile import TemporaryDirectory

import psutil
from msgspec import Struct
from msgspec.structs import replace

from curt.agents.protocol import Launch, StreamLine
from curt.agents.registry import headless_of
from curt.errors import CurtError, describe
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
from curt.recorder.project import RUN_FOLDER
from curt.sources.importing import import_sessions
from curt.sources.selection import read
from curt.sources.storing import add_to_store
from curt.store.store import Store
from curt.supervisor.channel import Run
from curt.support.codec import object_of, parse_json
from curt.support.workers import Workers

_PR_SET_CHILD_SUBREAPER = 36
_GRACE_SECONDS = 4
_POLL_SECONDS = 0.05


class AgentProcess:
    """The agent and all that it starts. Start no other child meanwhile: it would count too."""

    def __init__(self, command: Sequence[str], workdir: str) -> None:
        if sys.platform == "linux":  # orphans come to us, not to init, so that none is lost
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        try:
            # In a session of its own, Ctrl-C reaches only us, and we stop things in order.
            self._process = subprocess.Popen(
                command,
                cwd=workdir,
                env=os.environ | {RUN_FOLDER: workdir},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                start_new_session=True,
            )
        except OSError as error:
            raise CurtError(f"the agent could not be started: {describe(error)}") from None
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    @property
    def status(self) -> int | None:
        return self._process.poll()

    def lines(self, timeout: float) -> list[bytes]:
        """What it has printed since last time. Waits a little for the first."""
        if self.status is not None:
            self._reader.join(timeout=1)  # a child may hold the pipe open for good
        lines: list[bytes] = []
        with suppress(queue.Empty):
            while True:
                lines.append(self._lines.get(timeout=0 if lines else timeout))
        return lines

    def stop(self, gently: bool = True) -> None:
        """End them all. If `gently`, the agent first gets a moment to run its last hooks."""
        family = psutil.Process().children(recursive=True)
        if gently:
            self._process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_GRACE_SECONDS)
        for attempt in range(20):  # a dying process may start another
            found = dict.fromkeys((*family, *psutil.Process().children(recursive=True)))
            family = [*filter(_lives, found)]  # parents first, or a shell would run its next line
            if not family:
                break
            for process in family:
                with suppress(psutil.Error):
                    process.send_signal(SIGTERM if gently and attempt == 0 else SIGKILL)
            others = [process for process in family if process.pid != self._process.pid]
            psutil.wait_procs(others, timeout=0.5)
            self._process.poll()
        self._process.wait()

    def _read(self) -> None:
        for line in self._process.stdout or ():
            self._lines.put(line)


def _lives(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


class Job(Struct, frozen=True):
    """What `curt run` is asked to do."""

    agent: str
    prompt: str
    workdir: str = "."
    rules: Sequence[str] = ()
    scopes: Sequence[str] = ()
    arguments: Sequence[str] = ()
    stop_on_deny: bool = False
    timeout: float | None = None


class Ending(Struct):
    """How a run ended."""

    session: Session | None = None
    is_denied: bool = False
    stopped: str | None = None  # why curt ended it
    error: str | None = None
    advice: str | None = None


def policy_for(job: Job) -> Policy:
    return load_policy_at("", job.rules, job.scopes)


def supervise(
    job: Job, store: Store, show: Callable[[Event], None], is_interrupted: Callable[[], bool]
) -> Ending:
    """Run the agent under the job's policy. `show` gets each event as it happens."""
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
            name if name in built_in_policies() else os.path.abspath(name) for name in job.rules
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
    """Follows a running agent through both its output and its log."""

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
            calls = [call for call in session.calls if call.id in self._seen_calls]
            passed = [c for c in calls if c.verdict and c.verdict.action in ("allow", "warn")]
            ending.advice = None if ending.stopped else self._agent.permission_advice(passed)
        return ending

    def _take(self, lines: list[bytes]) -> None:
        """Show what is new. The log is read after these lines, so it is at least as far on."""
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
        """Feed this run's own gate, which can end a loop of calls that the client rejects.

        Such calls reach no hook in time to be denied.
        """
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
            usage = [replace(request, ts=session.ended, origin="curt") for request in self._usage]
            add_to_store(Session(session.header, [*usage]), self._store)
        return read(self._store.log_path(id))
