"""What a call asks for, in terms that are the same for every agent.

A log keeps each call's own tool and input, and `profiles.decode` turns them into one of these.
A text that the input does not give is empty.
"""

from typing import Literal, NamedTuple

from msgspec import Struct

FileOp = Literal["read", "write", "delete"]


class Run(Struct):
    """Run a command line."""

    line: str
    is_posix: bool = True  # curt cannot read any other language
    watches: bool = False  # it keeps running, and reports each line that it prints
    url: str = ""  # a socket that it listens to, in place of a command

    @property
    def is_ordinary(self) -> bool:
        """Whether it is a command for a POSIX shell, whose end the agent waits for."""
        return self.is_posix and not self.watches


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
