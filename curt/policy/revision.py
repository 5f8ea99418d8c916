"""The files of a git repository as they were at one revision, for a policy named `REV:PATH`.

Only git's plumbing reads them, so no filter, hook or other program that a repository configures
is run. Paths here are absolute, as if the revision were checked out.
"""

import errno
import os
import re
import subprocess
from typing import NamedTuple

from curt.errors import CurtError, PolicyError
from curt.model.site import is_within
from curt.support.limits import POLICY_BYTES, too_large

# As in git, a colon between braces belongs to the revision: `main@{10:30}:team.pr`.
_REV_AND_PATH = re.compile(r"((?:[^:{]|\{[^}]*\})*):(.*)", re.DOTALL)
_FOLDER, _LINK, _SUBMODULE = "040000", "120000", "160000"
_MOST_LINKS = 40  # as in Linux
# A partial clone would fetch what it lacks, with the commands that its configuration names.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
_FETCH_MORE = (
    "this is a shallow clone: run `git fetch --unshallow` and fetch that branch,"
    " or give actions/checkout `fetch-depth: 0`"
)


class _TreeEntry(NamedTuple):
    """A file, folder, link or submodule in a tree."""

    mode: str
    object: str
    git_dir: str | None = None  # of the submodule that holds the object


class Revision:
    """One revision of the repository that the current folder is in."""

    def __init__(self, name: str) -> None:
        if not name:  # to git that is the index, but it is far more often an unset variable
            raise PolicyError("there is no revision before the colon", "write `main:team.pr`")
        try:
            answer = _git("rev-parse", "--is-shallow-repository", "--show-cdup").decode()
        except PolicyError as error:
            message = "no such policy, and no git repository here to read a revision from"
            raise PolicyError(message, error.message) from None
        is_shallow, _, way_up = answer.strip().partition("\n")
        try:
            tree = _git("rev-parse", "--verify", "--end-of-options", f"{name}^{{tree}}")
        except PolicyError:
            hint = _FETCH_MORE if is_shallow == "true" else "check its spelling, or fetch it"
            raise PolicyError(f"git knows no revision `{name}`", hint) from None
        self.name = name
        self._top = os.path.abspath(way_up)
        self._root = _TreeEntry(_FOLDER, tree.decode().strip())
        self._listings: dict[str, dict[str, _TreeEntry]] = {}

    @classmethod
    def named_in(cls, name: str) -> tuple["Revision", str]:
        """The revision in a `REV:PATH`, and the file's name with its path from the top."""
        if not (parts := _REV_AND_PATH.fullmatch(name)):
            raise PolicyError("no such policy")
        revision, path = cls(parts[1]), parts[2]
        start = os.getcwd() if path.startswith(("./", "../")) else revision._top
        path = os.path.normpath(os.path.join(start, path))
        if not all(is_within(end, revision._top) for end in (path, revision._follow(path))):
            raise PolicyError("it leads out of the repository, so git has no version of it")
        return revision, revision._name_of(path)

    @classmethod
    def is_named_in(cls, name: str) -> bool:
        """Whether a name has the form `REV:PATH`, with a revision that git knows."""
        parts = _REV_AND_PATH.fullmatch(name)
        try:
            return bool(parts and cls(parts[1]))
        except CurtError:
            return False

    def beside(self, name: str, target: str) -> str:
        """The name of the file that the file `name` includes as `target`."""
        folder = os.path.dirname(self.path_of(name))
        return self._name_of(os.path.normpath(os.path.join(folder, target)))

    def path_of(self, name: str) -> str:
        return os.path.join(self._top, name.removeprefix(f"{self.name}:"))

    def real_path(self, name: str) -> str:
        return self._follow(self.path_of(name))

    def read(self, name: str) -> bytes:
        """A file's contents at this revision. One outside the repository is read as it is now."""
        path = self.real_path(name)
        if not is_within(path, self._top):
            with open(path, "rb") as file:
                return file.read(POLICY_BYTES + 1)
        entry = self._entry(path)
        if entry is None:
            raise PolicyError(*self._missing_file_error(path))
        if entry.mode in (_FOLDER, _SUBMODULE):
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
        return _contents(entry)

    def _missing_file_error(self, path: str) -> tuple[str, str | None]:
        """The message and the hint for a file that the revision lacks."""
        from_top = os.path.relpath(path, self._top)
        message = f"there is no `{from_top}` at the revision `{self.name}`"
        if self._entry(os.path.abspath(from_top)):
            return message, f"a path starts at the repository's top: write `./{from_top}` for here"
        return message, "it is new, or was never committed" if os.path.exists(path) else None

    def _name_of(self, path: str) -> str:
        if is_within(path, self._top):
            return f"{self.name}:{os.path.relpath(path, self._top)}"
        return path

    def _follow(self, path: str) -> str:
        """Like `os.path.realpath`, but a link in the repository leads where it did then."""
        reached, steps, links = "/", path.split("/")[::-1], 0
        while steps:
            following = os.path.normpath(os.path.join(reached, steps.pop()))
            if (target := self._link_at(following)) is None:
                reached = following
                continue
            links += 1
            if links > _MOST_LINKS:
                raise PolicyError("its symbolic links go round in a circle")
            steps += target.split("/")[::-1]
            if os.path.isabs(target):
                reached = "/"
        return reached

    def _link_at(self, path: str) -> str | None:
        if not is_within(path, self._top):
            return os.readlink(path) if os.path.islink(path) else None
        entry = self._entry(path)
        return os.fsdecode(_contents(entry)) if entry and entry.mode == _LINK else None

    def _entry(self, path: str) -> _TreeEntry | None:
        """What is at a path in the repository. No link is followed."""
        entry, folder = self._root, self._top
        for step in filter(None, path.removeprefix(self._top).split("/")):
            if folder not in self._listings:
                self._listings[folder] = _listing(entry, folder)
            if step not in self._listings[folder]:
                return None
            entry, folder = self._listings[folder][step], os.path.join(folder, step)
        return entry


