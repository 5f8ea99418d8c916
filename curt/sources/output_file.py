"""Write the file that a command's `-o` names, safely."""

import errno
import mmap
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, cast

from curt.errors import CurtError
from curt.log.read import is_log
from curt.support.files import write_atomically

_POLICY_SUFFIXES = {".pr", ".rules"}
_DESCRIPTOR_PATHS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/")


@contextmanager
def open_output(path: Path, is_policy: bool = False) -> Iterator[IO[bytes]]:
    """A file that replaces `path` only when it is complete. A link keeps pointing at it.

    Only its owner can read it, whatever it replaces, since any output may quote a session.
    A recording is never replaced, and a policy is copied first.
    """
    if is_log(str(path)):
        raise CurtError(f"{path} is a recording, and curt will not write over it")
    if is_stream(path):
        with path.open("ab") as stream:
            yield stream
        return
    if path.exists() and not os.access(path, os.W_OK):  # a rename would ignore this
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    with TemporaryFile() as spool:  # an export can be larger than memory
        yield spool
        spool.flush()
        data = mmap.mmap(spool.fileno(), 0) if spool.tell() else b""
        if backup := backup_path(path, is_policy):
            shutil.copy2(path, backup)
        write_atomically(os.path.realpath(path), cast(bytes, data))


def is_stream(path: Path) -> bool:
    """Whether this is a pipe, a device or an open descriptor, which cannot be replaced."""
    is_special = path.exists() and not path.is_file() and not path.is_dir()
    return is_special or os.path.abspath(path).startswith(_DESCRIPTOR_PATHS)


def backup_path(path: Path, is_policy: bool = False) -> Path | None:
    """Where `open_output` would copy this file, if it is a policy or is named like one."""
    is_policy = is_policy or bool({path.suffix, path.resolve().suffix} & _POLICY_SUFFIXES)
    if not is_policy or not path.is_file():
        return None
    names = (Path(f"{path}.{number}.bak") for number in count(1))
    return next(name for name in names if not os.path.lexists(name))
