"""`curt record`, without typer.

It writes nothing to stdout but a reply, since the agent would hand that to the model. And it
never exits 2, which the agent takes for an order to drop the prompt or to keep going.
"""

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
    _leave_deleted_folder()
    if "--resident" not in arguments:
        return _record(arguments)
    from curt.recorder.resident.client import with_workers

    return with_workers(arguments, _record)


def _leave_deleted_folder() -> None:
    """The agent may have deleted the folder that it is in. Go to its project, or a folder above."""
    try:
        os.getcwd()
    except OSError:
        from curt.model.profiles import project_named_by
        from curt.support.places import folders_up

        start = project_named_by(os.environ) or os.environ.get("PWD", "")
        os.chdir(next(filter(os.path.isdir, folders_up(start)), "/"))


def _record(arguments: list[str], first_tried: int | None = None) -> tuple[str, str, int]:
    from curt.recorder.handler import record
    from curt.recorder.options import Context, parse_flags

    options, supervisor = parse_flags(arguments), None
    if options.run:
        from curt.supervisor.channel import Run

        supervisor = Run(options.run)
    # `curt run` completes its own sessions.
    context = Context(os.environ, may_detach=supervisor is None, first_tried=first_tried)
    return record(sys.stdin.buffer, options, context, supervisor)
