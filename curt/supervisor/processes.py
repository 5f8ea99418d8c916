"""An agent's process and everything that it starts, however far those run from it."""

import ctypes
import os
import queue
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress

import psutil

from curt.errors import CurtError, describe
from curt.recorder.project import RUN_FOLDER

_PR_SET_CHILD_SUBREAPER = 36
_GRACE_SECONDS = 4


class AgentProcess:
    """Start no other child while this lives: every one of them counts as the agent's."""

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
        """Gently, the agent gets a moment to run its last hooks."""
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
            for each in family:
                with suppress(psutil.Error):
                    each.terminate() if gently and attempt == 0 else each.kill()
            psutil.wait_procs(
                [each for each in family if each.pid != self._process.pid], timeout=0.5
            )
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
