"""`curt record`, without typer.

It writes nothing to stdout but a reply, since the agent would hand that to the model. And it
never exits 2, which the agent takes for an order to drop the prompt or to keep going.
"""

import os
import sys

from curt.errors import CurtError, describe


def run_hook(arguments: list[str]) -> int:
    try:
        from curt.jobs.hookflags import parse_flags
        from curt.jobs.record import record
        from curt.log.store import Store

        options = parse_flags(arguments)
        if sys.stdin is None or sys.stdin.isatty():
            raise CurtError("it reads a hook payload on stdin", "`curt init` sets up the hook")
        response = record(sys.stdin.buffer, options, Store(options.store), os.environ)
    except Exception as error:
        print(f"curt record: {describe(error)}", file=sys.stderr)
        return 1
    sys.stdout.buffer.write(response.stdout.encode())
    sys.stderr.write(response.stderr)
    return response.status
