"""`curt import`: bring the agents' own history into the store. It can be run again at any time."""

import os
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from tempfile import TemporaryFile

from msgspec import Struct
from msgspec.structs import replace

from curt.agents.registry import all_transcripts
from curt.errors import CurtError
from curt.log.frames import Head
from curt.sources.adoption import StoreLineage, owners_in
from curt.sources.bundle import stamp_of_source
from curt.sources.gather import FileResult, Gathering, Part
from curt.sources.locate import Found, distinct, locate
from curt.sources.storing import Stored, store_gathered
from curt.store import checkpoint
from curt.store.removals import end_of_removals, forget_removal, removal_times
from curt.store.store import Store
from curt.support.codec import fingerprint, hash_bytes
from curt.support.files import Stamp, StrPath, read_settled
from curt.support.workers import Workers

Version = tuple[Stamp, str]  # a file's stamp, and a hash of what its agent keeps about it elsewhere
_File = tuple[FileResult, Version]  # with its version from before it was read


class ImportReport(Struct):
    """What an import did."""

    files: int = 0
    unchanged_files: int = 0
    failed: int = 0  # files or sessions that gave nothing
    new_sessions: int = 0
    updated_sessions: int = 0
    calls: int = 0  # that were added
    problems: list[str] = []
    unknown_types: dict[str, int] = {}
    removed_sessions: int = 0  # left out, because `curt rm` deleted them


class Imported(Struct, array_like=True):
    """A file that was imported without a problem, and the logs that took it."""

    version: Version
    logs: dict[str, int | None]  # with checksums, since a changed log may have lost its events


def version_of(path: str) -> Version:
    elsewhere = [transcripts.kept_elsewhere(path) for transcripts in all_transcripts()]
    return stamp_of_source(path), fingerprint(elsewhere)


class ImportIndex:
    """The files that were imported before, so that unchanged ones are not read again."""

    def __init__(self, store: Store) -> None:
        self._path = os.path.join(store.cache, "imported")
        loaded = checkpoint.load(self._path, dict[bytes, Imported])
        self._files = loaded[1] if loaded else {}

    def is_current(self, path: str) -> bool:
        """Whether neither the file nor the logs that took it have changed since."""
        known = self._files.get(_key(path))
        if known is None:
            return False
        return known.version == version_of(path) and known.logs == _checksums(known.logs)

    def logs_of(self, path: str) -> set[str]:
        known = self._files.get(_key(path))
        return set(known.logs) if known else set()

    def remember(self, path: str, read_at: Version, logs: Iterable[str]) -> None:
        self._files[_key(path)] = Imported(read_at, _checksums(logs))

    def save(self) -> None:
        checkpoint.save(self._path, Head(), self._files)


def _key(path: str) -> bytes:
    """A file's key in the index: a hash, because its path names a project, which may be secret."""
    return hash_bytes(os.fsencode(os.path.realpath(path)))


def _checksums(logs: Iterable[str]) -> dict[str, int | None]:
    return {log: _checksum(log) for log in logs}


def _checksum(log: str) -> int | None:
    """A checksum of a log's bytes. A stamp would miss damage from a failing disk."""
    try:
        return zlib.crc32(read_settled(log))
    except (CurtError, OSError):
        return None


def import_sessions(
    paths: Sequence[StrPath], store: Store, environment: Mapping[str, str], workers: Workers
) -> ImportReport:
    """Import these files and folders or, with no paths, every agent's history."""
    for path in paths:
        if not os.path.exists(path):
            raise CurtError(f"{os.fspath(path)}: no such file or folder")
    problems: list[str] = []
    found = locate(paths, store, problems.append) if paths else agents_history(environment)
    report = import_files(found, store, workers)
    report.problems[:0] = problems
    return report


