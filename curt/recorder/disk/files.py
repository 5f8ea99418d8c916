"""Facts about single files: when they changed, what git would call their text, and their kind."""

import hashlib
import os
import stat
import struct
import sys
from typing import NamedTuple

from curt.support import limits

_ID_LENGTH = 8  # enough to tell versions of a file apart, and too little to confirm a guess at one
# For Linux's `statx`, which Python does not offer.
_NO_FOLLOW, _BIRTH_TIME, _BIRTH_OFFSET, _STATX_BYTES = 0x100, 0x800, 80, 256


class Times(NamedTuple):
    """In milliseconds."""

    written: int  # a program can set this, as `tar` does
    changed: int  # it cannot set this, but a rename or a new mode does

    @classmethod
    def of(cls, status: os.stat_result) -> "Times":
        return cls(status.st_mtime_ns // 10**6, status.st_ctime_ns // 10**6)


def status_of(path: str) -> os.stat_result | None:
    """A link is not followed. None if nothing is there."""
    try:
        return os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None


def is_folder(path: str) -> bool:
    status = status_of(path)
    return status is not None and stat.S_ISDIR(status.st_mode)


def born(path: str) -> int | None:
    """When a file was created, in milliseconds, if the file system keeps that."""
    if sys.platform != "linux":
        seconds = getattr(os.lstat(path), "st_birthtime", None)
        return None if seconds is None else int(seconds * 1000)
    import ctypes

    statx = getattr(ctypes.CDLL(None), "statx", None)
    answer = ctypes.create_string_buffer(_STATX_BYTES)
    if not statx or statx(0, os.fsencode(path), _NO_FOLLOW, _BIRTH_TIME, answer) != 0:
        return None
    (known,) = struct.unpack_from("I", answer)
    seconds, nanoseconds = struct.unpack_from("qI", answer, _BIRTH_OFFSET)
    return seconds * 1000 + nanoseconds // 10**6 if known & _BIRTH_TIME else None


def content_of(path: str, most: int = limits.COMPARED_FILE_BYTES) -> bytes | None:
    """None unless it is a regular file of at most that size."""
    status = status_of(path)
    if not status or not stat.S_ISREG(status.st_mode) or status.st_size > most:
        return None
    return _start_of(path, most)


def blob_of(path: str) -> str:
    """The start of the id that git would give a file's text. Empty if the file is too large."""
    content = content_of(path)
    if content is None:
        return ""
    digest = hashlib.sha1(b"blob %d\0" % len(content), usedforsecurity=False)
    digest.update(content)
    return short_id(digest.hexdigest())


def short_id(blob: str) -> str:
    return blob[:_ID_LENGTH]


def are_same(first: str, second: str) -> bool:
    """Whether two regular files hold the same. Large ones are compared by size and start."""
    sizes = {status.st_size if status else None for status in map(status_of, (first, second))}
    if len(sizes) > 1 or not (os.path.isfile(first) and os.path.isfile(second)):
        return False
    most = limits.COMPARED_FILE_BYTES
    return _start_of(first, most) == _start_of(second, most)


def is_worktree(path: str) -> bool:
    """Whether a folder is a checkout whose repository lies elsewhere."""
    return os.path.isfile(f"{path}/.git")


def is_compiled(path: str) -> bool:
    """Whether a regular file looks like a built program: it is binary, and has no extension."""
    return "." not in os.path.basename(path) and b"\0" in _start_of(path, 64)


def _start_of(path: str, most: int) -> bytes:
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY), "rb") as file:
        return file.read(most)
