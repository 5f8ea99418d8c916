"""The store's tables as Parquet files, and a manifest of the logs that they were made from.

The files are never changed, only replaced, and a reader keeps them open, so it needs no lock.
Logs that have changed since are read directly, until there are enough to be worth a rebuild.
"""

import os
import zlib
from collections import Counter
from collections.abc import Collection
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import IO

import duckdb
from msgspec import Struct, field

from curt.analysis.saved import SavedActions
from curt.auditor import sql
from curt.auditor.tables import CACHED, TABLES, Encoded, Staging, encode, path_of
from curt.log.frames import Head
from curt.model import prices
from curt.sources.locate import Found
from curt.sources.log_cache import LogCache, Stamps, total_bytes
from curt.sources.selection import Filter, Report, counted_twice, read_log
from curt.store import checkpoint
from curt.store.store import Store
from curt.support.codec import fingerprint
from curt.support.files import PRIVATE_FILE, make_private_folder
from curt.support.workers import Workers

_SCHEMA = fingerprint([prices.table_version(), *(TABLES[name].columns for name in CACHED)])
_FEW_BYTES = 256 * 1024  # of changed logs; or a hundredth of the store, if that is more
_LOW_MEMORY = {"threads": "1", "memory_limit": "1GB"}


class CachedLog(Struct, array_like=True):
    """What the manifest keeps of a log: where its rows are, and what a filter asks about."""

    number: int  # the `_log` column of its rows
    problems: list[str] = []
    session: str = ""
    agent: str = ""
    project: str = ""
    started: int = 0
    ended: int = 0


class Manifest(Struct):
    schema: str = _SCHEMA
    logs: LogCache[CachedLog] = field(default_factory=LogCache)
    checksums: dict[str, int] = {}  # of each table's file


