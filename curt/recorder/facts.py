"""Where symbolic links lead, noted when a call is made so that replay need not look."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from curt.actions.action import Action


def follow(paths: Iterable[str]) -> dict[str, str]:
    """The real path of each that is not real already."""
    usable = (path for path in paths if path.startswith("/") and "\0" not in path)
    return {path: real for path in usable if (real := os.path.realpath(path)) != path}


def follow_actions(actions: Iterable["Action"]) -> dict[str, str]:
    """Deleting a link does not touch what it points to, so only its folder is followed."""
    links: dict[str, str] = {}
    for action in actions:
        if action.path and action.kind == "file":
            folder, name = os.path.split(action.path)
            if "delete" not in action.names or action.text.endswith("/"):
                links |= follow([action.path])
            elif real := follow([folder]).get(folder):
                links.setdefault(action.path, os.path.join(real, name))
    return links
