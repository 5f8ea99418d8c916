"""The file format of every cache: a value with a checksum and the stamp of curt's code.

Losing such a file costs time and nothing else.
"""

import os
import struct
import zlib
from contextlib import suppress
from typing import TypeVar

import msgspec

from curt.log.frames import Head
from curt.support.files import PRIVATE_FILE, code_stamp, make_private_folder, write_all

State = TypeVar("State")

_PREFIX = struct.Struct("<II")  # the length and CRC of what follows
LOADED_CODE = code_stamp()  # taken at import, so a worker keeps that of the code it runs


def load(path: str, kind: type[State]) -> tuple[Head, State] | None:
    """The log's head and the state at it. None if the file is damaged or other code wrote it."""
    try:
        with open(path, "rb") as file:
            data = file.read()
        length, crc = _PREFIX.unpack_from(data)
        body = data[_PREFIX.size : _PREFIX.size + length]
        if zlib.crc32(body) != crc:
            return None
        code, head, state = msgspec.msgpack.decode(body, type=tuple[str, Head, msgspec.Raw])
        return (head, msgspec.msgpack.decode(state, type=kind)) if code == LOADED_CODE else None
    except (OSError, ValueError, struct.error):
        return None


def save(path: str, head: Head, state: object) -> None:
    """Save state. Hold a lock, since this writes in place: a rename makes ext4 flush to disk."""
    body = msgspec.msgpack.encode((LOADED_CODE, head, state))
    with suppress(OSError):
        make_private_folder(os.path.dirname(path))
        fd = os.open(path, os.O_WRONLY | os.O_CREAT, PRIVATE_FILE)
        try:
            write_all(fd, _PREFIX.pack(len(body), zlib.crc32(body)) + body)
        finally:
            os.close(fd)


def load_value(path: str, kind: type[State]) -> State | None:
    """The same for a value that belongs to no place in a log."""
    saved = load(path, kind)
    return saved[1] if saved else None


def save_value(path: str, value: object) -> None:
    save(path, Head(), value)
