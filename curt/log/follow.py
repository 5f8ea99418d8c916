"""Read a log as it grows. It takes no lock and writes nothing, so no hook ever waits for it."""

import os
from typing import BinaryIO, NamedTuple

from curt.log import frames
from curt.log.frames import SEAL_BYTES, Head
from curt.log.read import parse_lines
from curt.model.events import Event
from curt.support.files import Stamp, stamp_of


class Growth(NamedTuple):
    """The lines that have been added to a log."""

    start: int  # how many lines come before these: 0 if the log was rewritten, as by a repack
    lines: list[bytes]
    problems: list[str]


class Follower:
    """A reader of one log that remembers how far it has got."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._stamp: Stamp | None = None
        self._offset = 0  # the end of the last seal that was read
        self._head = Head()
        self._count = 0
        self._tail = b""

    def news(self) -> list[Event]:
        """The events that have been added since last time."""
        seen = self._count
        growth = self.growth() if os.path.exists(self.path) else None
        lines = growth.lines[seen - growth.start :] if growth else []
        return parse_lines(lines, self.path).events

    def growth(self) -> Growth | None:
        """What has been sealed since last time, or None if the file has not changed."""
        with open(self.path, "rb") as file:
            stamp = stamp_of(os.fstat(file.fileno()))
            if stamp == self._stamp:
                return self._torn_tail()
            if not self._is_continued(file):
                self._offset = self._count = 0
                self._head = Head()
            file.seek(self._offset)
            data = file.read()
        sealed = frames.sealed_length(data)
        found = frames.scan(data[:sealed], self._head)
        problems = [f"corrupt after line {self._count}: {damage.cause}" for damage in found.damage]
        growth = Growth(self._count, found.lines, problems)
        self._stamp = stamp
        self._offset += sealed
        self._head = found.head
        self._count += len(found.lines)
        self._tail = data[sealed:]
        return growth

    def _is_continued(self, file: BinaryIO) -> bool:
        """Whether the last seal that was read is still in its place."""
        seal = os.pread(file.fileno(), SEAL_BYTES, max(self._offset - SEAL_BYTES, 0))
        sealed = frames.parse_seal(seal)
        return sealed is not None and sealed.head == self._head

    def _torn_tail(self) -> Growth | None:
        """Report bytes after the last seal, once they have stayed: a write would have ended."""
        if not self._tail:
            return None
        self._tail = b""
        return Growth(self._count, [], [f"torn after line {self._count}: it ends in no seal"])
