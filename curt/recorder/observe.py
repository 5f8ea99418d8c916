"""The one step in which the hook looks at the machine for a call.

It runs nothing that a project supplies. docs/reference/observations.md says what it looks at.
"""

import os
import re
import stat
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import replace

from curt.actions.action import Action
from curt.actions.request import Request
from curt.errors import LimitError
from curt.model.events import Call, Event
from curt.model.observations import (
    IS_NEW,
    LOSSES,
    MATCHES,
    SETTING,
    STATEMENTS,
    TEXT,
    UNCOMMITTED,
    VERSIONS,
    Observation,
    Observer,
)
from curt.model.site import Site
from curt.recorder.facts import follow, worktrees
from curt.recorder.launch import hook_variables
from curt.support import limits
from curt.support.codec import decode_text

if TYPE_CHECKING:
    from curt.model.session import Session
    from curt.policy.policy import Policy
    from curt.store.recording import Recording
    from curt.support.git import Status

Memory = TypeVar("Memory")

# The looker for each kind of question. Its module loads on first use. It is given the observer
# and the subject, and returns JSON, which is stored. If it cannot tell, it raises `UnseenError`.
_LOOKERS = {
    TEXT: "curt.recorder.observe.text_of_script",
    MATCHES: "curt.recorder.observe.paths_matching",
    SETTING: "curt.recorder.configuration.setting",
    IS_NEW: "curt.recorder.observe.is_new",
    STATEMENTS: "curt.recorder.configuration.statements",
    LOSSES: "curt.recorder.disk.losses.losses",
    VERSIONS: "curt.recorder.disk.versions.versions_before",
    UNCOMMITTED: "curt.recorder.disk.versions.uncommitted_work",
}

_MOST_MATCHES = 200
_SNIFFED_BYTES = 1024  # this much of a file shows whether it is binary
# Files whose text is never stored, since a secret in them may have no shape that gives it away.
_HOLDS_SECRETS = (
    r"(?i)/(\.env[^/]*|[^/]*\.(env|pem|key|p12|pfx)|id_(rsa|ed25519|ecdsa)|\.[^/.]*(rc|profile)"
    r"|(([^/]*\.|set)?env(\.\w+)?|creds|[^/]*openrc)\.(\w*sh|ps1|bat|cmd)"
    r"|\.(zshenv|pgpass|my\.cnf|git-credentials|vault-token)"
    r"|\.?(secret|credential|token|password|key)s?(\.(\w*sh|json|ya?ml|toml|ini|txt))?)$"
    r"|/\.(ssh|aws|azure|gnupg|kube)/|^/(proc|sys|run/secrets)/"
)


class UnseenError(Exception):
    """Something could not be looked at. The message says why, as in "it is too large"."""


class MachineObserver(Observer):
    """Looks up what one call needs. `environment` is the hook's, and `log` is the session's."""

    def __init__(
        self, site: Site, environment: Mapping[str, str], log: "Recording | None" = None
    ) -> None:
        super().__init__()
        self.site = site
        self.environment = {
            name: environment[name] for name in hook_variables() if environment.get(name)
        }
        self.statuses: dict[str, Status] = {}  # of checkouts, by their tops
        self.actions: Sequence[Action] = ()  # of the call, once it has been observed
        self._log = log
        self._seconds: float = limits.OBSERVING_SECONDS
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
            raise UnseenError(f"looking took longer than {self._seconds} s")
        return left

    def allow(self, seconds: float) -> None:
        """Start a new time limit, for looking that comes after the call's questions."""
        self._seconds, self._deadline = seconds, time.monotonic() + seconds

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
        self, kind: type[Memory], take_in: Callable[[Memory, Sequence[Event]], None]
    ) -> Memory:
        """What the session did before this call, as `Recording.recall` adds it up."""
        if self._log is None:
            raise UnseenError("the session's log could not be read")
        return self._log.recall(kind, take_in)

    def text_in_session(self, path: str) -> str | None:
        """What the session has shown a file to hold. This reads the whole log."""
        from curt.analysis.session import analyse

        return analyse(self._log.read()).last_text(path) if self._log else None

    def session(self) -> "Session":
        """The whole log so far, which is slow to read."""
        if self._log is None:
            raise UnseenError("the session's log could not be read")
        return self._log.read()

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


def observe(call: Call, observer: MachineObserver, policy: "Policy | None" = None) -> Request:
    """Look up all that a call needs, and note it in the call. Returns the call's request."""
    site = observer.site
    call.worktrees = worktrees(call, site.project)
    request = replace(Request.of(call, site, interpreted={}), observer=observer)
    actions = request.actions  # tomorrow's policy may not rewrite the call
    if policy:
        with suppress(LimitError):  # the gate will deny the call, and name the limit
            if (rewritten := policy.rewritten(request)) is not request:
                actions = [*actions, *rewritten.actions]
    call.observed, observer.actions = observer.observations, actions
    if links := _links_in(actions):
        scopes = map(site.resolve, policy.scopes if policy else ())
        call.links = links | follow([site.project, *scopes])
        return replace(request, links=call.links)
    return request


def paths_matching(observer: MachineObserver, pattern: str) -> list[str]:
    import glob

    if pattern.count("*") > 2:
        raise UnseenError("it could match too much")
    literal_but_for_stars = "*".join(map(glob.escape, pattern.split("*")))
    paths = list(islice(glob.iglob(literal_but_for_stars), _MOST_MATCHES + 1))
    if len(paths) > _MOST_MATCHES:
        raise UnseenError(f"more than {_MOST_MATCHES} files match it")
    return sorted(paths)


def text_of_script(observer: MachineObserver, path: str) -> str | None:
    if any(re.search(_HOLDS_SECRETS, name) for name in (path, os.path.realpath(path))):
        if os.path.isfile(path):
            raise UnseenError("it may hold secrets")
        return None
    # The tools may work on a disk of their own. Other kinds of file are often sought where there
    # is none, which must not cost a reading of the log.
    if path.endswith((".sh", ".bash", ".zsh")) and not os.path.lexists(path):
        return observer.text_in_session(path)
    return observer.read_file(path)


def is_new(observer: MachineObserver, path: str) -> bool:
    started = observer.session_started
    return started is not None and os.stat(path).st_mtime * 1000 >= started


def _links_in(actions: Iterable[Action]) -> dict[str, str]:
    """The real path of each file that lies behind a symbolic link.

    Deleting a link does not touch what it points to, so for a deletion only the folder is followed.
    No limit applies, since protect-curt depends on these.
    """
    links: dict[str, str] = {}
    for action in actions:
        if action.path and action.kind == "file" and not action.remote_op:
            folder, name = os.path.split(action.path)
            if "delete" not in action.names or action.text.endswith("/"):
                links |= follow([action.path])
            elif real := follow([folder]).get(folder):
                links.setdefault(action.path, os.path.join(real, name))
    return links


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
