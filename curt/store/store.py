"""The store: the folder of the logs, their caches, copies of files and the redaction settings."""

import errno
import fcntl
import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial

import msgspec

from curt.errors import CurtError, wrong_type
from curt.log.write import exclusively
from curt.redaction.redactor import Redaction, Redactor, check_pattern
from curt.store.removals import leftovers_of, note_removal
from curt.support.codec import hash_bytes, pretty_json, read_text
from curt.support.files import (
    PRIVATE_FILE,
    Stamp,
    StrPath,
    lock,
    make_private_folder,
    stamp_of,
    write_atomically,
)
from curt.support.places import store_root

SUFFIX = ".curt"
_KEY_BYTES = 32
_TEMPORARY_KEY = os.urandom(_KEY_BYTES)  # one for the process, so that equal secrets compare equal
_CACHE_TIMEOUT_SECONDS = 120


class Store:
    """A folder of `sessions/`, a disposable `cache/` and the key behind placeholders."""

    def __init__(self, root: StrPath | None = None) -> None:
        if not isinstance(root, str | os.PathLike | None):
            raise wrong_type("`store`", "a path", root)
        self.root = store_root(root)
        self.sessions = os.path.join(self.root, "sessions")
        self.cache = os.path.join(self.root, "cache")
        self.subagents = os.path.join(self.root, "subagents")
        self._key_path = os.path.join(self.root, "redaction.key")
        self._settings_path = os.path.join(self.root, "redaction.json")

    def create(self) -> None:
        make_private_folder(self.sessions)

    def log_path(self, session: str) -> str:
        return os.path.join(self.sessions, file_stem(session) + SUFFIX)

    def holds(self, path: str) -> bool:
        folder = os.path.realpath(os.path.dirname(path))
        return path.endswith(SUFFIX) and folder == os.path.realpath(self.sessions)

    def cache_path(self, session: str, kind: str) -> str:
        return os.path.join(self.cache, "live", file_stem(session), kind)

    def snapshot_path(self, session: str, call: str) -> str:
        """Where the hook keeps its look at the disk until a call has ended."""
        return self.cache_path(session, f"before-{file_stem(call)}")

    def spill_folder(self) -> str:
        """A new path for DuckDB's temporary files. Empty if the store is missing or read-only."""
        if os.path.isdir(self.sessions):
            with suppress(OSError):
                make_private_folder(self.cache)
        is_usable = os.access(self.cache, os.W_OK)
        return os.path.join(self.cache, f"spill-{os.urandom(8).hex()}") if is_usable else ""

    def drop_cache(self, session: str) -> None:
        """Delete what the hook keeps for a session that is under way."""
        import shutil  # a hook needs it only when a session ends

        shutil.rmtree(self.cache_path(session, ""), ignore_errors=True)

    def drop_caches(self) -> None:
        """Delete all that was derived from the logs, once any rebuild of the tables has ended."""
        import shutil

        if os.path.isdir(self.root):
            with self.cache_lock():
                while os.path.isdir(self.cache):  # a hook may be writing there just now
                    try:
                        shutil.rmtree(self.cache)
                    except OSError as error:
                        if error.errno not in (errno.ENOENT, errno.ENOTEMPTY):
                            raise

    def cache_lock(self, timeout: float = _CACHE_TIMEOUT_SECONDS) -> AbstractContextManager[None]:
        """Held while a cache is rebuilt or deleted. Neither hooks nor readers wait for it."""
        return self._lock("cache", timeout)

    def removal_lock(self) -> AbstractContextManager[None]:
        """Held while logs are deleted, and by background work that must not bring one back."""
        return self._lock("sessions", _CACHE_TIMEOUT_SECONDS)

    @contextmanager
    def _lock(self, folder: str, timeout: float) -> Iterator[None]:
        guarded = os.path.join(self.root, folder)
        fd = os.open(f"{guarded}.lock", os.O_RDWR | os.O_CREAT, PRIVATE_FILE)
        try:
            if not lock(fd, fcntl.LOCK_EX, timeout):
                raise TimeoutError(errno.ETIMEDOUT, "Locked by another process", guarded)
            yield
        finally:
            os.close(fd)

    def logs(self) -> list[str]:
        return sorted(entry.path for entry in self._logs())

    def stamps(self) -> dict[str, Stamp]:
        """The stamp of each log, in the order of `logs`."""
        stamps = {entry.path: stamp_of(entry.stat()) for entry in self._logs()}
        return {path: stamps[path] for path in sorted(stamps)}

    def latest_logs(self, number: int) -> list[str]:
        """The logs that were written last, the latest first."""
        by_time = sorted(self._logs(), key=lambda entry: entry.stat().st_mtime_ns, reverse=True)
        return [entry.path for entry in by_time[:number]]

    def is_empty(self) -> bool:
        return not any(self._logs())

    def _logs(self) -> Iterator[os.DirEntry[str]]:
        """Every log. An empty file is a log whose first append is under way."""
        with suppress(FileNotFoundError), os.scandir(self.sessions) as entries:
            for entry in entries:
                try:
                    if entry.name.endswith(SUFFIX) and entry.is_file() and entry.stat().st_size:
                        yield entry
                except FileNotFoundError:
                    continue  # deleted since it was listed

    def remove(self, logs: Iterable[str]) -> None:
        """Delete logs, with all that was derived from them and the copies that only they use."""
        from curt.store.copies import Copies

        found = leftovers_of(logs)
        stems = {stem_of(leftovers.log) for leftovers in found}
        self._forget_acknowledgements(stems)
        try:
            self._forget_subagents(stems)
            Copies(self).remove_sessions(stems)
            for leftovers in found:
                with self.removal_lock(), exclusively(leftovers.log):
                    note_removal(self.root, leftovers.log, time.time_ns() // 1_000_000)
                    for path in (*leftovers.now(), leftovers.log):
                        os.unlink(path)
        finally:
            self.drop_caches()

    def _forget_subagents(self, stems: set[str]) -> None:
        from curt.store.copies import files_in

        for link in files_in(self.subagents):
            with suppress(OSError), open(link, encoding="utf-8", errors="replace") as file:
                if file_stem(file.read()) in stems:
                    os.unlink(link)

    def _forget_acknowledgements(self, stems: set[str]) -> None:
        from curt.store.acknowledgements import Acknowledgements

        with Acknowledgements(self.root).editing() as entries:
            for key in [key for key in entries if file_stem(key.session) in stems]:
                del entries[key]

    def redaction_key(self) -> bytes:
        """The key behind placeholders. Hooks that race to create it all get the winner's."""
        if not os.path.exists(self._key_path):
            self.create()
            with suppress(FileExistsError):
                write_atomically(self._key_path, os.urandom(_KEY_BYTES), overwrite=False)
        with open(self._key_path, "rb") as file:
            key = file.read()
        if len(key) < _KEY_BYTES:
            raise CurtError(f"{self._key_path} is damaged", "delete it, and curt makes a new one")
        return key

    def redactor(self) -> Redactor:
        return Redactor(self.redaction_key, self.redaction())

    def read_only_redactor(self, even_if_off: bool = False) -> Redactor:
        """A redactor that creates no store: if there is no key yet, it uses a temporary one."""
        key = self.redaction_key() if os.path.exists(self._key_path) else _TEMPORARY_KEY
        settings = self.redaction()
        if even_if_off:
            settings = msgspec.structs.replace(settings, enabled=True)
        return Redactor(partial(bytes, key), settings)

    def redaction(self) -> Redaction:
        """The redaction settings. Damaged ones are an error, since a guess could leak a secret."""
        try:
            settings = msgspec.json.decode(read_text(self._settings_path), type=Redaction)
            for pattern in settings.patterns:
                check_pattern(pattern)
        except (FileNotFoundError, NotADirectoryError):
            return Redaction()
        except (ValueError, CurtError) as error:
            hint = "correct it, or delete it to get the defaults"
            raise CurtError(f"{self._settings_path} is damaged: {error}", hint) from None
        return settings

    def set_redaction(self, settings: Redaction) -> None:
        self.create()
        write_atomically(self._settings_path, pretty_json(settings).encode() + b"\n")


def stem_of(log: str) -> str:
    """The `file_stem` of the session in a log of the store."""
    return os.path.basename(log).removesuffix(SUFFIX)


def file_stem(session: str) -> str:
    """A file name for a session id, which is untrusted text. Ordinary ids stay as they are."""
    if re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}", session):
        return session
    readable = re.sub(r"[^A-Za-z0-9]+", "-", session).strip("-")[:40]
    return f"{readable or 'session'}.{hash_bytes(session.encode(errors='replace'))[:8].hex()}"
