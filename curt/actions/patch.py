"""The files that one of Codex's patches touches."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from curt.model.tools import FileOp


class PatchedFile(NamedTuple):
    op: FileOp
    path: str
    added: tuple[str, ...] = ()  # each run of added lines
    removed: tuple[str, ...] = ()


def patched_files(patch: str) -> Iterator[PatchedFile]:
    """A move deletes one file and writes another."""
    # Codex trims a header line. In a file's body such a line would begin with one space or a sign.
    _, *sections = re.split(r"(?m)^[ \t]*\*\*\* (Add|Update|Delete) File: (.*)$", patch)
    for verb, path, body in zip(sections[::3], sections[1::3], sections[2::3], strict=True):
        moved = re.search(r"(?m)^[ \t]*\*\*\* Move to: (.*)$", body)
        if verb == "Delete" or moved:
            yield PatchedFile("delete", path.strip())
        if verb != "Delete":
            yield PatchedFile(
                "write", (moved[1] if moved else path).strip(), _runs(body, "+"), _runs(body, "-")
            )


def _runs(body: str, sign: str) -> tuple[str, ...]:
    runs = re.findall(rf"(?m)(?:^\{sign}.*\n?)+", body)
    return tuple(re.sub(r"(?m)^.", "", run) for run in runs)