class Snapshot(Struct):
    """A manifest, with the files that were asked for open and checked."""

    manifest: Manifest
    files: dict[str, IO[bytes]] = {}
    numbers: set[int] = set()  # of the logs that have rows in those files

    def needs_rebuild(self, stamps: Stamps) -> bool:
        """Whether enough logs have changed, or any was deleted: its rows must not stay on disk."""
        logs = self.manifest.logs
        is_built = bool(self.manifest.checksums)
        allowance = max(_FEW_BYTES, total_bytes(stamps) // 100) if is_built else 0
        return logs.has_deleted(stamps) or total_bytes(logs.stale(stamps)) > allowance

    def select(self, name: str, staging: Staging, entries: Collection[CachedLog]) -> str:
        """A query for the cached rows of these entries, and for all that is staged."""
        if not self.files:
            return staging.select(name)
        cached = f"FROM read_parquet('{path_of(self.files[name])}')"
        if unwanted := self.numbers - {entry.number for entry in entries}:
            cached += f" WHERE _log NOT IN ({', '.join(map(str, unwanted))})"
        return f"{cached} UNION ALL {staging.select(name)}"


class TableCache:
    """The SQL tables of a whole store: cached rows, and those of the logs that have changed."""

    def __init__(self, store: Store, workers: Workers, saved: SavedActions | None = None) -> None:
        self._store = store
        self._workers = workers
        self._saved = saved
        self._folder = os.path.join(store.cache, "tables")

    def selects(
        self, tables: Collection[str], keep: Filter, report: Report, stack: ExitStack
    ) -> dict[str, str]:
        """A query for each table as it is now. They work until `stack` is closed."""
        stamps = self._store.stamps()
        snapshot = self._open(tables, stack)
        if snapshot.needs_rebuild(stamps):
            with suppress(OSError, duckdb.IOException):  # a store that is read-only, or full
                self._rebuild()
            stamps = self._store.stamps()
            snapshot = self._open(tables, stack)
        staging = Staging(tables, stack)
        kept = self._update(snapshot, stamps, staging, keep)
        for entry in kept:
            for problem in entry.problems:
                report(problem)
        for session, logs in Counter(entry.session for entry in kept).items():
            if session and logs > 1:
                report(counted_twice(session))
        return {name: snapshot.select(name, staging, kept) for name in tables}

    def _path(self, name: str) -> str:
        return os.path.join(self._folder, name)

    def _open(self, tables: Collection[str], stack: ExitStack) -> Snapshot:
        """The cache as it is now, or an empty one if it is missing, damaged or being replaced."""
        loaded = checkpoint.load(self._path("manifest"), Manifest)
        if loaded and (manifest := loaded[1]).schema == _SCHEMA:
            with suppress(OSError):
                files: dict[str, IO[bytes]] = {
                    name: stack.enter_context(open(self._path(f"{name}.parquet"), "rb"))  # noqa: SIM115
                    for name in tables
                }
                if all(_checksum(file) == manifest.checksums[name] for name, file in files.items()):
                    numbers = {entry.number for _, entry in manifest.logs.entries.values()}
                    return Snapshot(manifest, files, numbers)
        return Snapshot(Manifest())

    def _update(
        self, snapshot: Snapshot, stamps: Stamps, staging: Staging, keep: Filter
    ) -> list[CachedLog]:
        """An entry for each log that passes the filter. Stale ones have their rows staged."""
        logs = snapshot.manifest.logs
        stale = logs.stale(stamps)
        workers = self._workers if total_bytes(stale) > _FEW_BYTES else Workers()
        numbered = [*enumerate(stale, max(snapshot.numbers, default=0) + 1)]
        results = workers.each("Indexing", partial(_read, staging.tables, self._saved), numbered)
        for log, (entry, rows) in zip(stale, results, strict=True):
            logs.put(log, stale[log], entry)
            if keep.passes(entry):
                staging.add(rows)
        return [entry for entry in logs.values(stamps) if keep.passes(entry)]

    def _rebuild(self) -> None:
        with self._store.cache_lock(), ExitStack() as stack:
            stamps = self._store.stamps()
            snapshot = self._open(CACHED, stack)
            if not snapshot.needs_rebuild(stamps):
                return  # another process did it while we waited
            make_private_folder(self._folder)
            staging = Staging(CACHED, stack, self._folder)
            entries = self._update(snapshot, stamps, staging, Filter())
            manifest = Manifest(logs=snapshot.manifest.logs)
            manifest.logs.prune(stamps)
            connection = stack.enter_context(sql.start(self._store, **_LOW_MEMORY))
            for name in CACHED:
                rows = snapshot.select(name, staging, entries)
                manifest.checksums[name] = self._write(connection, name, rows)
            # A longer manifest's end would stay behind, with what it held of deleted logs.
            Path(self._path("manifest")).unlink(missing_ok=True)
            checkpoint.save(self._path("manifest"), Head(), manifest)

    def _write(self, connection: sql.Connection, name: str, rows: str) -> int:
        """Replace a table's file with the result of the query `rows`. Returns its checksum."""
        draft = self._path("draft")
        options = "FORMAT parquet, COMPRESSION zstd, ROW_GROUP_SIZE 20480, USE_TMP_FILE false"
        try:
            sql.run(connection, f"COPY ({rows}) TO {sql.literal(draft)} ({options})")
            os.chmod(draft, PRIVATE_FILE)
            with open(draft, "rb") as file:
                os.replace(draft, self._path(f"{name}.parquet"))
                return _checksum(file)
        finally:
            Path(draft).unlink(missing_ok=True)


def _read(
    tables: list[str], saved: SavedActions | None, numbered: tuple[int, str]
) -> tuple[CachedLog, Encoded]:
    """A log's entry for the manifest, and its rows. This runs in a worker."""
    number, path = numbered
    entry = CachedLog(number)
    session = read_log(Found(path, "listed"), entry.problems.append)
    if session is None:
        return entry, {}
    entry.problems += [f"{path}: {problem}" for problem in session.problems]
    entry.session = session.id
    entry.agent = session.agent
    entry.project = session.project
    entry.started = session.started
    entry.ended = session.ended
    rows_of = partial(encode, tables=tables, log=number)
    return entry, saved.around(rows_of)(session) if saved else rows_of(session)


def _checksum(file: IO[bytes]) -> int:
    checksum = 0
    while chunk := file.read(1 << 20):
        checksum = zlib.crc32(chunk, checksum)
    return checksum
