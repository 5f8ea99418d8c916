import os
from typing import Annotated

from typer import Option

from curt.agents import DEFAULT_AGENT, settings_of
from curt.errors import CurtError
from curt.log.store import Store
from curt_cli.options import StoreFolder
from curt_cli.output import pretty_json
from curt_cli.terminal import block, show, warn


def init(
    agent: Annotated[str, Option(help="The agent: claude-code or codex.")] = DEFAULT_AGENT,
    user: Annotated[bool, Option("--user", help="For all your projects, not this one.")] = False,
    local: Annotated[
        bool, Option("--local", help="Use the project's settings file that is not committed.")
    ] = False,
    remove: Annotated[bool, Option("--remove", help="Take the hook out again.")] = False,
    print_only: Annotated[
        bool, Option("--print", help="Print the hook's settings and change nothing.")
    ] = False,
    store: StoreFolder = None,
) -> None:
    """Put curt's hook in the agent's settings, keeping everything else there."""
    from curt.jobs.install import handlers_for, hook_settings, install

    if (user and local) or (remove and print_only):
        raise CurtError(
            f"choose {'--user or --local' if local else '--remove or --print'}, not both"
        )
    if print_only:
        print(pretty_json(hook_settings(agent, store=store)))
        return
    scope = "user" if user else "local" if local else "project"
    path = settings_of(agent).settings_path(os.getcwd(), scope, os.environ)
    done = install(path, {} if remove else handlers_for(agent, store))
    if remove:
        gone = f"Removed curt's hook from {path}. Your recordings are untouched."
        show(block(gone if done.changed else f"There is no curt hook in {path}."))
        return
    lines = [
        f"Added curt's hook to {path}." if done.changed else f"{path} already has curt's hook.",
        "Mode: record only. Nothing is blocked.",
        f"New sessions go to {Store(store).sessions}. After one, try `curt show last`.",
        settings_of(agent).NEXT_STEP,
    ]
    show(block("\n".join(filter(None, lines))))
    if done.hooks_disabled:
        warn(f"{path} sets disableAllHooks, so nothing is recorded until that is removed")
