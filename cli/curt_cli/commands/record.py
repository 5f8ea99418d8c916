import sys
from typing import Annotated

from typer import Exit, Option

from curt_cli import options
from curt_cli.hook import run_hook


def command(
    agent: Annotated[
        str | None, Option("--agent", metavar="AGENT", help="The agent that sent the payload.")
    ] = None,
    rules: options.HookRules = None,
    mode: options.HookMode = None,
    resident: options.Resident = False,
    store: options.StoreFolder = None,
) -> None:
    """The hook: log the payload on stdin, and judge a call.

    The agent runs this; `curt init` sets that up. It never exits 2.
    """
    # The parameters exist for --help. The hook parses its own arguments, to start faster.
    raise Exit(run_hook(sys.argv[sys.argv.index("record") + 1 :]))
