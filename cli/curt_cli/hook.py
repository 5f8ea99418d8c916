"""`curt record`, without typer.

It writes nothing to stdout but a reply, since the agent would hand that to the model. And it
never exits 2, which the agent takes for an order to drop the prompt or to keep going.
"""

import os
import sys
from typing import TYPE_CHECKING

from curt.errors import CurtError, describe, did_you_mean

if TYPE_CHECKING:
    from curt.jobs.record import HookOptions

_OPTIONS = ("--agent", "--store", "--rules", "--mode", "--run")


def run_hook(arguments: list[str]) -> int:
    try:
        from curt.jobs.record import record
        from curt.log.store import Store

        options, store = parse_options(arguments)
        if sys.stdin is None or sys.stdin.isatty():
            raise CurtError("it reads a hook payload on stdin", "`curt init` sets up the hook")
        response = record(sys.stdin.buffer.read(), options, Store(store), os.environ)
    except Exception as error:
        print(f"curt record: {describe(error)}", file=sys.stderr)
        return 1
    sys.stdout.buffer.write(response.stdout.encode())
    sys.stderr.write(response.stderr)
    return response.status


def parse_options(arguments: list[str]) -> tuple["HookOptions", str | None]:
    """The hook's options, and its store."""
    from msgspec.structs import replace

    from curt.jobs.record import HookOptions

    given: dict[str, list[str]] = {}
    words = iter(arguments)
    for word in words:
        name, equals, value = word.partition("=")
        if name not in _OPTIONS:
            raise CurtError(f"unknown option `{name}`", did_you_mean(name, _OPTIONS))
        given.setdefault(name, []).append(value if equals else next(words, ""))
        if not given[name][-1]:
            raise CurtError(f"`{name}` needs a value")
    last = {name: values[-1] for name, values in given.items()}
    if (mode := last.get("--mode", "shadow")) not in ("shadow", "enforce"):
        raise CurtError(f"the mode is shadow or enforce, not `{mode}`")
    rules = given.get("--rules", [])
    options = HookOptions(last.get("--agent"), rules, "enforce" if mode == "enforce" else "shadow")
    return replace(options, run=last.get("--run")), last.get("--store")
