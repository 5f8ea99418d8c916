"""`curt ls`: a summary of each session, from a cache where its log has not changed."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from curt.log.frames import Head
from curt.model.summary import SessionInfo, summarise
from curt.sources.locate import Found
from curt.sources.selection import Report, Selection, counted_twice, read_log
from curt.store import checkpoint
from curt.store.store import Store
from curt.support.files import Stamp, stamp
from curt.support.workers import Workers

_FEW_BYTES = 256 * 1024  # of changed logs: reading them costs less than workers, or a new cache


class _ListedLog(Struct, array_like=True, gc=False):
    """A log as it was last read."""

    stamp: Stamp
    problems: list[str]
    info: SessionInfo
    started: int
    ended: int

    @property
    def agent(self) -> str:
        return self.info.agent

    @property
    def project(self) -> str:
        return self.info.project


def summaries(selection: Selection, report: Report, workers: Workers) -> Iterator[SessionInfo]:
    if selection.names:
        yield from selection.map("Reading", summarise, report, workers)
        return
    seen = set()
    for entry in _entries(selection.store, report, workers):
        if selection.keep.passes(entry):
            for problem in entry.problems:
                report(problem)
            if entry.info.id in seen:
                report(counted_twice(entry.info.id))
            yield entry.info
        seen.add(entry.info.id)


def _entries(store: Store, report: Report, workers: Workers) -> list[_ListedLog]:
    """An entry for each log that can be read."""
    cache = os.path.join(store.cache, "listing")
    loaded = checkpoint.load(cache, list[_ListedLog])
    cached = loaded[1] if loaded else []
    stamps = store.stamps()
    entries = {each.info.path: each for each in cached if stamps.get(each.info.path) == each.stamp}
    changed = [path for path in stamps if path not in entries]
    is_much = sum(stamps[path][0] for path in changed) > _FEW_BYTES
    pool = workers if is_much else workers._replace(jobs=1)
    for entry, failures in pool.each("Reading", _read, changed):
        for failure in failures:
            report(failure)
        if entry:
            entries[entry.info.path] = entry
    if is_much or any(each.info.path not in stamps for each in cached):
        _save(store, cache, [*entries.values()])
    return [entries[path] for path in stamps if path in entries]


def _read(path: str) -> tuple[_ListedLog | None, list[str]]:
    """The log's entry, or why there is none."""
    before, failures = stamp(path), list[str]()
    session = read_log(Found(path, "listed"), failures.append)
    if session is None:
        return None, failures
    problems = [f"{path}: {problem}" for problem in session.problems]
    return _ListedLog(before, problems, summarise(session), session.started, session.ended), []


def _save(store: Store, cache: str, entries: list[_ListedLog]) -> None:
    """Save what is still true: a scrub or `rm` may have come in between. It waits for nobody."""
    with suppress(OSError, UnicodeEncodeError), store.cache_lock(timeout=0):
        stamps = store.stamps()
        current = [each for each in entries if stamps.get(each.info.path) == each.stamp]
        Path(cache).unlink(missing_ok=True)  # a longer one's end would stay behind
        checkpoint.save(cache, Head(), current)
