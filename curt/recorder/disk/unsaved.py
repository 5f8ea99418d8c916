"""The files that git could not give back, and that no tool makes again."""

import os
import stat
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice

from curt.actions.loss.rebuildable import Clue, is_rebuildable, is_surely_rebuildable, may_be_work
from curt.model.site import is_within
from curt.recorder.disk.files import (
    blob_of,
    is_compiled,
    is_folder,
    is_worktree,
    short_id,
    status_of,
)
from curt.recorder.observe import MachineObserver, UnseenError
from curt.support import limits
from curt.support.checkouts import top_of
from curt.support.git import Entry, Git, Status

_WITHOUT_GIT = Entry("untracked")


class Unsaved:
    """One call's view of the disk. It runs `git status` once, in the first checkout that needs it.

    Files in any other checkout are taken as if they had no git. All paths are real ones.
    """

    def __init__(
        self, observer: MachineObserver, on_unreadable: Callable[[OSError], None] | None = None
    ) -> None:
        """With `on_unreadable`, a walk goes on past what it cannot read."""
        self._on_unreadable = on_unreadable
        self.observer = observer
        self.project = os.path.realpath(observer.site.project)
        self.home = os.path.realpath(observer.site.home or "/")
        self.top_of = lru_cache(maxsize=None)(top_of)
        self._status: Status | None = None
        self._git: dict[str, Git] = {}
        self.entries_walked = 0

    def git(self, top: str) -> Git:
        if top not in self._git:
            self._git[top] = Git(top, top, self.observer.environment, self.observer.seconds_left)
        return self._git[top]

    def status(self, top: str | None) -> Status | None:
        if top and self._status is None:
            self._status = self.status_in(top)
        return self._status if self._status and self._status.top == top else None

    def status_in(self, top: str) -> Status:
        """The status of any checkout. It is taken once for all that look at one call."""
        if top not in self.observer.statuses:
            self.observer.statuses[top] = self.git(top).status()
        return self.observer.statuses[top]

    def entry(self, path: str) -> Entry:
        status = self.status(self.top_of(os.path.dirname(path)))
        return status.entry(path) if status else _WITHOUT_GIT

    def under(self, path: str) -> Iterator[str]:
        """Such files at or below a path. A repository's `.git` folder counts as one of them."""
        if not status_of(path) or self.is_output_by_name(path):
            return
        top = self.top_of(path if is_folder(path) else os.path.dirname(path))
        status = self.status(top)
        if status is None or status.entry(path).standing != "committed":
            if not self._is_in_output(path, status):
                yield from self._walk(path, status)
            return
        for inner in status.below(path):
            if not self._is_in_output(inner, status):
                yield from self._walk(inner, status)
        for inner, blob in self.git(status.top).unwatched(path).items():
            if blob_of(inner) != short_id(blob):
                yield from self._walk(inner, None)
        if path == top and is_folder(f"{top}/.git"):
            yield f"{top}/.git"

    def listed(self, path: str, status: Status) -> Iterator[str]:
        """The same for one of the entries of `git status`."""
        return iter(()) if self._is_in_output(path, status) else self._walk(path, status)

    def files(self, path: str, status: Status | None, skips_ignored: bool = False) -> Iterator[str]:
        """The files and links at or below a path, but for build output and git's own."""
        if not self._is_in_output(path, status):
            for inner, found in self._entries(path, status, skips_ignored):
                if stat.S_ISLNK(found.st_mode) or stat.S_ISREG(found.st_mode):
                    yield inner

    def possible_work(self, starts: Iterable[str]) -> Iterator[str]:
        """Files that may be work even if they lie among output. The nearest come first."""
        unvisited = deque(
            path
            for path in islice(starts, limits.OUTPUT_ENTRIES)
            if not self._is_in_dependencies(os.path.dirname(path))
        )
        for _ in range(limits.OUTPUT_ENTRIES):
            if not unvisited:
                return
            path = unvisited.popleft()
            name = os.path.basename(path)
            if name == ".git":
                continue
            with suppress(OSError):
                if not is_folder(path):
                    yield from [path] if may_be_work(name) and os.path.isfile(path) else []
                elif not is_surely_rebuildable(name):
                    unvisited += _inside(path)

    def _is_in_dependencies(self, folder: str) -> bool:
        return any(is_surely_rebuildable(os.path.basename(part)) for part in self._parts(folder))

    def is_output_by_name(self, path: str) -> bool:
        """Whether the path alone shows that it is build output or the like."""
        return any(is_rebuildable(os.path.basename(part)) for part in self._parts(path))

    def _is_in_output(self, path: str, status: Status | None) -> bool:
        return any(self._is_output(part, status) for part in self._parts(path))

    def _parts(self, path: str) -> Iterator[str]:
        """A path and its folders, up to its checkout, project or home."""
        ends = {"/", self.project, self.home, self.top_of(os.path.dirname(path))}
        while path not in ends:
            yield path
            path = os.path.dirname(path)

    def _is_output(self, path: str, status: Status | None) -> bool:
        clue: Clue = "untracked" if is_within(path, self.project) else "name"
        if status:
            standing = status.entry(path).standing
            clue = standing if standing in ("untracked", "ignored") else "name"
        return is_rebuildable(os.path.basename(path), clue)

    def _walk(self, start: str, status: Status | None) -> Iterator[str]:
        """A link or an empty file holds nothing to lose."""
        for path, found in self._entries(start, status):
            if stat.S_ISDIR(found.st_mode) or (stat.S_ISREG(found.st_mode) and found.st_size):
                yield path

    def _entries(
        self, start: str, status: Status | None, skips_ignored: bool = False
    ) -> Iterator[tuple[str, os.stat_result]]:
        """All but output and folders, with each `.git` folder as one. Links are not followed."""
        unvisited = [start]
        while unvisited:
            path = unvisited.pop()
            self._count_one()
            entry = status.entries.get(path) if status else None
            is_ignored = entry is not None and entry.standing == "ignored"
            if (is_ignored and skips_ignored) or self._is_output(path, status):
                continue
            try:
                found = status_of(path)
                if found and stat.S_ISDIR(found.st_mode) and not path.endswith("/.git"):
                    unvisited += [] if skips_ignored and is_worktree(path) else _inside(path)
                elif found and not _is_made_by_a_tool(path, found, is_ignored):
                    yield path, found
            except OSError as error:
                if self._on_unreadable is None:
                    raise
                self._on_unreadable(error)

    def _count_one(self) -> None:
        self.observer.seconds_left()
        self.entries_walked += 1
        if self.entries_walked > limits.WALKED_FILES:
            raise UnseenError(f"there are more than {limits.WALKED_FILES:,} files to look at")


def _inside(folder: str) -> list[str]:
    """The paths in a folder, the last first. A cache or a Python environment has none."""
    names = os.listdir(folder)
    if "pyvenv.cfg" in names or "CACHEDIR.TAG" in names:
        return []
    return [os.path.join(folder, name) for name in sorted(names, reverse=True)]


def _is_made_by_a_tool(path: str, found: os.stat_result, is_ignored: bool) -> bool:
    """A built program, or the file that points to a worktree's repository."""
    if not stat.S_ISREG(found.st_mode):
        return False
    # A database's files look like programs too, but are ignored by their folder.
    may_be_built = is_ignored or bool(found.st_mode & stat.S_IXUSR)
    return path.endswith("/.git") or (may_be_built and is_compiled(path))
