"""`curt record`, without typer.

It writes nothing to stdout, which the agent would hand to the model, and it never exits 2,
which the agent takes for an order to drop the prompt or to keep going.
"""

import os
import sys

from curt.errors import CurtError, describe, did_you_mean

_OPTIONS = ("--agent", "--store")


def run_hook(arguments: list[str]) -> int:
    try:
        from curt.jobs.record import record
        from curt.log.store import Store

        options = _parse(arguments)
        if sys.stdin is None or sys.stdin.isatty():
            raise CurtError("it reads a hook payload on stdin", "`curt init` sets up the hook")
        agent, store = options.get("--agent"), Store(options.get("--store"))
        record(sys.stdin.buffer.read(), agent, store, os.environ)
    except Exception as error:  # even a bug in curt must not get in the agent's way
        print(f"curt record: {describe(error)}", file=sys.stderr)
        return 1
    return 0


def _parse(arguments: list[str]) -> dict[str, str]:
    options, words = {}, iter(arguments)
    for word in words:
        name, equals, value = word.partition("=")
        if name not in _OPTIONS:
            raise CurtError(f"unknown option `{name}`", did_you_mean(name, _OPTIONS))
        options[name] = value if equals else next(words, "")
        if not options[name]:
            raise CurtError(f"`{name}` needs a value")
    return options
