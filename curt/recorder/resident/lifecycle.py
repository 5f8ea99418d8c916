"""Starting and stopping the worker. While it lives, it holds the lock on a file with its id."""

import fcntl
import os
import signal
import sys

from curt.support.files import PRIVATE_FILE, lock, make_private_folder

LOCK_FD = 3


def _open_lock(folder: str, worker: str) -> int:
    path = os.path.join(folder, f"{worker}.pid")
    return os.open(path, os.O_RDWR | os.O_CREAT, PRIVATE_FILE)


def start(folder: str, worker: str) -> None:
    """The worker inherits the lock, so of many hooks that start at once, only one spawns it."""
    make_private_folder(folder)
    held = _open_lock(folder, worker)
    try:
        if lock(held, fcntl.LOCK_EX, timeout=0):
            os.ftruncate(held, 0)
            os.set_inheritable(held, True)
            # The agent waits for the hook's output to close, so the worker must not keep it.
            files: list[tuple[object, ...]] = [(os.POSIX_SPAWN_DUP2, held, LOCK_FD)]
            files += [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in range(3)]
            server = "curt.recorder.resident.server"
            command = [sys.executable, "-P", "-X", "utf8", "-m", server, folder]
            pid = os.posix_spawn(
                sys.executable, command, os.environ, file_actions=files, setsid=True
            )
            os.write(held, b"%d\n" % pid)
    finally:
        os.close(held)


def kill(folder: str, worker: str) -> None:
    """Only while the lock is held is the id sure to be the worker's."""
    held = _open_lock(folder, worker)
    try:
        if not lock(held, fcntl.LOCK_SH, timeout=0) and (pid := int(os.read(held, 32))) > 1:
            os.kill(pid, signal.SIGKILL)
            lock(held, fcntl.LOCK_SH, timeout=1)
    finally:
        os.close(held)
