"""Read a bundle: a zip of logs and their manifest. docs/reference/bundles.md describes it.

Nothing is unpacked to disk. A log in a bundle is a *member*, and goes by a path that leads
through the zip, such as `week.zip/sessions/ID.curt`.
"""

import os
import re
import zipfile
import zlib
from collections.abc import Iterable
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from curt.errors import CurtError
from curt.log.read import ZIP_MAGIC
from curt.support import limits
from curt.support.codec import hash_bytes
from curt.support.files import Stamp, read_settled, stamp

FORMAT = 1
MANIFEST = "manifest.json"
CHECKSUMS = "SHA256SUMS"  # of the manifest and the logs, for `sha256sum -c`
SIGNATURE = "SHA256SUMS.sig"
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError, ValueError)

_LOG_NAME = r"sessions/[A-Za-z0-9][A-Za-z0-9._-]*\.curt"
_MEMBER_PATH = re.compile(rf"(.+)/({_LOG_NAME})", re.S)
_LITTER = re.compile(r"^__MACOSX/|(^|/)(\.DS_Store|Thumbs\.db|\._[^/]*)$")  # from file managers
_SEE_VERIFY = "`curt verify` says what has changed"


class Gaps(Struct):
    """Counts of what a log does not tell, or tells only from a transcript."""

    lost_events: int
    unread_payloads: int  # that were too large or malformed, and left a stub
    calls_from_transcripts: int  # that no hook saw
    calls_without_result: int


class ListedLog(Struct):
    """What the manifest says of one log."""

    file: Annotated[str, Meta(pattern=rf"\A{_LOG_NAME}\Z")]
    sha256: str
    session: str
    agent: str
    project: str
    started: datetime | None
    ended: datetime | None
    events: int
    head: str
    status: str
    gaps: Gaps
    damage: list[str]
    history: list[str]


class Manifest(Struct):
    format: int
    created: datetime
    curt: str
    selection: dict[str, str]  # the options that chose the logs
    left_out: list[str]  # the logs that may have been wanted, and could not be read
    logs: Annotated[list[ListedLog], Meta(min_length=1)]


class _Versioned(Struct):
    format: int


class BrokenBundleError(CurtError):
    """A bundle, or a file in it, is not as it was written."""


def sha256(data: bytes) -> str:
    return hash_bytes(data).hex()


def checksums(manifest: bytes, logs: Iterable[ListedLog]) -> bytes:
    """The text of `SHA256SUMS`."""
    lines = [f"{sha256(manifest)}  {MANIFEST}\n", *(f"{log.sha256}  {log.file}\n" for log in logs)]
    return "".join(lines).encode()


class Bundle:
    """An open bundle. Errors do not name it: the caller does."""

    def __init__(self, path: str) -> None:
        try:
            self._zip = zipfile.ZipFile(path)
        except ZIP_ERRORS as error:
            raise BrokenBundleError(f"the zip is cut short or damaged ({error})") from None
        self._size = os.path.getsize(path)
        self.entries = _by_name(self._zip.infolist())

    def has_the_layout(self) -> bool:
        """Whether the zip is a bundle, even if one of its parts is gone."""
        has_logs = any(re.fullmatch(_LOG_NAME, name) for name in self.entries)
        return has_logs + (MANIFEST in self.entries) + (CHECKSUMS in self.entries) >= 2

    def read(self, name: str) -> bytes:
        if name not in self.entries:
            raise BrokenBundleError(f"{name} is missing")
        entry, *others = self.entries[name]
        if others:
            raise BrokenBundleError(f"{name} is in the zip more than once")
        limit = limits.FILE_BYTES if name.endswith(".curt") else limits.MANIFEST_BYTES
        if entry.file_size > limit:
            raise BrokenBundleError(limits.too_large(name, limit).message)
        # Only with these two does Python stop unpacking at the size that the entry declares.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise BrokenBundleError(f"{name} is compressed by a method other than deflate")
        try:
            with self._zip.open(entry) as file:
                return file.read(entry.file_size)
        except ZIP_ERRORS as error:
            raise BrokenBundleError(f"{name} cannot be unpacked ({error})") from None

    @cached_property
    def manifest(self) -> Manifest:
        """The manifest, if it agrees with the checksums. Its signature is not looked at."""
        self._check_limits()
        text, sums = self.read(MANIFEST), self.read(CHECKSUMS)
        changed = BrokenBundleError(f"{MANIFEST} does not match {CHECKSUMS}: one was changed")
        if not sums.startswith(checksums(text, [])):
            raise changed
        try:
            if (version := msgspec.json.decode(text, type=_Versioned).format) > FORMAT:
                problem = f"it is in bundle format {version}, and this curt reads up to {FORMAT}"
                raise CurtError(problem, "upgrade curt")
            manifest = msgspec.json.decode(text, type=Manifest)
        except (ValueError, RecursionError) as error:
            raise BrokenBundleError(f"{MANIFEST} is not a manifest: {error}") from None
        if sums != checksums(text, manifest.logs):
            raise changed
        if len({log.file for log in manifest.logs}) < len(manifest.logs):
            raise BrokenBundleError(f"{MANIFEST} lists a log more than once")
        return manifest

    @cached_property
    def listed(self) -> dict[str, ListedLog]:
        return {log.file: log for log in self.manifest.logs}

    def added(self) -> list[str]:
        """The files that the manifest does not account for."""
        return sorted(self.entries.keys() - self.listed.keys() - {MANIFEST, CHECKSUMS, SIGNATURE})

    def _check_limits(self) -> None:
        entries = self._zip.infolist()
        if len(entries) > limits.ZIP_ENTRIES:
            raise BrokenBundleError(f"it has more than the limit of {limits.ZIP_ENTRIES:,} entries")
        limit = max(limits.UNPACKED_BYTES, self._size * limits.BUNDLE_GROWTH)
        if sum(entry.file_size for entry in entries) > limit:
            raise BrokenBundleError(limits.too_large("unpacked, it", limit).message)


