import os
from typing import Annotated

from typer import Option

from curt.agents.registry import DEFAULT_AGENT, settings_of
from curt.errors import CurtError
from curt.store.store import Store
from curt.support.codec import pretty_json
from curt_cli import options
from curt_cli.terminal import block, show, warn

_AGENT_HELP = "The agent: claude-code or codex."
_MODES = {
    None: "record only. Nothing is blocked.",
    "shadow": "shadow. Verdicts are recorded, and nothing is blocked.",
    "enforce": "enforce. A call that the policy denies is blocked.",
}


def command(
    agent: Annotated[str, Option("--agent", metavar="AGENT", help=_AGENT_HELP)] = DEFAULT_AGENT,
    rules: options.HookRules = None,
    mode: options.HookMode = None,
    resident: options.Resident = False,
    user: Annotated[bool, Option("--user", help="For all your projects, not this one.")] = False,
    local: Annotated[
        bool, Option("--local", help="Use the project's settings file that is not committed.")
    ] = False,
    remove: Annotated[bool, Option("--remove", help="Take the hook out again.")] = False,
    print_only: Annotated[
        bool, Option("--print", help="Print the hook's settings and change nothing.")
    ] = False,
    store: options.StoreFolder = None,
) -> None:
    """Put curt's hook in the agent's settings. Everything else there is kept."""
    from curt.policy.load import load_policy
    from curt.setup.install import hook_settings, install

    if user and local:
        raise CurtError("choose --user or --local, not both")
    if remove and print_only:
        raise CurtError("choose --remove or --print, not both")
    scope = "user" if user else "local" if local else "project"
    path = settings_of(agent).settings_path(os.getcwd(), scope, os.environ)
    if remove:
        gone = f"Removed curt's hook from {path}. Your recordings are untouched."
        show(block(gone if install(path, {}).changed else f"There is no curt hook in {path}."))
        return
    policy = load_policy(*rules or [])
    policy.require_enforceable()
    for warning in policy.warnings:
        warn(str(warning))
    wanted = hook_settings(
        agent, rules=rules or (), mode=mode, user=user, store=store, resident=resident
    )
    if print_only:
        print(pretty_json(wanted))
        return
    done = install(path, wanted)
    lines = [
        f"Added curt's hook to {path}." if done.changed else f"{path} already has curt's hook.",
        f"Mode: {_MODES[(mode or 'shadow') if rules else None]}",
        f"New sessions go to {Store(store).sessions}. After one, try `curt show last`.",
        settings_of(agent).NEXT_STEP,
    ]
    show(block("\n".join(filter(None, lines))))
    for flags in done.replaced:
        warn(f"this replaced a hook that had other flags: {flags}")
    if done.hooks_disabled:
        warn(f"{path} sets disableAllHooks, so nothing is recorded until that is removed")
