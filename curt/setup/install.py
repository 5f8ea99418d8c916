"""`curt init`: put the hook in an agent's settings file, keeping everything else there."""

import os
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

from msgspec import Struct

from curt.agents.registry import DEFAULT_AGENT, agents_with, settings_of
from curt.errors import CurtError
from curt.model.profiles import PROFILES
from curt.model.site import is_within
from curt.model.tools import Profile
from curt.policy.load import built_in_policies
from curt.recorder import hookfile
from curt.recorder.entry import hook_groups
from curt.recorder.launch import launcher, managed_launcher
from curt.recorder.resident import lifecycle, script
from curt.setup.obstacles import client_version, malformed, too_old
from curt.setup.settings_file import UNTOUCHED, read_settings, reason_to_rewrite, write_settings
from curt.store.store import Store
from curt.support.checkouts import Checkout
from curt.support.codec import Json
from curt.support.files import StrPath
from curt.support.places import folders_up


class Installation(Struct):
    path: str
    changed: bool
    hooks_disabled: bool
    replaced: list[str]  # the flags of each hook that had a policy and is gone


def hook_settings(
    agent: str = DEFAULT_AGENT,
    *,
    rules: Sequence[StrPath] = (),
    mode: str | None = None,
    user: bool = False,
    store: StrPath | None = None,
    resident: bool = False,
    portable: bool = False,
    project: StrPath = ".",
) -> Json:
    """The `{"hooks": ...}` object that installs curt in an agent's settings. Writes nothing.

    By default the hook runs this installation of curt. With `portable`, which `curt init` uses,
    it looks for curt on whichever machine it runs. Give `rules` relative to the current folder.
    Unless `user` is set, the hook names them from `project`, the folder that has the settings.
    """
    arguments = _judging_flags(rules, mode, None if user else os.path.abspath(project))
    if resident:
        arguments.append("--resident")
    # An agent that an editor starts may not have the shell's CURT_HOME.
    if store or (os.environ.get("CURT_HOME") and (user or not portable)):
        arguments += ["--store", Store(store).root]
    start = None if portable else launcher()
    return hookfile.merge(agent, {}, hook_groups(agent, arguments, mode == "enforce", start))


def managed_settings(agent: str, rules: Sequence[str], mode: str | None) -> Json:
    """The hook for an administrator's settings. It runs no script, worker or package of a user."""
    if "managed" not in settings_of(agent).files_read(os.getcwd(), os.environ).values():
        raise CurtError(f"curt has no managed entry for {agent}", "leave out --managed")
    arguments = _judging_flags(rules, mode, project=None)
    hooks = hook_groups(agent, arguments, mode == "enforce", managed_launcher())
    return hookfile.merge(agent, {}, hooks)


def changeable_by_users(paths: Iterable[str]) -> list[str]:
    """Those of the paths that a user other than root could change, or put another file at."""

    def is_locked(path: str) -> bool:
        status = os.stat(path)
        is_shared = status.st_mode & 0o002 or (status.st_mode & 0o020 and status.st_gid)
        return status.st_uid == 0 and not is_shared

    def ways_to(path: str) -> list[str]:
        return [*folders_up(os.path.abspath(path)), *folders_up(os.path.realpath(path))]

    return [path for path in paths if not all(map(is_locked, ways_to(path)))]


def _judging_flags(rules: Sequence[StrPath], mode: str | None, project: str | None) -> list[str]:
    if mode not in (None, "shadow", "enforce"):
        raise CurtError(f"the mode is shadow or enforce, not `{mode}`")
    if mode and not rules:
        raise CurtError(f"there is no policy to {mode}", "name one with --rules")
    flags = []
    for rule in [rules] if isinstance(rules, str) else rules:
        flags += ["--rules", _policy_argument(os.fspath(rule), project)]
    return [*flags, "--mode", mode or "shadow"] if rules else []


