"""One log file under its exclusive lock: append, mend a torn tail, repack."""

import fcntl
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from curt.errors import CurtError
from curt.log import frames, packing
from curt.log.frames import SEAL_BYTES, Head
from curt.model.events import SET_ASIDE, Damage, Note
from curt.support.codec import hash_bytes
from curt.support.files import PRIVATE_FILE, lock, write_all, write_atomically

LOCK_TIMEOUT_SECONDS = 10


class LogFile:
    """An open, locked log. Opening it moves a torn tail to a file of its own."""

    def __init__(self, path: str, fd: int) -> None:
        self.path = path
        self._mended: tuple[Damage, str] | None = None
        self._fd = fd
        self.head = self._find_head()

    def notes(self, ts: int) -> list[Note]:
        """The note to append if opening the log set a torn tail aside."""
        if self._mended is None:
            return []
        damage, aside = self._mended
        data = {"damage": str(damage), "file": os.path.basename(aside)}
        return [Note(ts, SET_ASIDE, data=data, origin="curt")]

    def read(self) -> bytes:
        with open(self._fd, "rb", closefd=False) as file:
            file.seek(0)
            return file.read()

    def lines_since(self, head: Head) -> list[bytes] | None:
        """The lines after `head`. None if no seal has that head, or there is damage after it."""
        size = start = self._size()
        while start >= SEAL_BYTES:
            sealed = frames.parse_seal(os.pread(self._fd, SEAL_BYTES, start - SEAL_BYTES))
            if sealed is None or sealed.head.count < head.count:
                return None
            if sealed.head == head:
                found = frames.scan(os.pread(self._fd, size - start, start), head)
                return None if found.damage else found.lines
            start -= SEAL_BYTES + sealed.length
        return None

    def append(self, lines: Sequence[bytes]) -> None:
        data, head = frames.sealed_frame(lines, self.head)
        size = self._size()
        try:
            write_all(self._fd, data)
        except OSError:
            os.ftruncate(self._fd, size)  # a full disk must not leave half a frame
            raise
        self.head = head

    def repack(self, more: Sequence[bytes] = ()) -> None:
        """Rewrite the log in large frames, adding `more`. Do it last: the lock is not renewed."""
        found = frames.scan(self.read())
        if not found.damage:
            self.replace([*found.lines, *more])
        elif more:  # a damaged log is only appended to, because repacking would make it verify
            self.append(more)

    def replace(self, lines: Sequence[bytes]) -> None:
        """Replace the whole log. The draft has a fixed name, so crashes leave at most one."""
        write_atomically(self.path, frames.pack(lines), draft_mark="draft")

    def _size(self) -> int:
        return os.fstat(self._fd).st_size

    def _find_head(self) -> Head:
        size = self._size()
        if size == 0:
            return Head()
        sealed = frames.parse_seal(os.pread(self._fd, SEAL_BYTES, max(size - SEAL_BYTES, 0)))
        return sealed.head if sealed else self._mend()

    def _mend(self) -> Head:
        data = self.read()
        found = frames.scan(data)
        damage = found.damage[-1]
        if damage.kind == "corrupt":
            if found.lines or frames.has_seal(data):
                return found.head  # it stays where it is, and readers step around it
            if packing.is_packed(data):
                return Head(count=1)  # cut inside its header: it must not pass for a new log
            raise CurtError(f"{self.path} is not a curt log", "move it out of the store")
        torn = data[damage.start :]
        aside = f"{self.path}.torn-{damage.start}-{hash_bytes(torn)[:4].hex()}"
        write_atomically(aside, torn)
        os.ftruncate(self._fd, damage.start)
        if found.unsealed:
            write_all(self._fd, frames.seal(found.unsealed, found.head))
        self._mended = damage, aside
        return found.head


@contextmanager
def locked(path: str) -> Iterator[LogFile]:
    """Open or create the log at `path`, shutting out every other writer."""
    with exclusively(path) as fd:
        yield LogFile(path, fd)


@contextmanager
def exclusively(path: str) -> Iterator[int]:
    """The locked file's descriptor, with nothing read or mended."""
    while True:
        fd = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, PRIVATE_FILE)
        try:
            if not lock(fd, fcntl.LOCK_EX, LOCK_TIMEOUT_SECONDS):
                raise CurtError(
                    f"{path} has been locked by another process for {LOCK_TIMEOUT_SECONDS} s"
                )
            # A repack may have replaced the file while we waited for the old one's lock.
            if _still_at(path, fd):
                yield fd
                return
        finally:
            os.close(fd)


def _still_at(path: str, fd: int) -> bool:
    try:
        return os.path.samestat(os.stat(path), os.fstat(fd))
    except FileNotFoundError:
        return False
