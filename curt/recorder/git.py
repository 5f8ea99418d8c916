"""What git knows of a folder. The branch is read from files, since every call needs it."""

import os
from collections.abc import Mapping

from curt.recorder.project import path_outside
from curt.support.checkouts import Checkout, first_line, pointer

_BRANCHES = "refs/heads/"
_REFTABLE_STUB = "refs/heads/.invalid"  # all that the file HEAD says where refs are in tables
_TIMEOUT_SECONDS = 2


def branch_at(folder: str) -> str | None:
    """The branch that is checked out. None outside a repository, or if HEAD is detached."""
    git = git_folder(folder)
    if git is None:
        return None
    ref = first_line(os.path.join(git, "HEAD")).removeprefix("ref:").strip()
    if ref == _REFTABLE_STUB:
        from curt.recorder.reftable import head_target

        ref = head_target(os.path.join(git, "reftable"))
    return ref.removeprefix(_BRANCHES) if ref.startswith(_BRANCHES) else None


def git_folder(folder: str) -> str | None:
    """Where the nearest checkout keeps its HEAD. A worktree's or submodule's `.git` says."""
    if not folder.startswith("/") or "\0" in folder:
        return None
    folder = os.path.realpath(folder)
    while True:
        git = os.path.join(folder, ".git")
        if elsewhere := pointer(git):
            return elsewhere
        if os.path.isfile(os.path.join(git, "HEAD")):
            return git
        if folder == "/":
            return None
        folder = os.path.dirname(folder)


def commit_at(folder: str, environment: Mapping[str, str]) -> str | None:
    return _ask(folder, environment, "rev-parse", "--verify", "--quiet", "HEAD") or None


def commit_named(folder: str, environment: Mapping[str, str], name: str) -> str | None:
    """The hash that a name such as `HEAD~2` or a branch stands for."""
    verify = ("rev-parse", "--verify", "--quiet", "--end-of-options")
    return _ask(folder, environment, *verify, f"{name}^{{commit}}") or None


def checkouts_at(folder: str, environment: Mapping[str, str]) -> list[str]:
    """The root of the checkout that holds a folder, then those of all its repository's."""
    root = _ask(folder, environment, "rev-parse", "--show-toplevel")
    if not root:
        return []
    listed = _ask(folder, environment, "worktree", "list", "--porcelain").splitlines()
    others = (line.removeprefix("worktree ") for line in listed if line.startswith("worktree "))
    return [root, *others]


def remote_at(folder: str, environment: Mapping[str, str]) -> str:
    """The address of `origin`, or else of the first remote."""
    names = _ask(folder, environment, "remote").splitlines()
    if not names:
        return ""
    name = "origin" if "origin" in names else names[0]
    return _ask(folder, environment, "remote", "get-url", "--", name)


def _ask(folder: str, environment: Mapping[str, str], *arguments: str) -> str:
    """What git prints, or nothing if it fails. No project supplies the program."""
    import subprocess

    variables = {name: value for name, value in environment.items() if name != "GIT_DIR"}
    variables["PATH"] = path_outside(Checkout.of(folder, environment).top, environment)
    try:
        printed = subprocess.check_output(
            ["git", "-C", folder, *arguments],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env=variables,
            timeout=_TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.SubprocessError):
        return ""
    return printed.decode(errors="replace").strip()