def local_paths(agent: str, settings: Json) -> list[str]:
    """The flags of curt's hooks that name a path of this machine."""
    commands = hookfile.curt_commands(agent, settings)
    pairs = {pair for command in commands for pair in pairwise(command.arguments)}
    return sorted(shlex.join(pair) for pair in pairs if os.path.isabs(pair[1]))


def link_this_curt(unless_linked: bool = False) -> None:
    """Have this user's portable entries start this curt, whether it is on the PATH or not."""
    if script.owner() is None or script.is_ours():
        script.write_script()
    elif not unless_linked:
        script.write_script()
        lifecycle.stop_all()


def _policy_argument(rule: str, project: str | None) -> str:
    """A policy as the hook names it. With no project it is absolute, so that none can supply it."""
    if rule in built_in_policies():
        return rule
    path = os.path.abspath(rule)
    if project is None:
        return path
    folder, name = os.path.split(path)
    in_main = os.path.join(Checkout.of(folder, os.environ).in_main(folder), name)
    # A worktree's hook may be the main checkout's too, where the same name must find a policy.
    shared = [in_main] if os.path.exists(in_main) else []
    inside = [file for file in (*shared, path) if is_within(file, project)]
    return os.path.relpath(inside[0], project) if inside else path


def check_client(agent: str, project: str) -> None:
    """Refuse to write a hook that the agent on this machine would not run."""
    if reason := too_old(agent, client_version(agent, project, os.environ)):
        raise CurtError(reason, "nothing was changed: upgrade it, and run `curt init` again")


def obstacles(agent: str, scope: str, path: str, folder: str) -> Iterator[str]:
    """What may keep the hook that `init`, run in `folder`, has put in `path` from running."""
    for cause in malformed(agent, read_settings(agent, path)):
        yield f"{path}: {cause}, so {agent} may skip the whole file: correct that"
    top = Checkout.of(folder, os.environ).top
    if scope == "project" and path not in settings_of(agent).files_read(top, os.environ):
        yield f"a session begun in {top}, the repository's top, does not read {path}"


def install(agent: str, path: str, wanted: Json) -> Installation:
    """Make the `wanted` hooks curt's only ones in the file. With none, this removes the hook."""
    before = read_settings(agent, path)
    try:
        after = hookfile.merge(agent, before, wanted.get("hooks", {}))
    except ValueError as error:
        raise CurtError(f"{path}: {error}", UNTOUCHED) from None
    if changed := after != before or bool(wanted and reason_to_rewrite(agent, path)):
        write_settings(agent, path, after)
    kept = _policy_flags(agent, after)
    kept |= {flags.replace("--mode enforce", "--mode shadow") for flags in kept}  # nothing is lost
    replaced = sorted(_policy_flags(agent, before) - kept)
    disabled = after.get("disableAllHooks") is True
    return Installation(path, changed=changed, hooks_disabled=disabled, replaced=replaced)


def _policy_flags(agent: str, settings: Json) -> set[str]:
    """The flags of each hook that has a policy, but for those that change only its speed."""
    return {
        shlex.join(word for word in command.arguments if word != "--resident")
        for command in hookfile.curt_commands(agent, settings)
        if "--rules" in command.arguments
    }


def files_with_hook(agent: str, folder: str) -> dict[str, str]:
    """Those of the files that a session begun in `folder` reads which have curt's hook."""
    found = {}
    for path, scope in settings_of(agent).files_read(folder, os.environ).items():
        with suppress(CurtError, OSError):  # `curt doctor` reports these
            if hookfile.curt_commands(agent, read_settings(agent, path)):
                found[path] = scope
    return found


def agents_without_hook(folder: str) -> list[str]:
    """The agents that have a folder of their own, here or at home, and do not run curt's hook."""

    def is_in_use(profile: Profile) -> bool:
        own = (os.path.join(folder, profile.folder), profile.user_folder(os.environ))
        return any(map(os.path.isdir, own))

    in_use = (agent for agent in agents_with("settings") if is_in_use(PROFILES[agent]))
    return [agent for agent in in_use if not files_with_hook(agent, folder)]
