"""Read a log as it grows."""

import os

from curt.log import frames
from curt.log.frames import Head
from curt.log.read import parse_lines
from curt.log.write import locked
from curt.model.events import Event


class Follower:
    def __init__(self, path: str) -> None:
        self.path = path
        self._head = Head()
        self._seen = 0
        self._size = 0

    def news(self) -> list[Event]:
        """The events that have been added since last time."""
        if not os.path.exists(self.path) or os.path.getsize(self.path) == self._size:
            return []
        with locked(self.path) as log:
            lines = log.lines_since(self._head)
            if lines is None:  # at the start, and after a repack
                lines = frames.scan(log.read()).lines[self._seen :]
            self._head = log.head
            self._size = os.path.getsize(self.path)
        self._seen += len(lines)
        return parse_lines(lines, self.path).events
