"""Code that a command runs from a file: a script, or one step of a project's task."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

from msgspec import Struct

from curt.actions.action import Source, Word


class Code(Struct, frozen=True):
    """A piece of code, and how it is started."""

    text: str
    source: Source  # where `text` begins. It has no path if the command itself holds the text
    language: str = "shell"
    arguments: tuple[Word, ...] = ()
    folder: str | None = None  # where it starts, if not in the command's own folder
    environment: tuple[tuple[str, Word], ...] = ()
    may_fail: bool = False  # the command goes on, and can succeed, if this piece fails
    options: tuple[Word, ...] = ()  # those of its shell, such as `-e`
    is_sourced: bool = False  # it runs in the shell of the command, and not in a new one


class TextFile(NamedTuple):
    path: str  # absolute
    text: str


class Files(Protocol):
    """The files as one command would find them."""

    @property
    def folder(self) -> str | None:
        """Where the command runs, if that is known."""

    def variable(self, name: str) -> Word | None:
        """The value of a variable that the call has exported to the command."""

    def read(self, *names: Word | str) -> TextFile | None:
        """The first of these that exists. A relative name starts in the command's folder."""

    def script(self, name: Word | str) -> TextFile | None:
        """One such file, unless it is part of an installed program."""

    def matching(self, pattern: str) -> list[str]:
        """The paths on disk that fit a pattern, in which `*` stands for part of one name."""

    def nearest(self, *names: str) -> TextFile | None:
        """Like `read`, looking in the command's folder and then in those above it."""


# Finds the pieces that a command runs, in order. Each runs only if those before it succeeded.
CodeFinder = Callable[[Files], Iterable[Code]]


def script_in(
    file: Word,
    language: str,
    arguments: tuple[Word, ...],
    files: Files,
    options: tuple[Word, ...] = (),
    is_sourced: bool = False,
) -> list[Code]:
    """The code of a script that is run by its path."""
    found = files.script(file)
    if found is None:
        return []
    source = Source(found.path)
    return [Code(found.text, source, language, arguments, options=options, is_sourced=is_sourced)]
