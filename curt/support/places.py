"""Where curt keeps things, and other folders.

The resident hook's client asks too, so this imports next to nothing.
"""

import os
import sys
from collections.abc import Mapping

# No variable moves this: a committed entry must find it, whatever environment the agent has.
STATE_FOLDER = ".local/state/curt"
MACOS_DATA_FOLDER = "~/Library/Application Support"


def state_folder() -> str:
    """The hook's script and its workers' channels."""
    return os.path.join(os.path.expanduser("~"), STATE_FOLDER)


def store_root(
    chosen: str | os.PathLike[str] | None = None,
    environment: Mapping[str, str] = os.environ,
    folder: str = "",
) -> str:
    """A relative path starts at `folder`, or else at the current one."""
    default = MACOS_DATA_FOLDER if sys.platform == "darwin" else "~/.local/share"
    data = environment.get("XDG_DATA_HOME") or default
    root = chosen or environment.get("CURT_HOME") or os.path.join(data, "curt")
    return os.path.abspath(os.path.join(folder, os.path.expanduser(root)))


def home_of(environment: Mapping[str, str]) -> str:
    return os.path.normpath(environment.get("HOME") or os.path.expanduser("~"))


def folders_up(folder: str) -> list[str]:
    """The folder and each one above it."""
    found = [folder]
    while (parent := os.path.dirname(found[-1])) != found[-1]:
        found.append(parent)
    return found


def path_outside(project: str, environment: Mapping[str, str]) -> str:
    """The PATH without the folders that a cloned project could fill. A home folder is not one."""
    folders = list(filter(os.path.isabs, environment.get("PATH", os.defpath).split(os.pathsep)))
    if project not in folders_up(environment.get("HOME", "")):
        folders = [folder for folder in folders if project not in folders_up(folder)]
    return os.pathsep.join(folders)
