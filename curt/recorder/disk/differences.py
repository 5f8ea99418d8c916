"""What differs between the look before a call and the disk after it."""

import os
import stat
from collections.abc import Iterator

from msgspec.structs import replace

from curt.model.files import FileChange, FileState
from curt.recorder.disk.files import blob_of, born, short_id, status_of
from curt.recorder.disk.snapshot import Look, Seen, Snapshot, checksum, is_checkout, state_in_git
from curt.recorder.observe import UnseenError
from curt.support import limits
from curt.support.places import folders_up

_CLOCK_TICK_MS = 10  # a file's times can lag the clock by this much
_NOT_LOOKED_AT = FileState(not_kept="it was not looked at before the call")


class Differences:
    """Compares a snapshot with the disk now. `look` is a new one, for that."""

    def __init__(self, before: Snapshot, look: Look) -> None:
        self._before = before
        self._look = look
        self._now = look.snapshot
        self._inodes = {seen.inode for seen in before.files.values() if seen}
        # What the old head and the new one have, for each file that may have changed.
        self._in_old_head: dict[str, FileState | None] = {}
        self._in_new_head: dict[str, FileState | None] = {}

    def changes(self) -> list[FileChange]:
        """Uncommitted files come first, in case there are too many to list."""
        look, found = self._look, list[FileChange]()
        look.take(self._before.named, filter(is_checkout, self._before.repositories))
        look.disk.observer.allow(limits.KEEPING_SECONDS / 2)
        for top in self._before.repositories.keys() & self._now.repositories.keys():
            with look.noting_failure():
                self._read_heads(top)
        with look.noting_failure():
            for path in dict.fromkeys([*self._before.files, *self._now.files, *self._in_old_head]):
                if len(found) == limits.KEPT_FILES:
                    raise UnseenError(f"more than {limits.KEPT_FILES:,} files changed")
                with look.noting_failure():
                    found += self._change_of(path)
        return found

    def _read_heads(self, top: str) -> None:
        old, new = self._before.repositories[top], self._now.repositories[top]
        self._in_old_head |= new.committed | old.committed
        self._in_new_head |= old.committed | new.committed
        for path, blob in self._look.unwatched.items():
            if path in self._now.files and path not in self._before.files:
                self._in_old_head[path] = FileState(blob=blob)
        if old.head != new.head:
            for path, (was, now) in self._look.disk.git(top).between(old.head, new.head).items():
                self._in_old_head[path] = state_in_git(*was)
                self._in_new_head[path] = state_in_git(*now)

    def _change_of(self, path: str) -> Iterator[FileChange]:
        if path in self._before.files:
            seen, now = self._before.files[path], self._seen_now(path)
            if not _is_same(seen, now):
                yield FileChange(path, self._with_blob(path, _state(seen)), _state(now))
            return
        found = status_of(path)
        is_old = found is not None and self._is_untouched(found)
        if committed := self._in_old_head.get(path):
            now = self._seen_now(path)
            if not (is_old and path in self._now.files) and not _holds(path, now, committed):
                yield FileChange(path, committed, _state(now))
        elif now := self._seen_now(path):
            if not self._may_have_been_there(path):
                yield FileChange(path, None, now.state)
            elif not is_old:
                yield FileChange(path, None if self._is_new(path) else _NOT_LOOKED_AT, now.state)

    def _with_blob(self, path: str, state: FileState | None) -> FileState | None:
        """A named file is copied without asking git, which may turn out to have held it."""
        committed = self._in_old_head.get(path)
        repository = self._before.repositories.get(self._before.top_of(path) or "")
        if state and committed and repository and path not in repository.committed:
            return replace(state, blob=committed.blob, not_kept="")
        return state

    def _seen_now(self, path: str) -> Seen | None:
        """A file that is as in the new head is copied only to compare it with an earlier copy."""
        if path in self._now.files:
            return self._now.files[path]
        committed, found = self._in_new_head.get(path), status_of(path)
        if committed is None or found is None or stat.S_ISDIR(found.st_mode):
            return self._look.see(path)
        seen = self._look.see(path) if self._before.files.get(path) else None
        state = replace(committed, mode=stat.S_IMODE(found.st_mode), size=found.st_size)
        state = replace(state, copy=seen.state.copy if seen else "")
        return Seen(state, found.st_ino, found.st_ctime_ns)

    def _is_untouched(self, found: os.stat_result) -> bool:
        """Whether a file is older than the call, and did not come with a folder that was moved."""
        is_older = found.st_ctime_ns // 10**6 < self._before.ts - _CLOCK_TICK_MS
        return is_older and found.st_ino not in self._inodes

    def _is_new(self, path: str) -> bool:
        found, birth = status_of(path), born(path)
        if found and found.st_ino in self._inodes:
            return True
        return birth is not None and birth >= self._before.ts - _CLOCK_TICK_MS

    def _may_have_been_there(self, path: str) -> bool:
        """Whether the earlier look may have passed over a file, as it does if git ignores it."""
        top = self._before.top_of(path)
        if top is None or self._before.gap:
            return bool(self._before.gap) or self._now.top_of(path) is not None
        untracked = self._before.repositories[top].untracked
        return any(checksum(part) in untracked for part in folders_up(path))


def _state(seen: Seen | None) -> FileState | None:
    return seen.state if seen else None


def _is_same(before: Seen | None, after: Seen | None) -> bool:
    if before is None or after is None:
        return before is after
    old, new = before.state, after.state
    if old.copy and new.copy:
        return (old.copy, old.mode, old.is_link) == (new.copy, new.mode, new.is_link)
    return (before.inode, before.changed_ns, old.size) == (after.inode, after.changed_ns, new.size)


def _holds(path: str, now: Seen | None, committed: FileState) -> bool:
    """Whether a file is as git has it. Of the permissions, git knows only whether it can run."""
    if now is None or (now.state.mode ^ committed.mode) & stat.S_IXUSR:
        return False
    return short_id(now.state.blob or blob_of(path)) == short_id(committed.blob)
