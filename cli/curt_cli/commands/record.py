from typing import Annotated

from typer import Exit, Option

from curt.agents import DEFAULT_AGENT
from curt_cli.hook import run_hook
from curt_cli.options import StoreFolder


def record(
    agent: Annotated[str, Option(help="The agent that sent the payload.")] = DEFAULT_AGENT,
    store: StoreFolder = None,
) -> None:
    """The hook: append the payload on stdin to its session's log.

    The agent runs this; `curt init` sets that up. It prints nothing and never exits 2.
    """
    raise Exit(run_hook(["--agent", agent, *(["--store", str(store)] if store else [])]))
