import os
import sys
from collections.abc import Iterator
from typing import Annotated

from typer import Option

import curt
from curt.agents.registry import AGENTS, DEFAULT_AGENT, agents_with, settings_of
from curt.errors import CurtError, describe
from curt.model.profiles import PROFILES
from curt.store.store import Store
from curt_cli import options
from curt_cli.terminal import block, show, warn

_AGENT_HELP = f"The agent: {', '.join(AGENTS)}."
_RESIDENT_HELP = "Keep a worker running, which makes each hook much quicker (the default), or not."
_MANAGED_HELP = "Print an entry for an administrator's settings, which users cannot switch off."
_MODES = {
    None: "record only. Nothing is blocked.",
    "shadow": "shadow. Verdicts are recorded, and nothing is blocked.",
    "enforce": "enforce. A call that the policy denies is blocked.",
}


def command(
    agent: Annotated[str, Option("--agent", metavar="AGENT", help=_AGENT_HELP)] = DEFAULT_AGENT,
    rules: options.HookRules = None,
    mode: options.HookMode = None,
    resident: Annotated[bool, Option("--resident/--no-resident", help=_RESIDENT_HELP)] = True,
    user: Annotated[bool, Option("--user", help="For all your projects, not this one.")] = False,
    local: Annotated[
        bool, Option("--local", help="Use the project's settings file that is not committed.")
    ] = False,
    managed: Annotated[bool, Option("--managed", help=_MANAGED_HELP)] = False,
    remove: Annotated[bool, Option("--remove", help="Take the hook out again.")] = False,
    print_only: Annotated[
        bool, Option("--print", help="Print the hook's settings instead of writing them.")
    ] = False,
    store: options.StoreFolder = None,
) -> None:
    """Put curt's hook in the agent's settings. Everything else there is kept."""
    from curt.policy.load import load_policy_at
    from curt.recorder.project import remember_store
    from curt.recorder.resident.lifecycle import stop_all
    from curt.setup.install import (
        changeable_by_users,
        check_client,
        hook_settings,
        install,
        link_this_curt,
        local_paths,
        managed_settings,
        obstacles,
    )
    from curt.setup.settings_file import text_for

    if user and local:
        raise CurtError("choose --user or --local, not both")
    if remove and print_only:
        raise CurtError("choose --remove or --print, not both")
    if managed and (user or local or remove or store):
        raise CurtError("--managed prints an entry, and takes only --agent, --rules and --mode")
    scope = "user" if user else "local" if local else "project"
    settings, here = settings_of(agent), os.getcwd()
    if scope not in settings.SCOPES:
        raise CurtError(
            f"{PROFILES[agent].title} has no {scope} settings file",
            f"use --user, or leave out --{scope}",
        )
    project = settings.project_for(here, scope, os.environ)
    path = settings.settings_path(project, scope, os.environ)
    # The client reads a local file in the folder itself too, and an earlier `init` wrote there.
    earlier = {settings.settings_path(here, scope, os.environ)} - {path} if local else set()
    if remove:
        changed = " and ".join(
            file for file in (path, *earlier) if install(agent, file, {}).changed
        )
        gone = f"Removed curt's hook from {changed}. Your recordings are untouched."
        gone += " A session that is running may keep the hook until it ends."
        remaining = _hooks_that_remain(here)
        show(
            block("\n".join([gone if changed else f"There is no curt hook in {path}.", *remaining]))
        )
        if not user and not _has_project_hook(here):
            remember_store(project, None)
        stop_all()  # other projects start theirs again
        return
    policy = load_policy_at("", rules or [])
    for warning in policy.warnings:
        warn(str(warning))
    if managed:
        print(text_for(agent, managed_settings(agent, rules or (), mode)), end="")
        for file in changeable_by_users([sys.executable, curt.__file__, *policy.paths]):
            warn(f"users other than root can change {file}, and so switch this hook off")
        return
    wanted = hook_settings(
        agent,
        rules=rules or (),
        mode=mode,
        user=user,
        store=store,
        resident=resident,
        portable=True,
        project=project,
    )
    try:
        link_this_curt(unless_linked=print_only)
    except OSError as error:
        warn(f"the hook will be slow, and will find curt only on the PATH: {describe(error)}")
    if print_only:
        print(text_for(agent, wanted), end="")
        return
    check_client(agent, project)
    done = install(agent, path, wanted)
    for file in earlier:
        done.replaced += install(agent, file, {}).replaced
    if scope == "project" and path not in settings.files_read(here, os.environ):
        # Codex passes over a worktree that lacks this folder.
        os.makedirs(PROFILES[agent].folder, exist_ok=True)
    if not user:
        is_from_variable = not store and os.environ.get("CURT_HOME")
        remember_store(project, Store().root if is_from_variable else None)
    lines = [
        f"Added curt's hook to {path}." if done.changed else f"{path} already has curt's hook.",
        f"Mode: {_MODES[(mode or 'shadow') if rules else None]}",
        f"New sessions go to {Store(store).sessions}. After one, try `curt show last`.",
        _about_copies(Store(store)),
        settings.NEXT_STEP,
        *(_about_other_agents(here) if agent == DEFAULT_AGENT else []),
    ]
    show(block("\n".join(filter(None, lines))))
    for flags in done.replaced:
        warn(f"this replaced a hook that had other flags: {flags}")
    if scope == "project" and (paths := local_paths(agent, wanted)):
        private = "--local" if "local" in settings.SCOPES else "--user"
        warn(
            f"{', '.join(paths)} puts a path of this machine in {path}."
            f" If that file is shared, use {private} instead"
        )
    for obstacle in obstacles(agent, scope, path, here):
        warn(obstacle)
    if done.hooks_disabled:
        warn(f"{path} sets disableAllHooks, so nothing is recorded until that is removed")


def _about_other_agents(folder: str) -> Iterator[str]:
    from curt.setup.install import agents_without_hook

    for agent in agents_without_hook(folder):
        title = PROFILES[agent].title
        yield f"{title} is in use too. For its hook, run this again with `--agent {agent}`."


def _hooks_that_remain(folder: str) -> Iterator[str]:
    from curt.setup.install import files_with_hook

    for agent in agents_with("settings"):
        settings = settings_of(agent)
        for path, scope in files_with_hook(agent, folder).items():
            yield f"{PROFILES[agent].title} still has the hook, in {path}."
            project = settings.project_for(folder, scope, os.environ)
            if scope in settings.SCOPES and path == settings.settings_path(
                project, scope, os.environ
            ):
                where = "" if scope == "project" else f" --{scope}"
                yield f"To take that out, run `curt init --remove --agent {agent}{where}`."


def _has_project_hook(folder: str) -> bool:
    from curt.setup.install import files_with_hook

    scopes = {
        s for agent in agents_with("settings") for s in files_with_hook(agent, folder).values()
    }
    return not scopes.isdisjoint({"project", "local"})


def _about_copies(store: Store) -> str:
    try:
        if not store.redaction().keeps_copies:
            return "Copies of files are turned off, so `curt restore` can bring back little."
    except (CurtError, OSError) as error:
        warn(describe(error))
        return ""
    return (
        "Copies of uncommitted files are kept in the store, for `curt restore`."
        " `curt redaction --no-copies` stops that."
    )
