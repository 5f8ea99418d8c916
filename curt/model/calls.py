"""What a call asks for, in terms that are the same for every agent.

A log keeps each call's own tool and input, and `profiles.decode` turns them into one of these.
A text that the input does not give is empty.

The reader of patches is here too, and the answer that a user's own hook gives to a call.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from msgspec import Struct

from curt.support.codec import Json

FileOp = Literal["read", "write", "delete"]


class Run(Struct):
    """Run a command line."""

    line: str
    language: str = "shell"  # or `powershell`. A line in any other cannot be read
    watches: bool = False  # it keeps running, and reports each line that it prints
    url: str = ""  # a socket that it listens to, in place of a command

    @property
    def is_ordinary(self) -> bool:
        """Whether it is a command for a POSIX shell, whose end the agent waits for."""
        return self.language == "shell" and not self.watches


class Read(Struct):
    """Read one file."""

    path: str
    shows_text: bool = True  # false for an image, for example
    is_partial: bool = False  # it asks for only some of the lines


class Search(Struct):
    """Search the text of a file, or of the files in a folder."""

    path: str
    globs: str = ""  # which files of the folder, separated by commas or spaces
    shows_text: bool = False  # the matching lines, and not only the files' names
    more_paths: tuple[str, ...] = ()


class Write(Struct):
    """Create a file, or replace all that it holds."""

    path: str
    content: str | None


class Replacement(NamedTuple):
    old: str
    new: str
    everywhere: bool = False


class Edit(Struct):
    """Change parts of one file."""

    path: str
    added: tuple[str, ...]
    replacements: list[Replacement]  # empty if the call does not show what it takes out
    is_prose: bool = False  # as a notebook's Markdown cell is

    @property
    def removed(self) -> tuple[str, ...]:
        return tuple(replacement.old for replacement in self.replacements if replacement.old)


class Patch(Struct):
    """Change several files. `patch_sections` reads the text."""

    text: str


class Fetch(Struct):
    """Open web pages."""

    urls: list[str]
    takes_bare_hosts: bool = False  # whether `example.com` counts as a URL
    has_computed_url: bool = False  # so it may reach any other host too


class WebSearch(Struct):
    """Ask a search engine."""


class Spawn(Struct):
    """Start a subagent."""


class Wait(Struct):
    """Get more output from a command that an earlier call started."""


class Other(Struct):
    """Any other call, such as one of an MCP tool."""

    url: str = ""


Decoded = Run | Read | Search | Write | Edit | Patch | Fetch | WebSearch | Spawn | Wait | Other
OnOneFile = Read | Search | Write | Edit


class HookAnswer(Struct, frozen=True):
    """What a user's own PreToolUse hook said of a call, as the client would understand it."""

    decision: Literal["allow", "ask", "deny"] | None = None  # None leaves it to the client's rules
    reason: str = ""
    input: Json | None = None  # in place of the call's
    failure: str | None = None  # what went wrong with the hook
    unseen: str | None = None  # why it was not given what the client would have given it

    @property
    def uncertainty(self) -> str | None:
        return f"the hook failed: {self.failure}" if self.failure else self.unseen


class PatchedFile(NamedTuple):
    op: FileOp
    path: str
    added: tuple[str, ...] = ()  # each run of added lines
    removed: tuple[str, ...] = ()
    moved_to: str | None = None  # for the delete that is half of a move
    overwrites: bool = False  # whatever was at this path is replaced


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
            yield PatchedFile("delete", path, moved_to=moved_to)
        if verb != "Delete":
            written = path if moved_to is None else moved_to
            added, removed = signed_runs(body, "+"), signed_runs(body, "-")
            is_new = verb == "Add" or written != path
            yield PatchedFile("write", written, added, removed, overwrites=is_new)


def signed_runs(body: str, sign: str) -> tuple[str, ...]:
    """Each run of lines that start with `+` or `-`, without the sign."""
    runs = re.findall(rf"(?m)(?:^\{sign}.*\n?)+", body)
    return tuple(re.sub(r"(?m)^.", "", run) for run in runs)
