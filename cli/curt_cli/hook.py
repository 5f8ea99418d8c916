"""`curt record`, without typer.

It writes nothing to stdout but a reply, since the agent would hand that to the model. And it
never exits 2, which the agent takes for an order to drop the prompt or to keep going.
"""

import io
import os
import sys


def run_hook(arguments: list[str]) -> int:
    try:
        stdout, stderr, status = _respond(arguments)
    except Exception as error:
        from curt.errors import describe

        stdout, stderr, status = "", f"curt record: {describe(error)}\n", 1
    sys.stdout.buffer.write(stdout.encode())
    sys.stderr.write(stderr)
    return status


def _respond(arguments: list[str]) -> tuple[str, str, int]:
    if sys.stdin is None or sys.stdin.isatty():
        from curt.errors import CurtError

        raise CurtError("it reads a hook payload on stdin", "`curt init` sets up the hook")
    start = b""
    if "--resident" in arguments:
        from curt.recorder.resident.client import delegate

        reply, start = delegate(arguments)
        if reply:
            return reply
    from curt.recorder.handler import record
    from curt.recorder.options import Context, parse_flags

    options, supervisor = parse_flags(arguments), None
    if options.run:
        from curt.supervisor.channel import Run

        supervisor = Run(options.run)
    context = Context(os.environ, may_detach=supervisor is None)  # `curt run` completes its own
    return record(io.BufferedReader(_Stdin(start)), options, context, supervisor)


class _Stdin(io.RawIOBase):
    """Standard input from its beginning, though `start` has been read already."""

    def __init__(self, start: bytes) -> None:
        self._start = io.BytesIO(start)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        return self._start.readinto(buffer) or sys.stdin.buffer.readinto(buffer)  # type: ignore[union-attr]