def _listing(entry: _TreeEntry, path: str) -> dict[str, _TreeEntry]:
    """What a folder holds, by name. A submodule is read at the commit that the tree records."""
    if entry.mode not in (_FOLDER, _SUBMODULE):
        return {}
    git_dir = os.path.join(path, ".git") if entry.mode == _SUBMODULE else entry.git_dir
    try:
        lines = _git("ls-tree", "-z", "--full-tree", entry.object, git_dir=git_dir)
    except PolicyError as error:
        if entry.mode != _SUBMODULE:
            raise
        hint = f"check out the submodule with its history. {error.message}"
        raise PolicyError(f"{os.path.relpath(path)} lacks commit {entry.object}", hint) from None
    listing = {}
    for line in os.fsdecode(lines).split("\0")[:-1]:
        facts, _, name = line.partition("\t")
        mode, _, object = facts.split()
        listing[name] = _TreeEntry(mode, object, git_dir)
    return listing


def _contents(entry: _TreeEntry) -> bytes:
    try:
        size = int(_git("cat-file", "-s", entry.object, git_dir=entry.git_dir))
    except PolicyError:
        hint = "curt fetches nothing: clone without --filter, or `git show` the file first"
        raise PolicyError("this clone lacks the file's contents", hint) from None
    if size > POLICY_BYTES:
        raise PolicyError(too_large("it", POLICY_BYTES).message)
    return _git("cat-file", "blob", entry.object, git_dir=entry.git_dir)


def _git(*arguments: str, git_dir: str | None = None) -> bytes:
    """Run git and return its output.

    It starts in `/`, so that a `.` on the PATH cannot find a project's own `git`.
    """
    options = ["-C", os.getcwd(), "-c", "core.fsmonitor=false"]
    if git_dir:
        options.append(f"--git-dir={git_dir}")
    try:
        done = subprocess.run(
            ["git", *options, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            cwd="/",
            env=os.environ | _OFFLINE,
        )
    except FileNotFoundError:
        raise CurtError("reading a policy at a revision needs `git` on the PATH") from None
    if done.returncode:
        complaint = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise PolicyError(f"git says: {complaint.removeprefix('fatal: ')}")
    return done.stdout
