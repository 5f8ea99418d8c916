"""Hold the copies to their limits on age and total size, at a cost that does not grow with them.

Large copies have half of the total, and each folder of small ones an equal share of the rest.
So large files never push out small ones, and making room means going through one folder.
"""

import os
import time
from collections.abc import Container
from contextlib import suppress
from typing import NamedTuple

from curt.redaction.redactor import Redaction
from curt.store.copies import Copies, discard, is_draft, statuses_in
from curt.support.files import make_private_folder, write_atomically
from curt.support.limits import MIB

HOUR = 3600  # how precisely a copy's last use is known, and how often the folders are swept
_DAY = 24 * HOUR
_BLOCK = 4096  # the least that a file takes on a disk
_SMALL_FOLDERS = 256
_LARGEST_SMALL = 1 / 32  # of a folder's share: 64 KiB by default
_SWEPT_FILES = 1_000  # with one event, after which the sweep ends with the folder that it is in
_SPARED_BYTES = 64 * MIB  # of the disk, so that the logs can still be written


class _Held(NamedTuple):
    """A file in a folder of copies."""

    size: int
    idle: float = 0  # seconds since its last use

    @property
    def weight(self) -> float:
        """The heaviest goes first. A day without use counts as much as its size again."""
        return self.size * (1 + self.idle / _DAY)

    def yields_to(self, new: "_Held") -> bool:
        """A copy in use yields only to a far smaller one, or the two would take turns."""
        return self.weight > new.weight if self.idle > HOUR else self.size > 2 * new.size


class Room:
    """The room for copies, during one event."""

    def __init__(self, copies: Copies, settings: Redaction) -> None:
        self._copies = copies
        self._large_share = settings.copy_total_mb * MIB // 2
        self._small_share = self._large_share // _SMALL_FOLDERS
        self._age = settings.copy_days * _DAY
        self._folders: dict[str, dict[str, _Held]] = {}

    def place_for(self, id: str, size: int, spared: Container[str]) -> str | None:
        """The path for a new copy, after making room for it. Copies in `spared` are not evicted."""
        new = _Held(_on_disk(size))
        is_small = new.size <= max(_BLOCK, self._small_share * _LARGEST_SMALL)
        folder = self._copies.small(id) if is_small else self._copies.large
        make_private_folder(folder)
        disk = os.statvfs(folder)
        spare = min(_SPARED_BYTES, disk.f_blocks * disk.f_frsize // 20)
        if disk.f_blocks and disk.f_bavail * disk.f_frsize < new.size + spare:
            return None
        held = self._unexpired(folder)
        path = f"{folder}/{id}"
        held.pop(path, None)  # it is damaged, and about to be replaced
        if (excess := self._excess(folder) + new.size) > 0:
            yielding = [
                other
                for other, copy in held.items()
                if copy.yields_to(new) and os.path.basename(other) not in spared
            ]
            if sum(held[other].size for other in yielding) < excess:
                return None
            self._evict(folder, yielding, excess)
        held[path] = new
        return path

    def sweep(self) -> None:
        """Delete what has expired. A round begins each hour, and each event does a part of it."""
        copies = self._copies
        marker = os.path.join(copies.folder, "swept")  # holds how many folders the round has left
        left = 0
        with suppress(FileNotFoundError, ValueError), open(marker) as file:
            left = int(file.read())
            if not left and abs(time.time() - os.fstat(file.fileno()).st_mtime) < HOUR:
                return
        limited = copies.folders()
        waiting = [*limited, copies.uses, copies.folder][: left or None]
        seen = 0
        while waiting and seen < _SWEPT_FILES:
            folder = waiting.pop()
            held = self._unexpired(folder)
            seen += len(held)
            if folder in limited:  # the limit was lowered, or two hooks took the same room
                self._evict(folder, [*held], self._excess(folder))
        write_atomically(marker, b"%d" % len(waiting), sync=False)

    def _unexpired(self, folder: str) -> dict[str, _Held]:
        """The files in a folder, once those that have expired are deleted."""
        if folder not in self._folders:
            held = self._folders[folder] = {}
            now = time.time()
            for path, status in statuses_in(folder):
                idle = max(now - status.st_mtime, 0)
                # A copy may have been used for an hour after its time was set.
                if idle > HOUR + (0 if is_draft(path) else self._age):
                    discard(path)
                else:
                    held[path] = _Held(_on_disk(status.st_size), idle)
        return self._folders[folder]

    def _excess(self, folder: str) -> int:
        share = self._large_share if folder == self._copies.large else self._small_share
        return sum(copy.size for copy in self._folders[folder].values()) - share

    def _evict(self, folder: str, paths: list[str], excess: int) -> None:
        held = self._folders[folder]
        for path in sorted(paths, key=lambda path: held[path].weight, reverse=True):
            if excess <= 0:
                return
            discard(path)
            excess -= held.pop(path).size


def _on_disk(size: int) -> int:
    return -(-size // _BLOCK) * _BLOCK
