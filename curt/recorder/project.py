"""From the folder in which a session began to its project, and its policy, settings and store."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from curt.model.profiles import PROFILES, project_named_by
from curt.model.settings_files import AMONG_OTHER_FILES, IN_PROJECT, ends_like
from curt.model.site import is_within
from curt.support.checkouts import Checkout
from curt.support.files import write_atomically
from curt.support.places import state_folder

# `curt run` sets this to the agent's folder, which is then the project for every hook.
RUN_FOLDER = "CURT_RUN_FOLDER"


def project_of(start: str, rules: Sequence[str], environment: Mapping[str, str]) -> str:
    """The nearest folder of this checkout that has curt's hook, else one that has the policy."""
    if not start.startswith("/") or environment.get(RUN_FOLDER) == start:
        return start
    checkout = Checkout.of(start, environment)
    if checkout.top == start:
        return start
    folders = checkout.up_from(start)
    for folder in folders:
        if _has_hook(folder) or _has_hook(checkout.in_main(folder)):
            return folder
    for folder in folders:
        if _has_policy(folder, rules) or _has_policy(checkout.in_main(folder), rules):
            return folder
    return start


def policy_root(project: str, rules: Sequence[str], environment: Mapping[str, str]) -> str:
    """Where relative policy names start. A worktree lacks a policy that is not committed."""
    folders = _folders_around(project, environment)
    return next((folder for folder in folders if _has_policy(folder, rules)), project)


def settings_files(project: str, environment: Mapping[str, str]) -> list[str]:
    """Every file, from the project up and in the main checkout, that could switch the hook off."""
    paths = [
        os.path.join(profile.user_folder(environment), name)
        for profile in PROFILES.values()
        for name in profile.user_settings
    ]
    for folder in set(_folders_around(project, environment)):
        for name in IN_PROJECT:
            path = os.path.join(folder, name)
            paths += _existing(path) if name in AMONG_OTHER_FILES else [path]
    return [os.path.join(project, path) for path in paths]


def _existing(path: str) -> list[str]:
    """The files that a path names, which may have `*` in its last part."""
    folder, name = os.path.split(path)
    paths = [path]
    if "*" in name:
        with suppress(OSError):
            paths = [
                os.path.join(folder, one) for one in os.listdir(folder) if ends_like(one, name)
            ]
    return [*filter(os.path.isfile, paths)]


def _folders_around(project: str, environment: Mapping[str, str]) -> Iterator[str]:
    """The project and the folders above it, each followed by the same one in the main checkout."""
    checkout = Checkout.of(project, environment)
    for folder in checkout.up_from(project):
        yield folder
        yield checkout.in_main(folder)


def _has_policy(folder: str, rules: Sequence[str]) -> bool:
    # The names of built-in policies have no suffix.
    relative = [name for name in rules if os.path.splitext(name)[1] and name[0] not in "/~"]
    return bool(relative) and all(os.path.isfile(os.path.join(folder, name)) for name in relative)


def _has_hook(folder: str) -> bool:
    for name in IN_PROJECT:
        for path in _existing(os.path.join(folder, name)):
            with suppress(OSError), open(path, "rb") as file:
                text = file.read()
                if b"curt" in text and b"record" in text:
                    return True
    return False


def remember_store(project: str, store: str | None) -> None:
    """Note the `CURT_HOME` that `curt init` had in a project. None forgets the project.

    A shared entry cannot hold that path, and an agent that an editor starts may lack the variable.
    """
    before = _read_stores()
    after = {folder: root for folder, root in (before | {project: store}).items() if root}
    if after != before:
        write_atomically(_stores_path(), json.dumps(after, indent=2).encode())


def remembered_store(folder: str, environment: Mapping[str, str]) -> str | None:
    """The store of the innermost project that a hook runs in, unless the agent names its own."""
    if environment.get("CURT_HOME") or not (stores := _read_stores()):
        return None
    folder = os.path.realpath(project_named_by(environment) or folder)
    in_main = Checkout.of(folder, environment).in_main(folder)
    around = [top for top in stores if is_within(folder, top) or is_within(in_main, top)]
    return stores[max(around, key=len)] if around else None


def _read_stores() -> dict[str, str]:
    with suppress(OSError, ValueError, TypeError), open(_stores_path(), "rb") as file:
        return dict(json.load(file))
    return {}


def _stores_path() -> str:
    return os.path.join(state_folder(), "stores.json")