def _by_name(entries: list[zipfile.ZipInfo]) -> dict[str, list[zipfile.ZipInfo]]:
    """A zip's files, without the folder and the litter that zipping them again may have added."""
    named = [(entry.filename.replace("\\", "/"), entry) for entry in entries]
    files = [(n, entry) for n, entry in named if not n.endswith("/") and not _LITTER.search(n)]
    tops = [name for name, _ in files if os.path.basename(name) in (MANIFEST, CHECKSUMS)]
    folder = min((name.removesuffix(os.path.basename(name)) for name in tops), key=len, default="")
    by_name: dict[str, list[zipfile.ZipInfo]] = {}
    for name, entry in files:
        inside = name.removeprefix(folder) if name.startswith(folder) else f"../{name}"
        by_name.setdefault(inside, []).append(entry)
    return by_name


def open_bundle(path: str) -> Bundle:
    return _opened(os.path.abspath(path), stamp(path), os.getpid())


@lru_cache(maxsize=32)
def _opened(path: str, stamp: Stamp, process: int) -> Bundle:
    """The last two are only keys: a bundle may be replaced, and a fork needs its own offset."""
    return Bundle(path)


def is_bundle(path: str) -> bool:
    """Whether a file is a bundle, or what is left of one."""
    if not os.path.isfile(path):
        return False  # a pipe can be read only once
    try:
        with open(path, "rb") as file:
            start = file.read(4096)
    except OSError:
        return False
    if not start.startswith(ZIP_MAGIC):
        return False
    try:
        return open_bundle(path).has_the_layout()
    except BrokenBundleError:
        return bool(re.search(f"{_LOG_NAME}|{CHECKSUMS}".encode(), start))


def unzipped_among(logs: Iterable[str]) -> list[str]:
    """The folders that hold some of these logs, and look like a bundle that was unzipped."""
    folders = sorted({os.path.dirname(os.path.dirname(os.path.abspath(log))) for log in logs})
    return [
        folder
        for folder in folders
        if all(os.path.isfile(os.path.join(folder, name)) for name in (MANIFEST, CHECKSUMS))
    ]


def as_member(path: str) -> tuple[str, str] | None:
    """The bundle that a path leads through, if any, and the log's name in it."""
    parts = _MEMBER_PATH.fullmatch(path)
    return (parts[1], parts[2]) if parts and os.path.isfile(parts[1]) else None


def read_bytes(path: str) -> bytes:
    """The bytes of a file or a member. A member that differs from the manifest is refused."""
    if not (member := as_member(path)):
        return read_settled(path)
    archive, name = member
    try:
        bundle = open_bundle(archive)
        if name not in bundle.listed:
            raise BrokenBundleError(f"{name} is not in the manifest")
        data = bundle.read(name)
        if sha256(data) != bundle.listed[name].sha256:
            raise BrokenBundleError(f"{name} has changed since it was bundled")
    except CurtError as error:
        raise CurtError(f"{archive}: {error.message}", error.hint or _SEE_VERIFY) from None
    return data


def stamp_of_source(path: str) -> Stamp:
    """The stamp of a file. A member has that of its bundle."""
    member = as_member(path)
    return stamp(member[0] if member else path)
