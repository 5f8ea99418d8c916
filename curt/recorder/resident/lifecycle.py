"""Starting and stopping workers. Each holds the lock on a seat: a file with its process id."""

import fcntl
import os
import resource
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from curt.errors import describe
from curt.recorder.launch import background_environment, python_module
from curt.recorder.resident import script
from curt.support.files import PRIVATE_FILE, lock, make_private_folder, open_private

SEATS = 4  # with all of them busy, a hook does the work itself

_SERVER = "curt.recorder.resident.server"
# A worker serves other sessions too, so it lifts each of these as far as it may. Where that is
# less than this, there is no worker.
LIMITS = {
    "-f": (resource.RLIMIT_FSIZE, 1 << 32),
    "-t": (resource.RLIMIT_CPU, 3600),
    "-v": (resource.RLIMIT_AS, 1 << 32),
    "-d": (resource.RLIMIT_DATA, 1 << 32),
    "-n": (resource.RLIMIT_NOFILE, 256),
}


class Health(NamedTuple):
    """The state of the workers. With a problem, hooks still record and enforce, but slowly."""

    running: int
    problem: str | None = None


def health() -> Health:
    """How many workers run, or else why the last one could not. It starts none."""
    if running := sum(map(_is_occupied, _seats())):
        return Health(running)
    with suppress(OSError), open(_failure_path(), errors="replace") as file:
        return Health(0, file.read().strip().rpartition("\n")[2] or None)
    return Health(0)


def start() -> None:
    """Start one more worker, if a seat is free. A failure is only noted, for `health`."""
    with suppress(OSError):
        script.make_state_folder()
        make_private_folder(script.workers_folder())
        for seat in _seats():
            with _opened(seat, os.O_CREAT) as held:
                if lock(held, fcntl.LOCK_EX, timeout=0):
                    _spawn(seat, held)
                    return


def _spawn(seat: str, held: int) -> None:
    """Start a worker. It gets the lock, and no terminal, folder, pipe or key of the agent's."""
    import subprocess

    with open_private(_failure_path()) as failure:
        try:
            _check_limits()
            worker = subprocess.Popen(
                [*python_module(_SERVER), seat, str(held)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=failure,
                pass_fds=[held],
                cwd="/",
                env=background_environment(),
                start_new_session=True,
            )
            os.pwrite(held, b"%-12d" % worker.pid, 0)
        except Exception as error:
            failure.write(describe(error).encode(errors="replace"))


def _check_limits() -> None:
    for flag, (kind, needed) in LIMITS.items():
        hard = resource.getrlimit(kind)[1]
        if hard != resource.RLIM_INFINITY and hard < needed:
            raise OSError(f"the agent runs under a low `ulimit {flag}`, which a worker would keep")


def stop_all() -> None:
    """Kill every worker. That is always safe: a hook whose worker dies does the work itself."""
    for seat in _seats():
        with suppress(OSError), _opened(seat) as held:
            if not lock(held, fcntl.LOCK_EX, timeout=0.05):  # time for a new one's id to be written
                _kill(seat, int(os.read(held, 12).strip() or 0))
            if lock(held, fcntl.LOCK_EX, timeout=2):
                clear_slots(seat)


def stop_if_stuck(slot: str) -> None:
    """Kill a worker that is still at this slot. It may hold the log's lock, or wake up later."""
    if os.path.exists(slot):
        seat, pid, _ = slot.rstrip("/").rsplit("-", 2)
        _kill(seat, int(pid))


def _kill(seat: str, pid: int) -> None:
    """Kill a process if it is this seat's worker. Its id may be reused, or from a container."""
    import psutil

    with suppress(psutil.Error):
        process = psutil.Process(pid)
        if process.cmdline()[-3:-1] == [_SERVER, seat]:
            process.kill()


def clear_slots(seat: str) -> None:
    """Delete what the seat's last worker left. Only for whoever holds its lock."""
    import shutil

    folder, name = os.path.split(seat)
    for slot in os.listdir(folder):
        if slot.lstrip(".").startswith(f"{name}-"):
            shutil.rmtree(os.path.join(folder, slot), ignore_errors=True)


def _seats() -> list[str]:
    return [os.path.join(script.workers_folder(), str(number)) for number in range(SEATS)]


def _is_occupied(seat: str) -> bool:
    with suppress(OSError), _opened(seat) as held:
        return not lock(held, fcntl.LOCK_SH, timeout=0)
    return False


def _failure_path() -> str:
    return os.path.join(script.workers_folder(), "failure")


@contextmanager
def _opened(seat: str, flags: int = 0) -> Iterator[int]:
    fd = os.open(seat, os.O_RDWR | flags, PRIVATE_FILE)
    try:
        yield fd
    finally:
        os.close(fd)
