"""Keep copies of files for a session, within the store's limits.

A session has a list, to which each hook appends. A line is a copy's id, or why there is none, and
the stamp of the file. So the list tells `curt rm` which copies the session uses, and tells the
next hook which files it need not read.
"""

import fcntl
import os
import signal
import stat
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from typing import Self

from msgspec import Struct

from curt.errors import CurtError, LimitError, describe
from curt.redaction.redactor import Redactor
from curt.store.copies import Copies, Copy, discard, packed, read_copy, statuses_in
from curt.store.room import HOUR, Room
from curt.store.store import Store, file_stem
from curt.support import limits
from curt.support.files import append_to, lock, make_private_folder, write_atomically

# Why a file was left out.
TURNED_OFF = "copies are turned off"
MISSING = "there is no such file"
NOT_A_FILE = "it is not a regular file"
IN_STORE = "it is part of curt's store"
TOO_LARGE = "it is too large"
CREDENTIALS = "it may hold a secret that cannot be redacted"
TOO_SLOW = "it takes too long to redact"
NO_TIME = "time ran out"
NO_ROOM = "there is no room for more copies"
FAILED = "copying failed"  # followed by the cause

# The reasons that hold for as long as the file is unchanged, as a session's list words them.
_LASTING = {"credentials": CREDENTIALS, "slow": TOO_SLOW}
_NO_STAMP = "-"
_TICK_NS = 2 * 10**9  # of the coarsest file systems: a second edit within it may leave no trace
_LOCK_SECONDS = 1
_BORROWED_LISTS = 4


class Kept(Struct, frozen=True):
    """The `id` of a file's copy, or why the file was `left_out`."""

    id: str = ""
    left_out: str = ""
    size: int = 0
    mode: int = 0  # the permission bits


