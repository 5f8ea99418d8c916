"""What a word on the command line means in the current folder, as git would take it."""

import os
import re
from posixpath import normpath

from curt.auditor.wanted import Repository, WantedPath
from curt.errors import CurtError
from curt.model.site import Site, is_within
from curt.support.checkouts import commit_named, other_checkouts, remote_at, repo_name, top_of


def repository_here() -> Repository | None:
    top = top_of(os.getcwd())
    if top is None:
        return None
    return Repository((top, *other_checkouts(top)), repo_name(remote_at(top, os.environ)))


def hash_meant(word: str) -> str | None:
    """The word if it could be a hash, or the hash of a name such as `HEAD`."""
    if re.fullmatch(r"[0-9a-fA-F]{4,64}", word):
        return word
    return None if word.startswith(":") else commit_named(os.getcwd(), os.environ, word)


def wanted_path(word: str, repository: Repository | None) -> WantedPath:
    """A path starts at the current folder, or after `:/` at the repository's root."""
    if not word:
        raise CurtError("the path is empty", "`.` is the current folder")
    if re.match(r"[A-Za-z]:[/\\]", word):  # as a session on Windows recorded it
        return WantedPath((Site(platform="windows").resolve(word),), None)
    if word.startswith(":/"):
        word = os.path.join(repository.checkouts[0] if repository else "", word[2:])
    path = os.path.abspath(os.path.expanduser(word))
    spellings = tuple({path: None, os.path.realpath(path): None})
    if repository is None:
        return WantedPath(spellings, _as_typed(word))
    for spelling in reversed(spellings):
        if roots := [root for root in repository.checkouts if is_within(spelling, root)]:
            return WantedPath(spellings, spelling[len(max(roots, key=len)) + 1 :], repository)
    return WantedPath(spellings, None)


def _as_typed(word: str) -> str | None:
    """Outside a repository, a plain relative path is also tried from the root of each project."""
    path = normpath(word)
    return None if path.partition("/")[0] in ("", ".", "..", "~") else path
