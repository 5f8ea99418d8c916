"""`curt init`: put the hook in an agent's settings file, keeping everything else there."""

import json
import os
import re
import shlex
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from msgspec import Struct

from curt.agents.registry import DEFAULT_AGENT, settings_of
from curt.errors import CurtError, about_lookalikes
from curt.model.site import is_within
from curt.policy.load import built_in_policies
from curt.recorder import hookfile
from curt.recorder.entry import hook_groups
from curt.recorder.launch import launcher, managed_launcher
from curt.recorder.resident import lifecycle, script
from curt.setup.obstacles import client_version, malformed, too_old
from curt.store.store import Store
from curt.support.checkouts import Checkout
from curt.support.codec import Json, decode_text
from curt.support.files import StrPath, write_atomically
from curt.support.places import folders_up

_UNTOUCHED = "the file was left as it is: put it right and run `curt init` again"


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
    return {"hooks": hook_groups(agent, arguments, mode == "enforce", start)}


def managed_settings(agent: str, rules: Sequence[str], mode: str | None) -> Json:
    """The hook for an administrator's settings. It runs no script, worker or package of a user."""
    if "managed" not in settings_of(agent).files_read(os.getcwd(), os.environ).values():
        raise CurtError(f"curt has no managed entry for {agent}", "leave out --managed")
    arguments = _judging_flags(rules, mode, project=None)
    return {"hooks": hook_groups(agent, arguments, mode == "enforce", managed_launcher())}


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


def local_paths(settings: Json) -> list[str]:
    """The flags of curt's hooks that name a path of this machine."""
    commands = hookfile.curt_commands(settings)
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
    for cause in malformed(agent, read_settings(path)):
        yield f"{path}: {cause}, so {agent} may skip the whole file: correct that"
    top = Checkout.of(folder, os.environ).top
    if scope == "project" and top != folder:
        yield f"a session begun in {top}, the repository's top, does not read {path}"


def install(path: str, wanted: Json) -> Installation:
    """Make the `wanted` hooks curt's only ones in the file. With none, this removes the hook."""
    file = Path(path).resolve()  # settings are often a link into a dotfiles repository
    text = _read(file)
    before = _parse(text, path)
    try:
        after = hookfile.merge(before, wanted.get("hooks", {}))
    except ValueError as error:
        raise CurtError(f"{path}: {error}", _UNTOUCHED) from None
    if after != before:
        if after or os.path.islink(path):
            _write(file, after, original=text)
        else:
            file.unlink()
            with suppress(OSError):
                file.parent.rmdir()
    replaced = sorted(_policy_flags(before) - _policy_flags(after))
    disabled = after.get("disableAllHooks") is True
    return Installation(path, changed=after != before, hooks_disabled=disabled, replaced=replaced)


def _policy_flags(settings: Json) -> set[str]:
    """The flags of each hook that has a policy, but for those that change only its speed."""
    return {
        shlex.join(word for word in command.arguments if word != "--resident")
        for command in hookfile.curt_commands(settings)
        if "--rules" in command.arguments
    }


def read_settings(path: str) -> Json:
    return _parse(_read(Path(path)), path)


def _read(file: Path) -> str:
    try:
        return decode_text(file.read_bytes())
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError:
        raise CurtError(f"{file} is not UTF-8", _UNTOUCHED) from None


def _parse(text: str, path: str) -> Json:
    try:
        settings = json.loads(text) if text.strip() else {}
    except json.JSONDecodeError as error:
        where = f"{path}:{error.lineno}:{error.colno}"
        cause = about_lookalikes(text.split("\n")[error.lineno - 1]) or error.msg
        raise CurtError(f"{where}: not valid JSON: {cause}", _UNTOUCHED) from None
    if not isinstance(settings, dict):
        raise CurtError(f"{path} does not hold a JSON object", _UNTOUCHED)
    return settings


def _write(file: Path, settings: Json, original: str) -> None:
    """Write in the file's own indentation, line ends and mode, so its diff shows only the hook."""
    indent = re.search(r"^[ \t]+", original, re.MULTILINE)
    text = json.dumps(settings, indent=indent[0] if indent else 2, ensure_ascii=False)
    if original.endswith("\n") or not original:
        text += "\n"
    if "\r\n" in original:
        text = text.replace("\n", "\r\n")
    mode = stat.S_IMODE(file.stat().st_mode) if file.exists() else 0o644
    file.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(str(file), text.encode(errors="backslashreplace"), mode)
