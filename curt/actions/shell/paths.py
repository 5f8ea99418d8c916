"""Where a word leads, as far as it and the working folder are known."""

import posixpath
import re

from curt.actions.action import Word
from curt.actions.shell.flow import concatenate
from curt.actions.shell.state import unknown
from curt.model.site import Site

ELSEWHERE = Site(project="/~", home="/~")  # another machine, whose home folder is not known

_IN_ANY_PROJECT = (".", ".git", "src")
_DEVICES = ("null", "stdin", "stdout", "stderr", "tty", "zero", "random", "urandom")
_NOT_FILES = frozenset({"", "-", *(f"/dev/{name}" for name in _DEVICES)})


def is_file(word: Word) -> bool:
    return word.text not in _NOT_FILES and not word.text.startswith(("/dev/fd/", "<(", ">("))


def locate(word: Word, folder: Word, site: Site) -> Word:
    """The path that `word` names from `folder`. It is normal, unless it is computed."""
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
