"""The `curt` command."""

import gc
import os
import sys


def main() -> int:
    arguments = command_first(sys.argv[1:])
    is_hook = arguments[:1] == ["record"] and {"--help", "-h"}.isdisjoint(arguments)
    try:
        import fcntl  # noqa: F401  the store's locks need it
    except ImportError:
        from curt_cli.windows import refuse

        return refuse(arguments, is_hook)
    if options := _missing_options(is_hook):
        os.execv(sys.executable, [sys.executable, *options, *sys.orig_argv[1:]])
    # The hook runs several times per tool call. So it does not wait for typer to load, nor for
    # Python to collect garbage or to tidy up.
    if is_hook:
        gc.disable()
        from curt_cli.hook import run_hook

        status = run_hook(arguments[1:])
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)
    gc.set_threshold(50_000)  # most of what curt makes is trees, with no cycles to find
    try:
        from curt_cli.app import run_app

        status = run_app(arguments)
    except KeyboardInterrupt:
        status = 130
    try:
        sys.stdout.flush()
    except BrokenPipeError:  # else Python reports it again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    gc.freeze()  # skip the garbage collection at exit
    return status


def _missing_options(is_hook: bool) -> list[str]:
    """The options with which Python must be started again."""
    options = []
    if sys.getfilesystemencoding() != "utf-8" and "utf8" not in sys._xoptions:
        options += ["-X", "utf8"]  # agents give paths in UTF-8, whatever the locale
    if is_hook and "PYTHONPATH" in os.environ and not sys.flags.ignore_environment:
        options.append("-E")  # the agent's PYTHONPATH may take in the project's modules
    return options


def command_first(arguments: list[str]) -> list[str]:
    """Move a leading `--store DIR` or `--store=DIR` behind the command, whose option it is."""
    if not arguments or arguments[0].partition("=")[0] != "--store":
        return arguments
    length = 1 if "=" in arguments[0] else 2
    store, rest = arguments[:length], arguments[length:]
    return [*rest[:1], *store, *rest[1:]]
