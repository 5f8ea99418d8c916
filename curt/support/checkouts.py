"""Where a folder lies in its git checkout, read from git's own files."""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple


class Checkout(NamedTuple):
    top: str
    main: str  # the top of the repository's main checkout. It differs in a linked worktree

    @classmethod
    def of(cls, folder: str, environment: Mapping[str, str]) -> "Checkout":
        """A folder in no repository is its own top. So is one in a home folder kept in git."""
        for top in folders_up(folder):
            if top == home_of(environment):
                break
            if os.path.exists(git := os.path.join(top, ".git")):
                notes = pointer(git)
                shared = notes and pointer(os.path.join(notes, "commondir"))
                main, name = os.path.split(shared or "")
                return cls(top, main if name == ".git" else top)  # a bare repository has no main
        return cls(folder, folder)

    def up_from(self, folder: str) -> list[str]:
        """The folders between `folder` and the top, nearest first, and both included."""
        above = folders_up(folder)
        return above[: above.index(self.top) + 1]

    def in_main(self, folder: str) -> str:
        """The same folder in the main checkout."""
        return self.main + folder[len(self.top) :]


def home_of(environment: Mapping[str, str]) -> str:
    return os.path.normpath(environment.get("HOME") or os.path.expanduser("~"))


def folders_up(folder: str) -> list[str]:
    """The folder and each one above it."""
    found = [folder]
    while (parent := os.path.dirname(found[-1])) != found[-1]:
        found.append(parent)
    return found


def pointer(path: str) -> str | None:
    """The path in one of git's one-line files."""
    target = first_line(path).removeprefix("gitdir: ")
    return os.path.normpath(os.path.join(os.path.dirname(path), target)) if target else None


def first_line(path: str) -> str:
    if os.path.isfile(path):  # opening a pipe would hang
        with suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
            return file.readline(4096).strip()
    return ""
