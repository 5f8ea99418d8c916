"""The alerts that a person has dealt with, as a file of JSON lines outside the logs.

The file is the reviewer's: it is in their store, or wherever they name one. None is ever taken
from a folder or a bundle of logs, whose sender could otherwise clear their own alerts.
"""

import fcntl
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from curt.errors import CurtError
from curt.support.codec import read_text
from curt.support.files import (
    PRIVATE_FILE,
    Stamp,
    StrPath,
    lock,
    make_private_folder,
    stamp,
    write_atomically,
)

_LOCK_SECONDS = 30


class AlertKey(Struct, frozen=True):
    """What one audit found in one call. It has no call number, since an import can change those."""

    session: str
    call: str  # the call's id, or empty for a message
    audit: str
    kind: str
    detail: str = ""  # which secret, or else which message


class Acknowledgement(Struct, frozen=True):
    """A person's word that an alert is dealt with."""

    alert: AlertKey
    by: str
    ts: Annotated[int, Meta(ge=0, lt=2**47)]  # Unix milliseconds
    note: str


class Acknowledgements:
    """The file in the store at `root`, or else a `shared` one."""

    def __init__(self, root: str, shared: StrPath | None = None) -> None:
        self.path = os.path.realpath(shared or os.path.join(root, "acknowledgements"))

    def stamp(self) -> Stamp:
        return stamp(self.path)

    def read(self) -> dict[AlertKey, Acknowledgement]:
        try:
            lines = read_text(self.path).split("\n")
        except (FileNotFoundError, NotADirectoryError):
            return {}
        found = {}
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            try:
                entry = msgspec.json.decode(line, type=Acknowledgement)
            except msgspec.DecodeError as error:
                message = f"{self.path}:{number} is not an acknowledgement: {error}"
                raise CurtError(message, "correct the line, or delete it") from None
            found[entry.alert] = entry
        return found

    @contextmanager
    def editing(self) -> Iterator[dict[AlertKey, Acknowledgement]]:
        """The entries, which are saved if they are changed. Other writers wait meanwhile."""
        folder = os.path.dirname(self.path)
        make_private_folder(folder)
        fd = os.open(folder, os.O_RDONLY)  # the file itself is replaced, so it cannot hold a lock
        try:
            if not lock(fd, fcntl.LOCK_EX, _LOCK_SECONDS):
                raise CurtError(f"{self.path} is locked by another process")
            before = self.read()
            entries = dict(before)
            yield entries
            if entries != before:
                lines = msgspec.json.Encoder().encode_lines(entries.values())
                write_atomically(self.path, lines, self._mode())
        finally:
            os.close(fd)

    def _mode(self) -> int:
        try:
            return stat.S_IMODE(os.stat(self.path).st_mode)
        except FileNotFoundError:
            return PRIVATE_FILE
