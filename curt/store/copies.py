"""Copies of files, from which lost work is restored.

A copy is one zstd frame with a checksum: a line with its id, then the file's bytes. The id is a
keyed hash of the file as it was, so it is the same before and after redaction or a scrub.
The time of a copy's file is that of its last use.
"""

import errno
import fcntl
import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from hashlib import blake2b
from typing import TYPE_CHECKING

import zstandard
from msgspec import Struct

from curt.errors import LimitError
from curt.support.compression import unpack
from curt.support.files import PRIVATE_FILE, append_to, lock, write_atomically

if TYPE_CHECKING:
    from curt.store.store import Store

# Why a copy is gone.
EXPIRED = "it has expired, or was kept on another machine"
REMOVED = "it was removed"
DAMAGED = "it is damaged"

_ID = r"[0-9a-f]{32}"
_LOCK_SECONDS = 60


class Copy(Struct, frozen=True):
    """A file's bytes, or why they are `gone`."""

    data: bytes = b""
    is_redacted: bool = False
    gone: str = ""

    @property
    def placeholder_lines(self) -> tuple[int, ...]:
        """The lines, counted from 1, that are not as they were. With none, the bytes are exact."""
        from curt.redaction.contents import placeholder_lines

        return placeholder_lines(self.data) if self.is_redacted else ()


class Copies:
    """The copies in a store. `Copier` adds to them."""

    def __init__(self, store: "Store") -> None:
        self._store = store
        self.folder = os.path.join(store.root, "copies")
        self.large = os.path.join(self.folder, "large")
        self.uses = os.path.join(self.folder, "uses")  # for each session, the copies that it uses
        self.removed = os.path.join(self.folder, "removed")  # the ids that were deleted on purpose
        self.failure = os.path.join(self.folder, "failure")  # the latest reason why copying failed

    def small(self, id: str) -> str:
        """Small copies are spread over 256 folders, so that each is quick to go through."""
        return f"{self.folder}/small/{id[:2]}"

    def folders(self) -> list[str]:
        """The folders that hold copies."""
        return [self.large, *(self.small(f"{number:02x}") for number in range(256))]

    def id_of(self, data: bytes) -> str:
        """The id that a file with these bytes has. Without the store's key it tells nothing."""
        return blake2b(data, key=self._key, person=b"copy", digest_size=16).hexdigest()

    @cached_property
    def _key(self) -> bytes:
        return self._store.redaction_key()[:64]

    def find(self, id: str) -> tuple[str, os.stat_result] | None:
        """A copy's file and its status. The id may be any text from a log."""
        if is_id(id):
            for path in (f"{self.small(id)}/{id}", f"{self.large}/{id}"):
                with suppress(FileNotFoundError, NotADirectoryError):
                    return path, os.lstat(path)
        return None

    def has(self, id: str) -> bool:
        """Whether a copy is there. Only `get` finds out whether it is whole."""
        return self.find(id) is not None

    def get(self, id: str) -> Copy:
        if found := self.find(id):
            return read_copy(found[0])
        return Copy(gone=REMOVED if id in _ids_in(self.removed) else EXPIRED)

    def ids(self) -> set[str]:
        return {entry.name for entry in self._files() if is_id(entry.name)}

    def size(self) -> int:
        """The bytes that the copies take on the disk."""
        folders = self.folders()
        return sum(status.st_blocks * 512 for each in folders for _, status in statuses_in(each))

    def _files(self) -> Iterator[os.DirEntry[str]]:
        return (entry for folder in self.folders() for entry in files_in(folder))

    def used_by(self, names: Iterable[str]) -> set[str]:
        """The ids that some sessions use. A session is named as its log is, without the suffix."""
        return {id for name in names for id in _ids_in(os.path.join(self.uses, name))}

    def remove_sessions(self, names: Iterable[str]) -> None:
        """Delete the copies that only these sessions use."""
        if not os.path.isdir(self.folder):
            return
        with self.alone():
            users = {entry.name for entry in files_in(self.uses)}
            leaving = users.intersection(names)
            self.remove(self.used_by(leaving) - self.used_by(users - leaving))
            for name in leaving:
                discard(os.path.join(self.uses, name))

    def remove(self, ids: Iterable[str]) -> None:
        removed = []
        for id in ids:
            while found := self.find(id):  # after a change of limits, it may be in both places
                discard(found[0])
                removed.append(id)
        if removed:
            with suppress(OSError):  # the disk may be full, and this only improves a message
                append_to(self.removed, "".join(f"\n{id}" for id in removed).encode())

    def open_lock(self) -> int:
        """The lock that is shared while copies are kept, and held alone while they are removed."""
        return os.open(f"{self.folder}.lock", os.O_RDWR | os.O_CREAT, PRIVATE_FILE)

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Wait until nothing is being copied, and delete the drafts that crashes left."""
        fd = self.open_lock()
        try:
            if not lock(fd, fcntl.LOCK_EX, _LOCK_SECONDS):
                raise TimeoutError(errno.ETIMEDOUT, "Locked by another process", self.folder)
            for entry in self._files():
                if is_draft(entry.name):
                    discard(entry.path)
            yield
        finally:
            os.close(fd)

    def failure_within(self, seconds: float) -> tuple[float, str] | None:
        """When and why copying last failed, if it did so lately."""
        with suppress(OSError), open(self.failure, errors="replace") as file:
            when = os.fstat(file.fileno()).st_mtime
            return (when, file.read()) if time.time() - when < seconds else None
        return None


def is_id(text: str) -> bool:
    return bool(re.fullmatch(_ID, text))


def is_draft(name: str) -> bool:
    return name.endswith(".tmp")


def packed(id: str, copy: Copy) -> bytes:
    compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
    return compressor.compress(_header(id, copy.is_redacted) + b"\n" + copy.data)


def read_copy(path: str) -> Copy:
    try:
        with open(path, "rb") as file:
            unpacked = unpack(file.read(), "a copy")
    except FileNotFoundError:
        return Copy(gone=EXPIRED)  # just now
    except LimitError:
        return Copy(gone=DAMAGED)
    header, _, data = unpacked.data.partition(b"\n")
    for is_redacted in (False, True):
        if not unpacked.problem and header == _header(os.path.basename(path), is_redacted):
            return Copy(data, is_redacted)
    return Copy(gone=DAMAGED)


def rewrite_copy(path: str, copy: Copy) -> None:
    """Replace a copy's bytes. That does not count as a use."""
    used = os.stat(path).st_mtime_ns
    write_atomically(path, packed(os.path.basename(path), copy))
    os.utime(path, ns=(used, used))


def _header(id: str, is_redacted: bool) -> bytes:
    return f"{id} {'redacted' if is_redacted else 'exact'}".encode()


def _ids_in(path: str) -> list[str]:
    """The ids that begin the lines of a file."""
    with suppress(FileNotFoundError, NotADirectoryError), open(path, errors="replace") as file:
        return re.findall(rf"(?m)^{_ID}", file.read())
    return []


def files_in(folder: str) -> Iterator[os.DirEntry[str]]:
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as entries:
        yield from (entry for entry in entries if entry.is_file(follow_symlinks=False))


def statuses_in(folder: str) -> Iterator[tuple[str, os.stat_result]]:
    """The path and status of each file in a folder, from which others may be deleting."""
    for entry in files_in(folder):
        with suppress(FileNotFoundError):
            yield entry.path, entry.stat()


def discard(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)
