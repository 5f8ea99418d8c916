"""The resident worker. It runs the hook's own handler, for one request at a time."""

import marshal
import os
import socket
import sys
import time
from contextlib import chdir, suppress
from io import BytesIO

from curt.errors import CurtError
from curt.policy.gate import Gate
from curt.policy.load import load_policy
from curt.recorder.handler import record
from curt.recorder.options import Context, parse_flags
from curt.recorder.resident.client import Reply, identity, receive_all, worker_name
from curt.recorder.resident.lifecycle import LOCK_FD
from curt.support.files import PRIVATE_FILE

_IDLE_SECONDS = 900
_TICK_SECONDS = 1


def serve(folder: str) -> None:
    born_as, name, idle = identity(), f"{worker_name()}.sock", _idle_seconds()
    os.chdir(folder)
    with suppress(FileNotFoundError):
        os.unlink(name)
    Gate(load_policy("recommended")).call("", "Bash", {"command": "true"})  # loads the parsers
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(name)
        os.chmod(name, PRIVATE_FILE)
        server.listen(128)
        server.settimeout(min(idle, _TICK_SECONDS))
        try:
            last = time.monotonic()
            while time.monotonic() - last < idle and identity() == born_as and os.path.exists(name):
                with suppress(OSError, EOFError, ValueError), server.accept()[0] as connection:
                    connection.settimeout(_TICK_SECONDS)
                    connection.sendall(marshal.dumps(_answer(receive_all(connection), born_as)))
                    last = time.monotonic()
        finally:
            os.unlink(name)


def _answer(request: bytes, born_as: str) -> Reply | None:
    """None leaves the work to the hook."""
    version, arguments, cwd, environment, payload = marshal.loads(request)
    try:
        options = parse_flags(arguments)
    except CurtError:
        return None
    if version != born_as or options.run:
        return None
    variables = {os.fsdecode(name): os.fsdecode(value) for name, value in environment.items()}
    if variables != os.environ:  # a Python net, and `~` in a flag, read the process's own
        os.environ.clear()
        os.environ.update(variables)
    with chdir(cwd):
        stdout, stderr, status = record(BytesIO(payload), options, Context(variables))
    return stdout, stderr, status


def _idle_seconds() -> float:
    with suppress(ValueError):
        return max(float(os.environ.get("CURT_RESIDENT_IDLE", "")), 0.01)
    return _IDLE_SECONDS


if __name__ == "__main__":
    os.closerange(LOCK_FD + 1, 1024)  # whatever else the agent left open
    serve(sys.argv[1])
