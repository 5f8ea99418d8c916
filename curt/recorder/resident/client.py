"""`curt record --resident`: hand the payload to a worker that has everything loaded.

This runs for every hook event, so it imports only what is built into Python. Whatever goes
wrong, the hook does the work itself, and the log takes an event that arrives twice only once.
"""

import _socket
import marshal
import os
import sys

from curt import version
from curt.support.places import store_root

TIMEOUT_SECONDS = 3
_MOST_BYTES = 4 << 20  # a larger payload would keep other hooks waiting

Reply = tuple[str, str, int]  # stdout, stderr and the exit status


def identity() -> str:
    """It changes when curt is upgraded or installed again."""
    return f"{version.__version__} {os.stat(version.__file__).st_mtime_ns}"


def worker_name() -> str:
    """Two installations that share a store each have their own worker."""
    return f"{int.from_bytes(os.fsencode(sys.prefix + __file__)) % (2**61 - 1):x}"


def delegate(arguments: list[str]) -> tuple[Reply | None, bytes]:
    """The worker's reply, if it gave one, and what has been read of stdin."""
    payload = sys.stdin.buffer.read(_MOST_BYTES)
    # A session's end repacks its log. A Python net may keep state, or take its time.
    is_slow = len(payload) == _MOST_BYTES or b'"SessionEnd"' in payload
    if is_slow or any(word.lower().endswith(".py") for word in arguments):
        return None, payload
    try:
        folder = os.path.join(store_root(_chosen_store(arguments)), "resident")
        request = (identity(), arguments, os.getcwd(), dict(os.environb), payload)
        return _ask(folder, marshal.dumps(request)), payload
    except (OSError, EOFError, ValueError):
        return None, payload


def _chosen_store(arguments: list[str]) -> str | None:
    words = [part for w in arguments for part in (w.split("=", 1) if w[:2] == "--" else [w])]
    return next(
        (words[at] for at in range(len(words) - 1, 0, -1) if words[at - 1] == "--store"), None
    )


def _ask(folder: str, request: bytes) -> Reply | None:
    connection = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    try:
        connection.settimeout(TIMEOUT_SECONDS)
        _connect(connection, folder)
        connection.sendall(request)
        connection.shutdown(_socket.SHUT_WR)
        reply: Reply | None = marshal.loads(receive_all(connection))
        return reply
    except (FileNotFoundError, ConnectionRefusedError):
        from curt.recorder.resident.lifecycle import start

        start(folder, worker_name())
    except (TimeoutError, BlockingIOError):
        from curt.recorder.resident.lifecycle import kill

        # It may hold the log's lock, or wake up and store this event again.
        kill(folder, worker_name())
    finally:
        connection.close()
    return None


def _connect(connection: _socket.socket, folder: str) -> None:
    """From inside the folder, because a socket's path may be only about 100 bytes long."""
    status, back = os.lstat(folder), os.getcwd()
    if status.st_uid != os.geteuid() or status.st_mode & 0o077:
        raise PermissionError  # somebody else could answer, or listen in
    os.chdir(folder)
    try:
        connection.connect(f"{worker_name()}.sock")
    finally:
        os.chdir(back)


def receive_all(connection: _socket.socket) -> bytes:
    return b"".join(iter(lambda: connection.recv(1 << 16), b""))
