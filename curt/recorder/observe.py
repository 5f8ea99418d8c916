"""The hook's observer, which looks at the machine. It runs nothing that a project supplies."""

import os
import stat
import time
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, TypeVar

from curt.model.events import Event
from curt.model.observations import TEXT, Observation, Observer
from curt.model.site import Site
from curt.support import limits
from curt.support.codec import decode_text

if TYPE_CHECKING:
    from curt.store.recording import Recording

Memory = TypeVar("Memory")

# The looker for each kind of question. Its module loads on first use. It is given the observer
# and the subject, and returns JSON, which is stored. If it cannot tell, it raises `UnseenError`.
_LOOKERS = {
    TEXT: "curt.recorder.observe.text_of_script",
}

_SNIFFED_BYTES = 1024  # this much of a file shows whether it is binary


class UnseenError(Exception):
    """Something could not be looked at. The message says why, as in "it is too large"."""


class MachineObserver(Observer):
    """Looks up what one call needs. `environment` is the hook's, and `log` is the session's."""

    def __init__(
        self, site: Site, environment: Mapping[str, str], log: "Recording | None" = None
    ) -> None:
        super().__init__()
        self.site = site
        self.environment = environment
        self._log = log
        self._seconds_spent = 0.0  # in the lookers, so that a slow parse does not count
        self._deadline = time.monotonic() + limits.OBSERVING_SECONDS
        self._bytes_read = 0

    @property
    def session_started(self) -> int | None:
        """When the session's first event was recorded, in milliseconds."""
        return self._log.header.ts if self._log else None

    def seconds_left(self) -> float:
        """The time that a looker may still take. Raises `UnseenError` if there is none."""
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise UnseenError(f"looking took longer than {limits.OBSERVING_SECONDS} s")
        return left

    def read_file(self, path: str) -> str | None:
        """A text file's content, which is not stored. None if there is no such text file."""
        self.seconds_left()
        try:
            data = _bytes_of(path, limits.OBSERVED_FILE_BYTES + 1)
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return None
        text = decode_text(data, errors="replace")
        if "\0" in text[:_SNIFFED_BYTES]:
            return None
        if len(data) > limits.OBSERVED_FILE_BYTES:
            raise UnseenError(f"it is larger than {limits.OBSERVED_FILE_BYTES // 1024} KiB")
        self._bytes_read += len(data)
        if self._bytes_read > limits.OBSERVED_BYTES:
            raise UnseenError(f"the call needs more than {limits.OBSERVED_BYTES // limits.MIB} MiB")
        return text

    def recall(
        self, kind: type[Memory], follow: Callable[[Memory, Sequence[Event]], None]
    ) -> Memory:
        """What the session did before this call, as `Recording.recall` adds it up."""
        if self._log is None:
            raise UnseenError("the session's log could not be read")
        return self._log.recall(kind, follow)

    def _find_out(self, kind: str, subject: str) -> Observation:
        module, _, function = _LOOKERS[kind].rpartition(".")
        looker = getattr(import_module(module), function)
        self._deadline = time.monotonic() + limits.OBSERVING_SECONDS - self._seconds_spent
        try:
            if len(self._known) >= limits.OBSERVATIONS:
                raise UnseenError(f"the call raises more than {limits.OBSERVATIONS:,} questions")
            return Observation(kind, subject, looker(self, subject))
        except OSError as error:
            return Observation(kind, subject, unseen=(error.strerror or str(error)).lower())
        except (UnseenError, ValueError) as error:
            return Observation(kind, subject, unseen=str(error))
        finally:
            self._seconds_spent = limits.OBSERVING_SECONDS - (self._deadline - time.monotonic())


def text_of_script(observer: MachineObserver, path: str) -> str | None:
    return observer.read_file(path)


def _bytes_of(path: str, most: int) -> bytes:
    """The start of a regular file. Nothing else is opened, since that can block or have effects."""
    _require_regular(os.stat(path))
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY), "rb") as file:
        _require_regular(os.fstat(file.fileno()))  # it may have been replaced meanwhile
        return file.read(most)


def _require_regular(status: os.stat_result) -> None:
    if stat.S_ISDIR(status.st_mode):
        raise IsADirectoryError
    if not stat.S_ISREG(status.st_mode):
        raise UnseenError("it is not a regular file")