def import_files(
    found: list[Found],
    store: Store,
    workers: Workers,
    is_wanted: Callable[[Part], bool] | None = None,
) -> ImportReport:
    """Import these files. Only a `named` one brings back a session that `curt rm` deleted."""
    index = ImportIndex(store)
    removals_read = end_of_removals(store.root)
    removed = removal_times(store.root)
    changed = [file for file in found if _must_read(file, index, removed)]
    skipped = len(found) - len(changed)
    report = ImportReport(files=skipped, unchanged_files=skipped)
    if not found:  # the store may still hold a fork whose parent is gone
        StoreLineage(store, workers).adopt_orphaned_history()
    if not changed:
        return report
    with TemporaryFile() as spool:
        gathering = Gathering(spool)
        files = _read(changed, gathering, store, workers)
        if is_wanted:
            gathering.keep_only(is_wanted)
            files = [(file, version) for file, version in files if _matters(file, gathering)]
        _tally_files(report, files)
        # A log is corrected by the whole session, so its unchanged files are needed too.
        logs = {store.log_path(session) for session in gathering.sessions()}
        unchanged = sorted(set(found) - set(changed))
        rest = [file for file in unchanged if index.logs_of(file.path) & logs]
        files += _read(rest, gathering, store, workers)
        if is_wanted:
            gathering.keep_only(is_wanted)
        # The sessions whose files must be read again next time.
        unsettled = {
            p.session for file, _ in files for p in file.parts if p.session not in gathering
        }
        since = _respect_removals(gathering, files, removed, store, report)
        lineage = StoreLineage(store, workers)
        known = lineage.logs()
        has_forks = any(log.copied for log in known)
        whole = gathering.gathered(owners_in(known))
        to_store = (replace(parts, since=since.get(parts.session)) for parts in whole)
        store_one = partial(store_gathered, store, removals_read)
        for stored in workers.map("Storing", store_one, to_store, len(gathering)):
            _tally(report, stored)
            has_forks |= stored.has_copies
            if stored.failure or stored.damage or stored.was_removed:
                unsettled.add(stored.session)
    if has_forks:
        lineage.adopt_orphaned_history()
    for file, read_at in files:
        sessions = {part.session for part in file.parts}
        if not (file.problems or file.found.only) and not unsettled & sessions:
            index.remember(file.found.path, read_at, map(store.log_path, sessions))
    if any(file.parts for file, _ in files):
        index.save()
    return report


def agents_history(environment: Mapping[str, str]) -> list[Found]:
    history = (path for kind in all_transcripts() for path in sorted(kind.history(environment)))
    return distinct(Found(str(path), "listed") for path in history)


def _matters(file: FileResult, gathering: Gathering) -> bool:
    """Whether a file holds a gathered session, or might have if it could be read."""
    return file.error is not None or any(part.session in gathering for part in file.parts)


def _must_read(file: Found, index: ImportIndex, removed: dict[str, int]) -> bool:
    was_removed = any(os.path.basename(log) in removed for log in index.logs_of(file.path))
    return (was_removed and file.kind == "named") or not index.is_current(file.path)


def _read(found: list[Found], gathering: Gathering, store: Store, workers: Workers) -> list[_File]:
    if not found:
        return []
    versions = {file.path: version_of(file.path) for file in found}
    files = gathering.read(found, store.redactor(), workers)
    return [(file, versions[file.found.path]) for file in files]


def _respect_removals(
    gathering: Gathering,
    files: list[_File],
    removed: dict[str, int],
    store: Store,
    report: ImportReport,
) -> dict[str, int]:
    """Drop the sessions that `curt rm` deleted, unless their file was named.

    A hook may have begun a new log for one since. For each of those, the time of the removal is
    returned, because only later events may be imported.
    """
    named = {part.session for file, _ in files if file.found.kind == "named" for part in file.parts}
    since = {}
    for session in gathering.sessions():
        log = store.log_path(session)
        if os.path.basename(log) not in removed:
            continue
        if session in named:
            forget_removal(store.root, log)
        elif os.path.exists(log):
            since[session] = removed[os.path.basename(log)]
        else:
            gathering.drop(session)
            report.removed_sessions += 1
    return since


def _tally_files(report: ImportReport, files: list[_File]) -> None:
    unknown: Counter[str] = Counter()
    for file, _ in files:
        report.files += 1
        report.problems += file.problems
        if file.problems and not file.parts:
            report.failed += 1
        unknown.update(file.unknown_types)
    report.unknown_types = dict(unknown.most_common())


def _tally(report: ImportReport, stored: Stored) -> None:
    report.calls += stored.calls
    report.problems += stored.damage
    if stored.was_removed:
        report.removed_sessions += 1
    elif stored.is_new:
        report.new_sessions += 1
    elif stored.events:
        report.updated_sessions += 1
    if stored.failure:
        report.failed += 1
        report.problems.append(stored.failure)
