"""One look at the files that git could not give back, which keeps a copy of each."""

import glob
import os
import stat
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase

from msgspec import Struct
from msgspec.structs import replace

from curt.model.files import FileState
from curt.model.site import is_within
from curt.recorder.disk.files import blob_of, is_folder, short_id, status_of
from curt.recorder.disk.reach import Named, Reach
from curt.recorder.disk.unsaved import Unsaved
from curt.recorder.disk.versions import without_links
from curt.recorder.observe import MachineObserver, UnseenError
from curt.store import checkpoint
from curt.store.copier import Copier
from curt.store.store import Store
from curt.support import limits
from curt.support.checkouts import index_of, other_checkouts
from curt.support.files import Stamp, stamp
from curt.support.git import Entry, Status


class Seen(Struct, array_like=True):
    """A file's state, and what shows whether it has been touched."""

    state: FileState
    inode: int
    changed_ns: int


class Repository(Struct):
    """What a later look needs of one checkout's status."""

    head: str
    committed: dict[str, FileState | None]  # what the head has for each changed file
    untracked: set[int]  # the `checksum` of each untracked or ignored path. There may be many


class Snapshot(Struct):
    named: list[Named]
    ts: int  # when the look began
    repositories: dict[str, Repository] = {}  # by their tops
    files: dict[str, Seen | None] = {}  # None for one that is tracked or named, and is not there
    gap: str = ""

    @property
    def roots(self) -> list[str]:
        roots = list(self.repositories)
        for named in self.named:
            if not any(is_within(named.root, root) for root in roots):
                roots.append(named.root)
        return roots

    def top_of(self, path: str) -> str | None:
        """The innermost of the checkouts that holds a path."""
        return max((top for top in self.repositories if is_within(path, top)), default=None)


def checksum(path: str) -> int:
    return zlib.crc32(os.fsencode(path))


