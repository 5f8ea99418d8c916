"""The file operations that curt's promises rest on: locks and all-or-nothing writes."""

import errno
import fcntl
import os
import sys
import time
import zlib
from collections.abc import Container, Iterator
from contextlib import suppress
from typing import IO, Literal

from curt.support.limits import FILE_BYTES, too_large
from curt.version import __version__

StrPath = str | os.PathLike[str]
Stamp = tuple[int, int]  # a file's size and ctime, which change when it does

PRIVATE_FILE = 0o600
PRIVATE_FOLDER = 0o700


def lock(fd: int, kind: int, timeout: float) -> bool:
    """Take a `flock`, or give up after `timeout` seconds."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            fcntl.flock(fd, kind | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() > deadline:
                return False
            time.sleep(0.002)
        else:
            return True


def stamp(path: str) -> Stamp:
    """A file's size and ctime, or -1 for both. Unlike the mtime, the ctime cannot be set back."""
    try:
        return stamp_of(os.stat(path))
    except OSError:
        return -1, -1


def stamp_of(status: os.stat_result) -> Stamp:
    return status.st_size, status.st_ctime_ns


def code_stamp() -> str:
    """Curt's version, and a checksum of the size and mtime of each file of the library."""
    folders = [os.path.dirname(os.path.dirname(__file__))]
    files = []
    while folders:
        for entry in os.scandir(folders.pop()):
            if entry.is_file():
                files.append(f"{entry.name} {entry.stat().st_size} {entry.stat().st_mtime_ns}")
            elif entry.is_dir() and entry.name != "__pycache__":
                folders.append(entry.path)
    return f"{__version__}+{zlib.crc32(os.fsencode('/'.join(sorted(files)))):08x}"


def read_settled(path: StrPath) -> bytes:
    """A file's bytes, read under a shared lock so that no append is seen half done."""
    with open(path, "rb") as file:
        with suppress(OSError):  # a pipe or a network mount may have no locks
            lock(file.fileno(), fcntl.LOCK_SH, 2)
        if os.fstat(file.fileno()).st_size > FILE_BYTES:
            raise too_large(os.fspath(path), FILE_BYTES)
        return file.read()


def files_under(top: str, skipped: Container[str] = ()) -> Iterator[str]:
    """The files below a folder, then the folders that could not be opened.

    Links are followed, and each folder is entered once.
    """
    seen = set()
    errors: list[OSError] = []
    for folder, folders, names in os.walk(top, onerror=errors.append, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if name not in skipped)
        yield from (os.path.join(folder, name) for name in sorted(names))
    yield from (error.filename for error in errors if isinstance(error, PermissionError))


def make_private_folder(path: str) -> None:
    """Make a folder and any missing parents, which only their owner can open."""
    if not os.path.isdir(path):
        make_private_folder(os.path.dirname(os.path.abspath(path)))
        with suppress(FileExistsError):
            os.mkdir(path, PRIVATE_FOLDER)


def write_all(fd: int, data: bytes) -> None:
    view = memoryview(data)
    while view:
        view = view[os.write(fd, view) :]


def append_to(path: str, data: bytes) -> None:
    """Add to the end of a private file, to which other processes may be adding too."""
    fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, PRIVATE_FILE)
    try:
        write_all(fd, data)
    finally:
        os.close(fd)


def write_atomically(
    path: str,
    data: bytes,
    mode: int = PRIVATE_FILE,
    *,
    overwrite: bool = True,
    draft_mark: str = "",
    sync: bool = True,
) -> None:
    """Write a file so that readers see the old or the new: with `sync`, after a power cut too."""
    folder, name = os.path.split(path)
    draft = os.path.join(folder, f".{name}.{draft_mark or os.urandom(4).hex()}.tmp")
    try:
        with suppress(FileNotFoundError):
            os.unlink(draft)  # a leftover may be a link, which must not be followed
        with open_private(draft, "xb") as file:
            os.fchmod(file.fileno(), mode)
            file.write(data)
            file.flush()
            if sync:
                _sync(file.fileno())
        if overwrite:
            os.replace(draft, path)
            return
        os.link(draft, path)
    except BaseException as error:
        with suppress(OSError):
            os.unlink(draft)
        if isinstance(error, OSError):
            error.filename = path
        raise
    os.unlink(draft)


def _sync(fd: int) -> None:
    """Wait until a file is on the disk. On macOS, `fsync` stops at the drive's cache."""
    if sys.platform == "darwin":
        try:
            fcntl.fcntl(fd, fcntl.F_FULLFSYNC)
        except OSError as error:
            if error.errno not in (errno.ENOTSUP, errno.ENOTTY, errno.EINVAL):
                raise
            os.fsync(fd)  # all that a network share offers
    else:
        os.fsync(fd)


def open_private(path: StrPath, how: Literal["wb", "xb"] = "wb") -> IO[bytes]:
    """Open for writing. If the file is new, only its owner can read it."""
    return open(path, how, opener=lambda name, flags: os.open(name, flags, PRIVATE_FILE))
