"""Run a shell command that may hang, flood its output or leave children behind."""

import os
import selectors
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from curt.errors import LimitError
from curt.support.limits import too_large

SHELL = "/bin/sh"
_QUIET_SECONDS = 0.05  # a child that it left behind may hold its output open


class Finished(NamedTuple):
    status: int  # negative for a signal
    stdout: str
    stderr: str


def run_shell(
    command: str, stdin: bytes, environment: Mapping[str, str], seconds: float, output_bytes: int
) -> Finished:
    """Run a line of shell, and kill its process group when it ends.

    Raises LimitError if it takes more than `seconds`, or prints more than `output_bytes`.
    """
    with tempfile.TemporaryFile() as given:  # unlike a pipe, it need not be read
        given.write(stdin)
        given.seek(0)
        with subprocess.Popen(
            [SHELL, "-c", command],
            stdin=given,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=environment,
            start_new_session=True,
        ) as process:
            try:
                return _collect(process, seconds, output_bytes)
            except subprocess.TimeoutExpired:
                raise LimitError(f"it took longer than the limit of {seconds:g} s") from None
            finally:
                with suppress(ProcessLookupError, PermissionError):  # nothing was left
                    os.killpg(process.pid, signal.SIGKILL)


def _collect(process: "subprocess.Popen[bytes]", seconds: float, output_bytes: int) -> Finished:
    assert process.stdout
    assert process.stderr
    deadline = time.monotonic() + seconds
    stdout, stderr = bytearray(), bytearray()
    with selectors.DefaultSelector() as pipes:
        pipes.register(process.stdout, selectors.EVENT_READ, stdout)
        pipes.register(process.stderr, selectors.EVENT_READ, stderr)
        while pipes.get_map():
            has_exited = process.poll() is not None
            ready = pipes.select(_QUIET_SECONDS)
            if has_exited and not ready:
                break
            for pipe, _ in ready:
                if chunk := os.read(pipe.fd, 1 << 16):
                    pipe.data.extend(chunk)
                else:
                    pipes.unregister(pipe.fileobj)
            if len(stdout) + len(stderr) > output_bytes:
                raise too_large("its output", output_bytes)
            if time.monotonic() > deadline:
                raise subprocess.TimeoutExpired(process.args, seconds)
    status = process.wait(deadline - time.monotonic())
    return Finished(status, stdout.decode(errors="replace"), stderr.decode(errors="replace"))