class Look:
    """Fills a snapshot: first with what the call names, then with changed and untracked files."""

    def __init__(
        self, observer: MachineObserver, copier: Copier, store: Store, session: str, ts: int
    ) -> None:
        self.disk = Unsaved(observer, on_unreadable=self._note_failure)
        self.snapshot = Snapshot([], ts)
        self.statuses: dict[str, Status] = {}
        self._copier = copier
        self._store = store
        self._session = session
        self._redactor = store.redactor()
        self._own_folder = os.path.realpath(store.root)
        self.unwatched: dict[str, str] = {}
        self.maybe_output: set[str] = set()  # kept just in case, so their loss is no alert

    def before(self, reach: Reach) -> Snapshot:
        tops = filter(None, map(self.disk.top_of, reach.folders))
        self.take(reach.named, tops)
        # A database deletes its own log when it closes.
        usual = {path for path in self.snapshot.files if not path.endswith("-wal")}
        self._add(self.disk.possible_work(self._doomed(reach)))
        self.maybe_output = self.snapshot.files.keys() - usual
        return self.snapshot

    def take(self, named: Iterable[Named], tops: Iterable[str]) -> None:
        self.snapshot.named = [each for each in named if self._can_name([each.path])]
        self.disk.observer.allow(limits.KEEPING_SECONDS / 2)  # a slow git leaves time to copy
        self._ask_git(list(dict.fromkeys(tops)))
        self.disk.observer.allow(limits.KEEPING_SECONDS / 2)
        for each in sorted(self.snapshot.named, key=lambda each: not os.path.isfile(each.path)):
            self._add(self._files_named(each))
        for status in self.statuses.values():
            self._add(self._changed_in(status))
        self._add(self._edited_unwatched())
        self.disk.entries_walked = 0  # what the call names does not use up the limit
        for status in self.statuses.values():
            self._add(self._untracked_in(status))

    def see(self, path: str) -> Seen | None:
        """Copy a file or a link. None if there is neither at the path."""
        found = status_of(path)
        if found is None or not (stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode)):
            return None
        is_link = stat.S_ISLNK(found.st_mode)
        if is_link:
            kept = self._copier.keep_bytes(os.fsencode(os.readlink(path)), "")
        else:
            kept = self._copier.keep(path)
        state = FileState(
            copy=kept.id,
            mode=stat.S_IMODE(found.st_mode),
            size=found.st_size,
            is_link=is_link,
            not_kept=kept.left_out,
        )
        return Seen(state, found.st_ino, found.st_ctime_ns)

    def is_committed(self, path: str) -> bool | None:
        """None if the file is in a checkout whose status was not taken."""
        status = self._status_for(path)
        if status is None:
            return None if self.disk.top_of(os.path.dirname(path)) else False
        if path in self.unwatched:
            return blob_of(path) == short_id(self.unwatched[path])
        return status.entry(path).standing == "committed"

    @contextmanager
    def noting_failure(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, UnseenError) as error:
            self._note_failure(error)

    def _note_failure(self, error: Exception) -> None:
        self._note_gap((getattr(error, "strerror", None) or str(error)).lower())

    def _status_for(self, path: str) -> Status | None:
        return self.statuses.get(self.snapshot.top_of(path) or "")

    def _note_gap(self, reason: str) -> None:
        self.snapshot.gap = self.snapshot.gap or reason

    def _ask_git(self, tops: list[str]) -> None:
        """Take the status of these checkouts, and of the repositories nested in them."""
        for top in tops:
            if self._holds_home(top) or top in self.statuses or not self._can_name([top]):
                continue
            if len(self.statuses) == limits.KEPT_CHECKOUTS:
                self._note_gap(f"there are more than {limits.KEPT_CHECKOUTS} repositories")
                return
            with self.noting_failure():
                status = self.disk.status_in(top)
                unwatched = self._unwatched_in(top)
                self.statuses[top] = status
                self.unwatched |= unwatched
                self.snapshot.repositories[top] = self._repository(status)
                untracked = (p for p, e in status.entries.items() if e == Entry("untracked", True))
                nested = {path for path in (*unwatched, *untracked) if is_checkout(path)}
                if nested:  # another session may be at work in a linked worktree
                    tops += sorted(nested.difference(other_checkouts(top)))

    def _repository(self, status: Status) -> Repository:
        changed = list(self._changed_in(status))
        committed = {
            path: state_in_git(status.entries[path].committed, status.entries[path].committed_mode)
            for path in self._nameable(changed[: limits.KEPT_FILES])
        }
        others = (path for path, entry in status.entries.items() if entry.standing != "changed")
        return Repository(status.head, committed, set(map(checksum, others)))

    def _unwatched_in(self, top: str) -> dict[str, str]:
        """Submodules and `assume-unchanged` files. Only a new index can change the list."""
        path = self._store.cache_path(self._session, f"unwatched-{checksum(top)}")
        index = stamp(index_of(top))
        saved = checkpoint.load_value(path, tuple[Stamp, dict[str, str]])
        if saved and saved[0] == index:
            return saved[1]
        listed = self.disk.git(top).unwatched(top)
        found = {name: listed[name] for name in self._nameable([*filter(os.path.lexists, listed)])}
        checkpoint.save_value(path, (index, found))
        return found

    def _files_named(self, named: Named) -> Iterator[str]:
        if not named.is_glob:
            yield from self._files_in(named.path, named) if is_folder(named.path) else [named.path]
        elif "**" in named.path:
            pattern = named.path.replace("**/", "*").replace("[^", "[!")
            for path in self._files_in(os.path.realpath(named.root), Named(named.root)):
                if fnmatchcase(path, pattern) or fnmatchcase(path, f"{pattern}/*"):
                    yield path
        else:
            for path in glob.iglob(named.path.replace("[^", "[!")):
                yield from self._files_in(without_links(path), named)

    def _files_in(self, start: str, named: Named) -> Iterator[str]:
        """The files at or below a path, but for build output and those that git will still have."""
        if self._holds_home(start):
            raise UnseenError("it names the whole home folder")
        status = self._status_for(start)
        if status is None or (named.is_deleted and self._loses_git(status.top)):
            yield from self.disk.files(start, status)
            return
        is_tracked = status.entry(start).standing == "committed"
        for inner in status.below(start) if is_tracked else [start]:
            yield from self.disk.files(inner, status)
        for top in self.statuses:
            if named.is_deleted and is_within(top, start):  # a submodule
                yield from self.disk.files(top, self.statuses[top])

    def _doomed(self, reach: Reach) -> Iterator[str]:
        """The files and folders that the call says it will delete, and that git does not track."""
        for named in self.snapshot.named:
            if named.is_deleted and "**" not in named.path:
                for path in glob.iglob(named.path) if named.is_glob else [named.path]:
                    yield from self._not_in_git(without_links(path), with_ignored=True)
        for path in reach.cleaned:
            yield from self._not_in_git(path, with_ignored=Named(path) in reach.named)

    def _not_in_git(self, start: str, with_ignored: bool) -> Iterator[str]:
        status = self._status_for(start)
        if status is None:
            yield from [] if self._holds_home(start) else [start]
            return
        for path in status.below(start) if status.entry(start).standing == "committed" else [start]:
            standing = status.entry(path).standing
            if standing == "untracked" or (standing == "ignored" and with_ignored):
                yield path

    def _loses_git(self, top: str) -> bool:
        deleted = (each for each in self.snapshot.named if each.is_deleted)
        return any(each.path in (top, f"{top}/.git", f"{top}/.*") for each in deleted)

    def _changed_in(self, status: Status) -> Iterator[str]:
        entries = status.entries.items()
        return (path for path, entry in entries if entry.standing == "changed" or entry.committed)

    def _edited_unwatched(self) -> Iterator[str]:
        for path, blob in self.unwatched.items():
            self.disk.observer.seconds_left()
            if os.path.isfile(path) and blob_of(path) != short_id(blob):
                yield path

    def _untracked_in(self, status: Status) -> Iterator[str]:
        """The untracked paths take turns, so that a huge folder does not crowd out the others."""
        walks = deque(
            self.disk.files(path, status, skips_ignored=True)
            for path, entry in status.entries.items()
            if entry.standing == "untracked" and not (entry.is_folder and is_checkout(path))
        )
        while walks:
            if path := next(walks[0], None):
                yield path
                walks.rotate(-1)
            else:
                walks.popleft()

    def _add(self, paths: Iterable[str]) -> None:
        """Keep as many of these as can be listed."""
        files, new = self.snapshot.files, dict[str, None]()
        with self.noting_failure():
            for path in paths:
                if path not in files and not is_within(path, self._own_folder):
                    if len(files) + len(new) == limits.KEPT_FILES:
                        raise UnseenError(f"there are more than {limits.KEPT_FILES:,} files")
                    new[path] = None
        for path in sorted(self._nameable(list(new)), key=_size_of):  # in case time runs out
            with self.noting_failure():
                files[path] = self.see(path)
                self._add_staged(path)

    def _add_staged(self, path: str) -> None:
        """A file that was staged and then edited has two versions that no commit holds."""
        status, seen = self._status_for(path), self.snapshot.files[path]
        entry = status.entries.get(path) if status else None
        if status and seen and seen.state.copy and entry and entry.is_staged and entry.is_edited:
            kept = self._copier.keep_bytes(self.disk.git(status.top).blob(entry.staged), path)
            seen.state = replace(seen.state, staged=kept.id)

    def _holds_home(self, folder: str) -> bool:
        return is_within(self.disk.home, folder)

    def _nameable(self, paths: list[str]) -> list[str]:
        return paths if self._can_name(paths) else [p for p in paths if self._can_name([p])]

    def _can_name(self, paths: list[str]) -> bool:
        """Whether these paths may be written in the store as they are."""
        text = "\n".join(paths)
        if text.encode(errors="replace").decode() == text == self._redactor.text(text):
            return True
        if len(paths) == 1:
            self._note_gap("a path holds a secret, or is not UTF-8")
        return False


def state_in_git(blob: str, mode: int) -> FileState | None:
    """None for git's way of saying that there is no such file, and for a submodule."""
    if stat.S_ISLNK(mode):
        return FileState(blob=blob, mode=0o777, is_link=True)
    return FileState(blob=blob, mode=stat.S_IMODE(mode)) if stat.S_ISREG(mode) else None


def _size_of(path: str) -> int:
    with suppress(OSError):
        return os.lstat(path).st_size
    return 0


def is_checkout(path: str) -> bool:
    return os.path.exists(f"{path}/.git")
