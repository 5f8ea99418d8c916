"""The `curt` command."""

import gc
import os
import sys


def main() -> int:
    # Agents give paths in UTF-8, whatever the locale.
    if sys.getfilesystemencoding() != "utf-8" and sys.orig_argv[1:3] != ["-X", "utf8"]:
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    arguments = sys.argv[1:]
    if arguments[:1] == ["--store"] and len(arguments) > 2:  # it may stand before the command
        arguments = [arguments[2], *arguments[:2], *arguments[3:]]
    # The hook runs several times per tool call. So it does not wait for typer to load, nor for
    # Python to collect garbage or to tidy up.
    if arguments[:1] == ["record"] and "--help" not in arguments:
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
    except BrokenPipeError:  # or Python would complain of it on its way out
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    gc.freeze()  # and look for cycles once more
    return status
