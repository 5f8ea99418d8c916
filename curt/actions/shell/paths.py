"""Resolves words to paths, as far as they are known, and tracks which folders exist."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from curt.actions.action import Action, Word
from curt.actions.shell.flow import concatenate
from curt.actions.shell.state import unknown
from curt.actions.traits import TEMPORARY_FOLDERS
from curt.model.site import Site

ELSEWHERE = Site(project="/~", home="/~")  # another machine, whose home folder is not known

_IN_ANY_PROJECT = (".", ".git", "src")
_DEVICES = ("null", "stdin", "stdout", "stderr", "tty", "zero", "random", "urandom")
_NOT_FILES = frozenset({"", "-", *(f"/dev/{name}" for name in _DEVICES)})

# Any other program that names a folder may have made it, as `git clone` and `cargo new` do.
_MAKING_NOTHING = frozenset(
    {"cd", "pushd", "rm", "rmdir", "ls", "du", "stat", "find", "echo", "printf", "test", "["}
    | {"set-location", "push-location", "remove-item", "get-childitem", "test-path", "rd", "dir"}
)
_MADE_BY_MKTEMP = "XXX"
_LONGEST_PATH = 4096


def is_file(word: Word) -> bool:
    return word.text not in _NOT_FILES and not word.text.startswith(("/dev/fd/", "<(", ">("))


def locate(word: Word, folder: Word, site: Site) -> Word:
    """The path that `word` names from `folder`. It is normalised, unless it has unknown parts."""
    if word.has_quoted_tilde and word.text.startswith("~"):
        word = word._replace(text=f"./{word.text}")
    text = word.text
    if text[:1] == "~" and text[1:2] not in ("", "/"):
        user, slash, rest = text.partition("/")
        return concatenate(unknown(user), word._replace(text=slash + rest))
    is_relative = text[:1] != "~" and not site.is_absolute(text)
    if word.computed:
        if text[:1] == "~":
            return word._replace(text=site.resolve("~") + text[1:])
        if not is_relative or word.outline("\0").startswith("\0"):
            return word
    elif not is_relative:
        return Word(site.resolve(text), is_glob=word.is_glob)
    elif not folder.computed:
        return Word(site.resolve(f"{folder.text}/{text}"), is_glob=word.is_glob or folder.is_glob)
    return concatenate(folder._replace(text=folder.text.rstrip("/") + "/"), word)


def outline_of(path: Word, site: Site) -> str | None:
    """A computed path with `*` for each unknown part. None if nothing of it is known."""
    text = re.sub("\0+", "*", path.outline("\0"))
    if site.is_absolute(text):
        return site.resolve(text)
    start, _, rest = text.partition("/")
    # Whatever `..` leads to from an unknown folder is unknown too.
    below = posixpath.normpath(f"/{rest}").rstrip("/")
    outline = ("*" if ".." in rest.split("/") else start) + below
    return None if outline == "*" else outline


def fits_any_folder(word: Word) -> bool:
    """Whether a relative word would name something in the wrong folder too, as `*` does."""
    start = posixpath.normpath(word.text).partition("/")[0]
    return start in _IN_ANY_PROJECT or (word.is_glob and start.startswith(("*", ".*", ".[", ".?")))


def may_be_root(word: Word) -> bool:
    """Whether this is `$x/*` or `$x/`, with an `x` that may be empty."""
    return word.may_be_empty and re.fullmatch(r"\0/+\*?/?", word.outline("\0")) is not None


class KnownFolders:
    """The folders that a `cd` can count on: those that always exist, and those the call made.

    Each action of the growing list is read once, and only if a `cd` comes after it.
    """

    def __init__(self, actions: Sequence[Action]) -> None:
        self._actions = actions
        self._count_read = 0
        self._made: set[str] = set()

    def exists(self, path: Word, site: Site) -> bool:
        usual = (site.resolve(folder) for folder in (".", "~", *TEMPORARY_FOLDERS))
        if any(site.holds(path.text, folder) for folder in usual):
            return True
        for action in self._actions[self._count_read :]:
            for made in _paths_made_by(action, site):
                while made not in self._made and len(made) < _LONGEST_PATH:
                    self._made.add(made)
                    made = posixpath.dirname(made)
        self._count_read = len(self._actions)
        return path.text in self._made or _MADE_BY_MKTEMP in posixpath.basename(path.text)

    def rewind(self, count: int) -> None:
        self._count_read = min(self._count_read, count)


def _paths_made_by(action: Action, site: Site) -> Iterator[str]:
    if action.op == "write" and action.path:
        yield action.path
    command = action.command
    if command is None or command.program in _MAKING_NOTHING:
        return
    folder = Word(action.folder or site.project)
    for word in command.operands:
        yield locate(word, folder, site).text.rstrip("/")
    if any(word.text == "clone" for word in command.operands[:2]):
        name = posixpath.basename(command.operands[-1].text).removesuffix(".git")
        yield site.resolve(name, folder.text)
