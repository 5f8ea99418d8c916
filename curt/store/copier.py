"""Keep copies of files for a session, within the store's limits."""

import os
import stat
import time
from typing import Self

from msgspec import Struct

from curt.errors import CurtError
from curt.redaction import contents
from curt.store.copies import Copies
from curt.store.store import Store

# Why a file was left out.
TURNED_OFF = "copies are turned off"
MISSING = "there is no such file"
NOT_A_FILE = "it is not a regular file"
TOO_LARGE = "it is too large"
CREDENTIALS = "it holds credentials that cannot be redacted"
NO_TIME = "time ran out"
NO_ROOM = "there is no room for more copies"
FAILED = "copying failed"  # followed by the cause


class Kept(Struct, frozen=True):
    """The `id` of a file's copy, or why the file was `left_out`."""

    id: str = ""
    left_out: str = ""
    size: int = 0
    mode: int = 0  # the permission bits


class Copier:
    """Keeps copies for one event of a session. Use it in a `with`, whose end does the upkeep.

    After `seconds` it reads no more files, but still knows those that have not changed.
    """

    def __init__(self, store: Store, session: str, seconds: float = float("inf")) -> None:
        self._copies = Copies(store)
        self._settings = store.redaction()
        self._deadline = time.monotonic() + seconds

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        return None

    def keep(self, path: str) -> Kept:
        """Copy a regular file. A link is not followed, and a failure is not raised."""
        try:
            status = os.lstat(path)
            size, mode = status.st_size, stat.S_IMODE(status.st_mode)
            if not stat.S_ISREG(status.st_mode):
                return Kept(left_out=NOT_A_FILE)
            if size > self._settings.copy_file_mb << 20:
                return Kept(left_out=TOO_LARGE, size=size, mode=mode)
            with open(path, "rb") as file:
                return self.keep_bytes(file.read(), path, mode)
        except (FileNotFoundError, NotADirectoryError):
            return Kept(left_out=MISSING)
        except OSError as error:
            return Kept(left_out=f"{FAILED}: {error.strerror}")

    def keep_bytes(self, data: bytes, path: str, mode: int = 0) -> Kept:
        """Copy what a file holds somewhere else than on the disk, such as in git's index."""
        if not self._settings.keeps_copies:
            return Kept("", TURNED_OFF, len(data), mode)
        try:
            id = self._copies.id_of(data)
            if not self._copies.has(id):
                if time.monotonic() > self._deadline:
                    return Kept("", NO_TIME, len(data), mode)
                clean = contents.redacted(data, self._copies.store.redactor())
                self._copies.put(id, clean, is_exact=clean == data)
        except (OSError, CurtError) as error:
            return Kept("", f"{FAILED}: {error}", len(data), mode)
        return Kept(id, "", len(data), mode)
