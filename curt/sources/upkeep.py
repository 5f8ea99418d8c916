"""The sessions that `curt ls` lists, and the logs that `verify`, `scrub` and `rm` act on."""

import os
from collections.abc import Iterator

from msgspec import Struct

from curt.errors import CurtError
from curt.log.read import is_log
from curt.model.events import FORMAT, Header
from curt.model.session import Session
from curt.model.summary import SessionInfo, summarise
from curt.sources.bundle import as_member, is_bundle
from curt.sources.locate import Found, locate_files
from curt.sources.log_cache import StoredCache
from curt.sources.selection import Filter, Report, Selection, counted_twice, read_log
from curt.store.store import SUFFIX
from curt.support.workers import Workers


class _ListedLog(Struct, array_like=True, gc=False):
    """What `curt ls` keeps of a log: its summary, and what a filter asks about."""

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
    """A summary of each selected session. Of the store, only logs that have changed are read."""
    if selection.names:
        yield from selection.map("Reading", summarise, report, workers)
        return
    seen = set()
    cache = StoredCache(selection.store, "listing", _ListedLog, _listed)
    for entry in cache.values(report, workers):
        if selection.keep.passes(entry):
            for problem in entry.problems:
                report(problem)
            if entry.info.id in seen:
                report(counted_twice(entry.info.id))
            yield entry.info
        seen.add(entry.info.id)


def _listed(session: Session) -> _ListedLog:
    problems = [f"{session.path}: {problem}" for problem in session.problems]
    return _ListedLog(problems, summarise(session), session.started, session.ended)


def logs_to_verify(selection: Selection) -> list[str]:
    """The selected logs and bundles, even those too damaged to be recognised by their content."""
    found = locate_files(selection.names, selection.store)
    logs = []
    for path, kind, _ in found:
        is_empty = path.endswith(SUFFIX) and os.path.getsize(path) == 0
        if selection.store.holds(path) or is_empty or is_log(path) or is_bundle(path):
            logs.append(path)
        elif member := as_member(path):
            raise CurtError("a bundle is verified as a whole", f"name {member[0]}")
        elif kind == "named":
            raise CurtError(f"{path} is not a curt log, so there is nothing to verify it by")
    if found and not logs:
        raise CurtError("none of these files is a curt log", "only logs have checksums to verify")
    return logs


def logs_to_scrub(selection: Selection) -> list[str]:
    logs = []
    for path, kind, _ in locate_files(selection.names, selection.store):
        if not selection.names or is_log(path):
            logs.append(path)
        elif is_bundle(path) or as_member(path):
            hint = "scrub the store that it came from, and export it again"
            raise CurtError(f"{path} is evidence, and curt changes no bundle", hint)
        elif kind == "named":
            raise CurtError(f"{path} is not a curt log, and curt changes no other files")
    return logs


def sessions_to_remove(
    selection: Selection, idle_since: int | None, report: Report
) -> Iterator[SessionInfo]:
    """The selected sessions that ended before `idle_since`. An unreadable log must be named."""
    for path, kind, _ in locate_files(selection.names, selection.store):
        if not selection.store.holds(path):
            raise CurtError(f"{path} is not in the store, and curt deletes nothing else")
        if session := read_log(Found(path, "listed"), report):
            for problem in session.problems:
                report(f"{path}: {problem}")
            is_old = idle_since is None or session.ended < idle_since
            if is_old and selection.keep.passes(session):
                yield summarise(session)
        elif kind == "named" and idle_since is None and selection.keep == Filter():
            name = os.path.basename(path).removesuffix(SUFFIX)
            yield summarise(Session(Header(0, FORMAT, name), [], path))
