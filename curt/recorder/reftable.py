"""HEAD in a repository that keeps its refs in tables: https://git-scm.com/docs/reftable."""

import os
from contextlib import suppress
from io import BytesIO

_SYMBOLIC = 3  # the other kinds of value, 0 to 2, are that many object ids
_START_BYTES = 64 * 1024  # names are sorted, so HEAD comes before all of `refs/`


def head_target(folder: str) -> str:
    """The ref that HEAD names in the newest table that has it. Empty if detached or unreadable."""
    with suppress(OSError, ValueError, IndexError):
        for name in reversed(_start_of(os.path.join(folder, "tables.list")).decode().split()):
            target = _head_in(_start_of(os.path.join(folder, name)))
            if target is not None:
                return target
    return ""


def _start_of(path: str) -> bytes:
    if not os.path.isfile(path):
        raise FileNotFoundError(path)
    with open(path, "rb") as file:
        return file.read(_START_BYTES)


def _head_in(table: bytes) -> str | None:
    header = 24 if table[4] == 1 else 28
    id_bytes = 32 if table[24:header] == b"s256" else 20
    if table[header : header + 1] != b"r":
        return None  # it has no block of refs
    end = int.from_bytes(table[header + 1 : header + 4])
    restarts = int.from_bytes(table[end - 2 : end])
    end -= 2 + 3 * restarts
    records = BytesIO(table)
    records.seek(header + 4)
    name = b""
    while records.tell() < end and name < b"HEAD":
        shared = _number(records)
        length, kind = divmod(_number(records), 8)
        name = name[:shared] + records.read(length)
        _number(records)  # when it was updated
        value = records.read(_number(records) if kind == _SYMBOLIC else kind * id_bytes)
        if name == b"HEAD":
            return value.decode(errors="replace") if kind == _SYMBOLIC else ""
    return None


def _number(records: BytesIO) -> int:
    """One of git's integers of varying length."""
    number = -1
    for _ in range(8):
        byte = records.read(1)[0]
        number = (number + 1) << 7 | byte & 0x7F
        if byte < 0x80:
            return number
    raise ValueError("the number is too long")
