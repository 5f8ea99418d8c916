"""The `CURT_HOME` that `curt init` had in each project. A shared entry cannot hold that path,
and an agent that an editor starts may not have the shell's variables."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress

from curt.model.profiles import project_named_by
from curt.model.site import is_within
from curt.support.checkouts import Checkout
from curt.support.files import write_atomically
from curt.support.places import state_folder


def remember(project: str, store: str | None) -> None:
    """None forgets the project."""
    before = _read()
    after = {folder: root for folder, root in (before | {project: store}).items() if root}
    if after != before:
        write_atomically(_path(), json.dumps(after, indent=2).encode())


def remembered(folder: str, environment: Mapping[str, str]) -> str | None:
    """The store of the innermost project that a hook runs in, unless the agent names its own."""
    if environment.get("CURT_HOME") or not (stores := _read()):
        return None
    folder = os.path.realpath(project_named_by(environment) or folder)
    folders = (folder, Checkout.of(folder, environment).in_main(folder))
    around = [project for project in stores if any(is_within(each, project) for each in folders)]
    return stores[max(around, key=len)] if around else None


def _read() -> dict[str, str]:
    with suppress(OSError, ValueError, TypeError), open(_path(), "rb") as file:
        return dict(json.load(file))
    return {}


def _path() -> str:
    return os.path.join(state_folder(), "stores.json")
