"""The `curt` command."""

import sys


def main() -> int:
    arguments = sys.argv[1:]
    if arguments[:1] == ["--store"] and len(arguments) > 2:  # it may stand before the command
        arguments = [arguments[2], *arguments[:2], *arguments[3:]]
    # The hook runs several times per tool call, so it does not wait for typer to load.
    if arguments[:1] == ["record"] and "--help" not in arguments:
        from curt_cli.hook import run_hook

        return run_hook(arguments[1:])
    from curt_cli.app import run_app

    return run_app(arguments)
