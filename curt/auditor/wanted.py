"""Whether a recorded path is the file that a user means, in any checkout of its repository.

A log holds the folder in which a session began, which need not be the repository's root.
"""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from posixpath import basename, dirname

from msgspec import Struct

from curt.analysis.changes import is_glob, reaches
from curt.model.site import is_within, outer_checkout, worktree_holding

FOLDER_KINDS = ("delete", "restore")  # done to a folder, they are done to all beneath it


class Repository(Struct, frozen=True):
    """The repository that the user is in."""

    checkouts: tuple[str, ...] = ()  # on this machine
    name: str | None = None  # of its remote


class WantedPath(Struct, frozen=True):
    """A file, a folder or a glob whose history the user asks for."""

    absolute: tuple[str, ...]  # its spellings on this machine
    from_root: str | None  # relative to the root of the repository
    repository: Repository | None = None  # with none, `from_root` matches in every project
    is_in_any_project: bool = False

    def is_here(self, path: str, kind: str) -> bool:
        return any(_touches(path, kind, wanted) for wanted in self.absolute)

    def root_of(self, path: str, kind: str, checkout: str | None, repo: str | None) -> str | None:
        """The root of a checkout in which a change to `path` touches `from_root`."""
        if self.from_root is None:
            return None
        for root in self._roots(path, checkout, repo):
            if _touches(path, kind, f"{root}/{self.from_root}".rstrip("/")):
                return root
        return None

    def is_ours(self, root: str, repo: str | None) -> bool:
        """Whether a checkout is of the user's repository: by its remote, or else by its name."""
        ours = self.repository
        if ours is None or self.is_in_any_project:
            return True
        if any(is_within(root, checkout) for checkout in ours.checkouts):
            return True
        if repo and ours.name:
            return repo.lower() == ours.name.lower()
        names = {basename(outer_checkout(root)), basename(repo or "")}
        return not names.isdisjoint(self._names())

    def _names(self) -> set[str]:
        ours = self.repository or Repository()
        return {basename(name) for name in (*ours.checkouts, ours.name) if name}

    def _roots(self, path: str, checkout: str | None, repo: str | None) -> list[str]:
        """Where the repository that holds a path may begin, by the best evidence there is."""
        local = self.repository.checkouts if self.repository else ()
        certain = [root for root in local if is_within(path, root)]
        if nested := worktree_holding(path):
            certain.append(nested)
        if certain:
            # Removing a whole worktree is no part of a file's history.
            innermost = max(certain, key=len)
            if innermost == path and path != checkout:
                return []
            return [innermost]
        names = self._names() | ({basename(repo)} if repo else set())
        above = list(_upwards(checkout or dirname(path)))
        if named := [folder for folder in above if basename(folder) in names]:
            return named
        if not checkout:
            return []
        # The session began at the root, or in a folder that the wanted path goes through.
        return [folder for folder in above if is_within(f"{folder}/{self.from_root}", checkout)]


def _upwards(folder: str) -> Iterator[str]:
    while basename(folder):
        yield folder
        folder = dirname(folder)


def _touches(path: str, kind: str, wanted: str) -> bool:
    if is_within(path, wanted) or reaches(path, wanted, kind in FOLDER_KINDS):
        return True
    return is_glob(wanted) and fnmatchcase(path, wanted)  # as in git, `*` crosses folders
