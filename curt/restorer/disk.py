"""Read and write one file in the user's folders, without following a link or deleting a thing."""

import os
import stat
from contextlib import suppress
from typing import NamedTuple

from curt.errors import CurtError
from curt.support import limits
from curt.support.files import open_private
from curt.support.places import folders_up

PERMISSIONS = 0o777  # set-user-id and the like are never given back
_IN_A_GIT_FOLDER = ("HEAD", "objects", "refs")


class File(NamedTuple):
    """All that a restore writes or replaces at one path."""

    data: bytes  # of a link, its target
    mode: int
    is_link: bool = False

    def is_like(self, other: "File") -> bool:
        has_same_mode = self.is_link or self.mode == other.mode
        return self.data == other.data and self.is_link == other.is_link and has_same_mode


def read(path: str) -> File | None:
    """The file at an absolute path, if any. Raises an error if none may be written there."""
    _check_the_way_to(path)
    try:
        status = os.lstat(path)
    except FileNotFoundError:
        return None
    mode = status.st_mode & PERMISSIONS
    if stat.S_ISLNK(status.st_mode):
        return File(os.readlink(os.fsencode(path)), mode, is_link=True)
    if stat.S_ISDIR(status.st_mode):
        raise CurtError("a folder is there now", "move it away, or use --to")
    if not stat.S_ISREG(status.st_mode):
        raise CurtError("a device, pipe or socket is there now")
    if status.st_size > limits.FILE_BYTES:
        raise CurtError("the file there is too large to keep a copy of", "move it, or use --to")
    with open(path, "rb") as file:
        return File(file.read(), mode)


def write(path: str, file: File, replaced: File | None) -> None:
    """Put `file` in the place of `replaced`, whole or not at all.

    It is renamed into place, so nothing is written through a link, hard or symbolic.
    """
    _check_the_way_to(path)
    folder = os.path.dirname(path)
    os.makedirs(folder, exist_ok=True)
    draft = os.path.join(folder, f".curt-{os.urandom(6).hex()}.tmp")
    try:
        if file.is_link:
            os.symlink(file.data, draft)
        else:
            with open_private(draft, "xb") as opened:
                opened.write(file.data)
                opened.flush()
                os.fchmod(opened.fileno(), file.mode & PERMISSIONS)
                os.fsync(opened.fileno())
        if read(path) != replaced:
            raise CurtError("it changed a moment ago", "run the command again")
        os.replace(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)


def usual_mode() -> int:
    """The permissions that a new file gets."""
    mask = os.umask(0o077)
    os.umask(mask)
    return 0o666 & ~mask


def _check_the_way_to(path: str) -> None:
    if ".git" in path.lower().split("/"):
        raise CurtError("it belongs to git")
    for folder in reversed(folders_up(os.path.dirname(path))):
        if os.path.islink(folder):
            raise CurtError(f"{folder} is a link now", "move it away, or use --to")
        if os.path.exists(folder) and not os.path.isdir(folder):
            raise CurtError(f"{folder} is a file now", "move it away, or use --to")
        if all(os.path.exists(os.path.join(folder, name)) for name in _IN_A_GIT_FOLDER):
            raise CurtError("it belongs to git")
