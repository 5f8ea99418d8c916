"""From the folder in which a session began to its project, its policy and its settings."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress

from curt.model.profiles import PROFILES
from curt.support.checkouts import Checkout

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
        if any(_has_hook(each) for each in {folder, checkout.in_main(folder)}):
            return folder
    for folder in folders:
        if _has_policy(folder, rules) or _has_policy(checkout.in_main(folder), rules):
            return folder
    return start


def policy_root(project: str, rules: Sequence[str], environment: Mapping[str, str]) -> str:
    """Where relative policy names start. A worktree lacks a policy that is not committed."""
    checkout = Checkout.of(project, environment)
    folders = (each for own in checkout.up_from(project) for each in (own, checkout.in_main(own)))
    return next((folder for folder in folders if _has_policy(folder, rules)), project)


def settings_files(project: str, environment: Mapping[str, str]) -> list[str]:
    """Every file, from the project up and in the main checkout, that could switch the hook off."""
    checkout = Checkout.of(project, environment)
    folders = {each for own in checkout.up_from(project) for each in (own, checkout.in_main(own))}
    return [
        os.path.join(project, path)
        for profile in PROFILES.values()
        for folder in folders
        for path in profile.settings_files(folder, profile.user_folder(environment))
    ]


def _has_policy(folder: str, rules: Sequence[str]) -> bool:
    # The names of built-in policies have no suffix.
    relative = [name for name in rules if os.path.splitext(name)[1] and name[0] not in "/~"]
    return bool(relative) and all(os.path.isfile(os.path.join(folder, name)) for name in relative)


def _has_hook(folder: str) -> bool:
    for profile in PROFILES.values():
        for name in profile.project_settings:
            if os.path.isfile(path := os.path.join(folder, profile.folder, name)):
                with suppress(OSError), open(path, "rb") as file:
                    text = file.read()
                    if b"curt" in text and b"record" in text:
                        return True
    return False