class Copier:
    """Keeps copies for one event of a session. Use it in a `with`, whose end does the upkeep.

    After `seconds` it reads no more files, but still knows those that have not changed.
    """

    def __init__(
        self,
        store: Store,
        session: str,
        seconds: float = float("inf"),
        *,
        even_if_off: bool = False,
    ) -> None:
        self._store = store
        self._copies = Copies(store)
        self._settings = store.redaction()
        self._is_on = even_if_off or self._settings.keeps_copies
        self._largest = self._settings.copy_file_mb * limits.MIB
        self._room = Room(self._copies, self._settings)
        self._list = os.path.join(self._copies.uses, file_stem(session))
        self._deadline = time.monotonic() + seconds
        self._used: set[str] = set()
        self._failure = ""
        self._has_begun = False
        self._held = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._held:
            try:
                if self._used:
                    os.utime(self._list)  # it must last as long as its copies
                if os.path.isdir(self._copies.folder):
                    self._room.sweep()
            except OSError as error:
                self._failed(error)
            if self._failure:
                with suppress(OSError):  # each `Kept` has said so too
                    write_atomically(self._copies.failure, self._failure.encode(), sync=False)

    def keep(self, path: str) -> Kept:
        """Copy a regular file. A link is not followed, and a failure is not raised."""
        try:
            status = os.lstat(path)
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return Kept(left_out=MISSING)
        except OSError as error:
            return self._failed(error)
        try:
            kept = self._refusal(status) or self._unchanged(status) or self._read(path)
        except (OSError, CurtError) as error:
            kept = self._failed(error)
        return Kept(kept.id, kept.left_out, status.st_size, stat.S_IMODE(status.st_mode))

    def keep_bytes(self, data: bytes, path: str, mode: int = 0) -> Kept:
        """Copy what a file holds somewhere else than on the disk, such as in git's index."""
        try:
            kept = self._keep(data, path, _NO_STAMP) if self._is_on else Kept(left_out=TURNED_OFF)
        except (OSError, CurtError) as error:
            kept = self._failed(error)
        return Kept(kept.id, kept.left_out, len(data), mode)

    def _refusal(self, status: os.stat_result) -> Kept | None:
        if not self._is_on:
            return Kept(left_out=TURNED_OFF)
        if not stat.S_ISREG(status.st_mode):
            return Kept(left_out=NOT_A_FILE)
        return Kept(left_out=TOO_LARGE) if status.st_size > self._largest else None

    def _unchanged(self, status: os.stat_result) -> Kept | None:
        """What became of this file before, if it has not changed since."""
        if not (line := self._line_by_stamp.get(self._stamp(status))):
            return None
        id = line.partition(" ")[0]
        if id in _LASTING:
            return Kept(left_out=_LASTING[id])
        if not self._is_there(id):
            return None
        self._note(line)
        return Kept(id)

    def _stamp(self, status: os.stat_result) -> str:
        """What changes when a file does, or when it would be redacted differently."""
        place = f"{status.st_dev}:{status.st_ino}:{status.st_size}"
        return f"{place}:{status.st_mtime_ns}:{status.st_ctime_ns}:{self._settings.enabled:d}"

    def _is_there(self, id: str) -> bool:
        """Whether a copy is there, which counts as a use. Once an hour it is also checked."""
        self._begin()
        if not (found := self._copies.find(id)):
            return False
        path, status = found
        if not status.st_size:  # the power failed before it reached the disk
            return False
        if time.time() - status.st_mtime > HOUR:
            if time.monotonic() < self._deadline and read_copy(path).gone:
                return False
            os.utime(path)
        self._used.add(id)
        return True

    def _read(self, path: str) -> Kept:
        if time.monotonic() > self._deadline:
            return Kept(left_out=NO_TIME)
        real = os.path.realpath(path)
        if real.startswith(self._real_store):
            return Kept(left_out=IN_STORE)
        settled = time.time_ns() - _TICK_NS
        with open(path, "rb", opener=_open_in_place) as file:
            status = os.fstat(file.fileno())  # it may have been replaced since the first look
            if refusal := self._refusal(status):
                return refusal
            data = file.read(status.st_size)
        stamp = self._stamp(status) if status.st_ctime_ns < settled else _NO_STAMP
        return self._keep(data, real, stamp)

    def _keep(self, data: bytes, path: str, stamp: str) -> Kept:
        if len(data) > self._largest:
            return Kept(left_out=TOO_LARGE)
        self._begin()
        id = self._copies.id_of(data)
        found = self._copies.find(id)
        copy = read_copy(found[0]) if found else None
        if found and copy and not copy.gone and (self._settings.enabled or not copy.is_redacted):
            os.utime(found[0])
            return self._noted(id, stamp)
        if time.monotonic() > self._deadline:
            return Kept(left_out=NO_TIME)
        from curt.redaction.contents import redacted

        try:
            with _processor_limit(limits.REDACTING_COPY_SECONDS):
                clean = redacted(data, self._redactor, path)
        except LimitError:
            return self._left_out_for_good("slow", stamp)
        if clean is None:
            return self._left_out_for_good("credentials", stamp)
        frame = packed(id, Copy(clean, is_redacted=clean != data))
        if not (place := self._room.place_for(id, len(frame), self._used)):
            self._failure = NO_ROOM
            return Kept(left_out=NO_ROOM)
        kept = self._noted(id, stamp)  # first, so that a crash hides no copy from `curt rm`
        write_atomically(place, frame, sync=False)
        if found and found[0] != place:
            discard(found[0])
        return kept

    def _noted(self, id: str, stamp: str) -> Kept:
        self._note(f"{id} {stamp}")
        self._used.add(id)
        return Kept(id)

    def _left_out_for_good(self, outcome: str, stamp: str) -> Kept:
        self._note(f"{outcome} {stamp}")
        return Kept(left_out=_LASTING[outcome])

    def _note(self, line: str) -> None:
        if line not in self._lines:
            append_to(self._list, f"\n{line}".encode())  # a line that was cut short spoils no other
            self._lines[line] = None

    def _failed(self, error: Exception) -> Kept:
        """The cause is given without a path, which may hold a secret."""
        self._failure = (isinstance(error, OSError) and error.strerror) or describe(error)
        return Kept(left_out=f"{FAILED}: {self._failure}")

    def _begin(self) -> None:
        """Before the first use of a copy, keep `curt rm` from deleting it as unused."""
        if not self._has_begun:
            make_private_folder(self._copies.uses)
            fd = self._copies.open_lock()
            self._held.callback(os.close, fd)
            lock(fd, fcntl.LOCK_SH, _LOCK_SECONDS)  # past that, a copy at risk is better than none
            self._has_begun = True

    @cached_property
    def _lines(self) -> dict[str, None]:
        """The lines of the session's list, in order."""
        return dict.fromkeys(_lines_in(self._list))

    @cached_property
    def _line_by_stamp(self) -> dict[str, str]:
        """A new session starts from what the latest ones knew."""
        lines = [*self._lines]
        if not lines:
            lists = sorted(statuses_in(self._copies.uses), key=lambda found: found[1].st_mtime)
            lines = [line for path, _ in lists[-_BORROWED_LISTS:] for line in _lines_in(path)]
        return {line.rpartition(" ")[2]: line for line in lines}

    @cached_property
    def _redactor(self) -> Redactor:
        return Redactor(self._store.redaction_key, self._settings, strict=True)

    @cached_property
    def _real_store(self) -> str:
        return os.path.join(os.path.realpath(self._store.root), "")


@contextmanager
def _processor_limit(seconds: float) -> Iterator[None]:
    """Raise LimitError in work that takes longer. Only the main thread can be interrupted."""

    def interrupt(*_: object) -> None:
        raise LimitError(TOO_SLOW)

    with ExitStack() as undo:
        with suppress(ValueError):
            undo.callback(signal.signal, signal.SIGPROF, signal.signal(signal.SIGPROF, interrupt))
            undo.callback(signal.setitimer, signal.ITIMER_PROF, 0)
            # It repeats, since an error raised inside a finaliser or a callback is dropped.
            signal.setitimer(signal.ITIMER_PROF, seconds, 1)
        yield


def _open_in_place(path: str, flags: int) -> int:
    """Open a file without following a link or waiting on a pipe."""
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)


def _lines_in(path: str) -> list[str]:
    with suppress(FileNotFoundError), open(path, errors="replace") as file:
        return file.read().splitlines()
    return []
