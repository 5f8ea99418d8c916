"""The files that a patch in the `*** Begin Patch` format touches."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from curt.model.calls import FileOp


class PatchedFile(NamedTuple):
    op: FileOp
    path: str
    added: tuple[str, ...] = ()  # each run of added lines
    removed: tuple[str, ...] = ()


class PatchSection(NamedTuple):
    """What a patch in the `*** Begin Patch` format says about one file."""

    verb: str  # Add, Update or Delete
    path: str
    moved_to: str | None
    body: str


def patch_sections(patch: str) -> Iterator[PatchSection]:
    # Codex trims a header line. In a file's body such a line would begin with one space or a sign.
    _, *sections = re.split(r"(?m)^[ \t]*\*\*\* (Add|Update|Delete) File: (.*)$", patch)
    for verb, path, body in zip(sections[::3], sections[1::3], sections[2::3], strict=True):
        moved = re.search(r"(?m)^[ \t]*\*\*\* Move to: (.*)$", body)
        yield PatchSection(verb, path.strip(), moved[1].strip() if moved else None, body)


def patched_files(patch: str) -> Iterator[PatchedFile]:
    """The files that a patch touches. A move deletes one file and writes another."""
    for verb, path, moved_to, body in patch_sections(patch):
        if verb == "Delete" or moved_to is not None:
            yield PatchedFile("delete", path)
        if verb != "Delete":
            written = path if moved_to is None else moved_to
            yield PatchedFile("write", written, signed_runs(body, "+"), signed_runs(body, "-"))


def signed_runs(body: str, sign: str) -> tuple[str, ...]:
    """Each run of lines that start with `+` or `-`, without the sign."""
    runs = re.findall(rf"(?m)(?:^\{sign}.*\n?)+", body)
    return tuple(re.sub(r"(?m)^.", "", run) for run in runs)
