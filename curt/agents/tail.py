"""The latest lines of a transcript that its agent is still writing, read from the end."""

import mmap
import os
from collections.abc import Iterator
from contextlib import suppress

from curt.support.codec import Json, object_of, parse_json


def latest_lines(path: str, text: str) -> Iterator[Json]:
    """The lines of JSON that have this text in them, the last first."""
    if not os.path.isfile(path):  # opening a pipe would hang
        return
    with (
        suppress(OSError, ValueError),
        open(path, "rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as lines,
    ):
        end = len(lines)
        while (at := lines.rfind(text.encode(), 0, end)) >= 0:
            end = lines.rfind(b"\n", 0, at) + 1
            lines.seek(end)
            with suppress(ValueError):
                yield object_of(parse_json(lines.readline()))
