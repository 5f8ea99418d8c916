"""Git checkouts on this machine: where a folder lies in one, its branch, and its remote.

What every call needs is read from git's own files. For the rest, git is asked.
"""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from curt.support.places import folders_up, home_of

_BRANCHES = "refs/heads/"
_REFTABLE_STUB = "refs/heads/.invalid"  # all that the file HEAD says where refs are in tables
_TIMEOUT_SECONDS = 2
# Hosts whose ssh address differs from the https one by more than the scheme.
_SSH_ADDRESSES = (
    (r"^(?:alt)?ssh\.(github\.com|gitlab\.com|bitbucket\.org)/", r"\1/"),
    (r"^ssh\.dev\.azure\.com/v3/([^/]+/[^/]+)/", r"dev.azure.com/\1/_git/"),
)


class Checkout(NamedTuple):
    top: str
    main: str  # the top of the repository's main checkout. It differs in a linked worktree

    @classmethod
    def of(cls, folder: str, environment: Mapping[str, str]) -> "Checkout":
        """A folder in no repository is its own top. So is one in a home folder kept in git."""
        top = next(tops_above(folder), None)
        home = home_of(environment)
        if top is None or (home in folders_up(folder) and top in folders_up(home)):
            return cls(folder, folder)
        shared = _pointer(os.path.join(_git_folder(top), "commondir")) or ""
        main, name = os.path.split(shared)
        return cls(top, main if name == ".git" else top)  # a bare repository has no main

    def up_from(self, folder: str) -> list[str]:
        """The folders between `folder` and the top, nearest first, and both included."""
        above = folders_up(folder)
        return above[: above.index(self.top) + 1]

    def in_main(self, folder: str) -> str:
        """The same folder in the main checkout."""
        return self.main + folder[len(self.top) :]


def tops_above(folder: str) -> Iterator[str]:
    """The top of each checkout that holds a folder, the nearest first."""
    return (top for top in folders_up(folder) if os.path.exists(os.path.join(top, ".git")))


def top_of(folder: str) -> str | None:
    """The real path of the checkout that git would use in a folder."""
    if not folder.startswith("/") or "\0" in folder:
        return None
    tops = tops_above(os.path.realpath(folder))
    return next((top for top in tops if os.path.isfile(_head_file(top))), None)


def other_checkouts(top: str) -> list[str]:
    """The tops of the repository's main checkout and of its linked worktrees, but for this one."""
    shared = _shared_git_folder(top)
    git_paths = [shared] if os.path.basename(shared) == ".git" else []
    with suppress(OSError, ValueError):
        notes = os.path.join(shared, "worktrees")
        pointers = (_pointer(os.path.join(notes, name, "gitdir")) for name in os.listdir(notes))
        git_paths += filter(None, pointers)
    return sorted({os.path.dirname(path) for path in git_paths} - {top})


def index_of(top: str) -> str:
    return os.path.join(_git_folder(top), "index")


def branch_at(folder: str) -> str | None:
    """The branch that is checked out. None outside a repository, or if HEAD is detached."""
    top = top_of(folder)
    if top is None:
        return None
    ref = _first_line(_head_file(top)).removeprefix("ref:").strip()
    if ref == _REFTABLE_STUB:
        ref = _ask_git(top, os.environ, "symbolic-ref", "--quiet", "HEAD")
    return ref.removeprefix(_BRANCHES) if ref.startswith(_BRANCHES) else None


def commit_named(folder: str, environment: Mapping[str, str], name: str) -> str | None:
    """The hash that a name such as `HEAD~2` or a branch stands for."""
    verify = ("rev-parse", "--verify", "--quiet", "--end-of-options")
    return _ask_git(folder, environment, *verify, f"{name}^{{commit}}") or None


def remote_at(folder: str, environment: Mapping[str, str]) -> str:
    """The address of `origin`, or else of the first remote."""
    names = _ask_git(folder, environment, "remote").splitlines()
    if not names:
        return ""
    name = "origin" if "origin" in names else names[0]
    return _ask_git(folder, environment, "remote", "get-url", "--", name)


def email_at(folder: str, environment: Mapping[str, str]) -> str | None:
    """The address that the user has told git to put on a commit in this folder."""
    told = environment.get("GIT_AUTHOR_EMAIL")
    told = told or _ask_git(folder, environment, "config", "--get", "user.email")
    return told or environment.get("EMAIL") or None


def repo_name(remote: str) -> str | None:
    """One name for a repository, however its remote is spelt.

    It is `host/path`, without scheme, credentials, port or `.git`. A local remote stays a path.
    """
    remote = re.sub(r"^\w+::", "", remote.strip())  # the name of a remote helper
    scheme, is_url, address = remote.partition("://")
    if scheme == "file" and is_url:
        return _without_ending(address)
    if not is_url and not re.match(r"[^/\\:]{2,}:", remote):
        return None if re.match(r"[\w-]+ ", remote) else _without_ending(remote)  # `ext::` command
    # Up to the last `@`, since people leave a password's own `@` and `/` unescaped.
    address = re.sub(r"(?s)^.*[^/]@", "", address if is_url else remote)
    port = r"(?::\d*)?" if is_url else ""
    parts = re.match(rf"(\[[^\]]*\]|[^/:?#]+){port}[:/]+([^?#]+)", address)
    if parts is None:
        return None
    name = f"{parts[1].lower()}/{parts[2]}"
    for pattern, https_form in _SSH_ADDRESSES:
        name = re.sub(pattern, https_form, name)
    return _without_ending(name)


def _without_ending(name: str) -> str | None:
    return name.rstrip("/").removesuffix(".git").rstrip("/") or None


def _ask_git(folder: str, environment: Mapping[str, str], *arguments: str) -> str:
    """What git prints, or nothing if it fails."""
    from curt.support.git import Git, GitError

    git = Git(folder, Checkout.of(folder, environment).top, environment, lambda: _TIMEOUT_SECONDS)
    try:
        return os.fsencode(git.ask(*arguments)).decode(errors="replace")
    except GitError:
        return ""


def _git_folder(top: str) -> str:
    """Where a checkout keeps its HEAD. In a worktree or a submodule, `.git` is a file that says."""
    git = os.path.join(top, ".git")
    return _pointer(git) or git


def _shared_git_folder(top: str) -> str:
    """The git folder that all of a repository's checkouts share."""
    git = _git_folder(top)
    return _pointer(os.path.join(git, "commondir")) or git


def _head_file(top: str) -> str:
    return os.path.join(_git_folder(top), "HEAD")


def _pointer(path: str) -> str | None:
    """The path in one of git's one-line files."""
    target = _first_line(path).removeprefix("gitdir: ")
    return os.path.normpath(os.path.join(os.path.dirname(path), target)) if target else None


def _first_line(path: str) -> str:
    if os.path.isfile(path):  # opening a pipe would hang
        with suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
            return file.readline(4096).strip()
    return ""
