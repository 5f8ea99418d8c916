"""The sessions that a command or a library function works on: named ones, or the whole store."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Protocol

from msgspec import Struct
from msgspec.structs import force_setattr, replace

from curt.errors import CurtError, describe, wrong_type
from curt.log.read import open_log
from curt.model.session import Session
from curt.sources.bundle import as_member, is_bundle, read_bytes
from curt.sources.lineage import Owners
from curt.sources.locate import Found, is_log_or_member, locate
from curt.store.store import Store
from curt.support.files import StrPath
from curt.support.workers import Done, Workers

if TYPE_CHECKING:
    from curt.sources.gather import Gathered

Report = Callable[[str], None]  # called with each problem

# What the library's functions take for a session: itself, a path, or a name in the store.
GivenSession = Session | StrPath
GivenSessions = GivenSession | Iterable[GivenSession]
_A_SESSION = "a Session, a path or a session's id"


class Filterable(Protocol):
    """The fields that a filter looks at. A session has them, and so has a cache's entry."""

    @property
    def agent(self) -> str: ...
    @property
    def project(self) -> str: ...
    @property
    def started(self) -> int: ...
    @property
    def ended(self) -> int: ...


class Filter(Struct, frozen=True):
    """Which sessions to keep."""

    since: int | None = None  # keep those active at or after this time, in Unix milliseconds
    until: int | None = None  # and before this one
    project: str | None = None
    agent: str | None = None
    redacted_project: tuple[str, ...] = ()  # `project` and its full path, as a log would hold them

    def passes(self, session: Filterable) -> bool:
        projects = (self.project or "", *self.redacted_project)
        return (
            (self.since is None or session.ended >= self.since)
            and (self.until is None or session.started < self.until)
            and (self.agent is None or session.agent == self.agent)
            and (self.project is None or any(_is_project(session.project, p) for p in projects))
        )


def _is_project(project: str, wanted: str) -> bool:
    """Whether `wanted` is the project's name, its path, or the path of a folder above it."""
    path = project.replace("\\", "/").rstrip("/")
    roots = (wanted.replace("\\", "/"), _full_path(wanted))
    return f"/{path}".endswith(f"/{wanted}") or any(
        f"{path}/".startswith(root.rstrip("/") + "/") for root in roots
    )


def _full_path(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


def read(session: StrPath, store: StrPath | None = None) -> Session:
    """One session, by path, by the start of its id, or as `last`."""
    if not isinstance(session, str | os.PathLike):
        raise wrong_type("`session`", "a path or a session's id", session)
    problems: list[str] = []
    found = list(Selection([session], Store(store)).sessions(problems.append))
    if len(found) != 1:
        ids = ", ".join(one.id for one in found[:3])
        hint = f"run `curt import` on it and name one by its id: {ids}" if found else None
        if len(found) > 1 and as_member(found[0].path):
            hint = f"name one as {os.path.join(session, 'ID')}, by the start of its id: {ids}"
        elif not found and problems:
            raise CurtError(problems[0].removeprefix("skipped: "))
        raise CurtError(f"{os.fspath(session)} holds {len(found)} sessions", hint)
    found[0].problems = [problem.removeprefix(f"{found[0].path}: ") for problem in problems]
    return found[0]


class Selection(Struct, frozen=True):
    """The named sessions or, with no names, the whole store, as far as they pass a filter."""

    names: Sequence[StrPath]
    store: Store
    keep: Filter = Filter()
    is_lenient: bool = False  # a named file that cannot be read is only reported

    def __post_init__(self) -> None:
        if project := self.keep.project:
            with suppress(CurtError, OSError):  # damaged settings must not stop logs being read
                redact = self.store.read_only_redactor().text
                redacted = redact(project), redact(_full_path(project))
                force_setattr(self, "keep", replace(self.keep, redacted_project=redacted))

    @property
    def is_one(self) -> bool:
        """Whether the user named a single session or file."""
        if len(self.names) != 1:
            return False
        return not os.path.isdir(self.names[0]) and not is_bundle(os.fspath(self.names[0]))

    def narrowed(self, ids: Iterable[str]) -> "Selection":
        """A selection that includes these sessions and, if possible, reads no other logs."""
        logs = [self.store.log_path(id) for id in ids]
        if self.names or not all(map(os.path.exists, logs)):  # a log may have been renamed
            return self
        return replace(self, names=logs, is_lenient=True)

    def sessions(self, report: Report) -> Iterator[Session]:
        return self.map("Reading", lambda session: session, report, Workers())

    def map(
        self, stage: str, work: Callable[[Session], Done], report: Report, workers: Workers
    ) -> Iterator[Done]:
        """Apply `work` to each session. A worker is sent the bytes, so it needs no shared disk."""
        logs, others = self._locate(report)
        seen: set[str | None] = set()
        on_log = partial(_work_on_log, work, self.keep)
        for id, problems, done in workers.map(stage, on_log, map(_fetch, logs), len(logs)):
            if id in seen and done:
                problems.append(counted_twice(id))
            seen.add(id)
            for problem in problems:
                report(problem)
            yield from done
        if others:
            yield from self._map_other_files(others, seen, stage, work, report, workers)

    def _map_other_files(
        self,
        files: list[Found],
        seen: set[str | None],
        stage: str,
        work: Callable[[Session], Done],
        report: Report,
        workers: Workers,
    ) -> Iterator[Done]:
        """`map` for transcripts and the like, without the sessions already `seen` in a log."""
        from tempfile import TemporaryFile

        from curt.sources.gather import Gathering  # the adapters take a while to load

        with TemporaryFile() as spool:
            gathering = Gathering(spool)
            local = workers._replace(scheduler=None)  # a cluster may not have these files
            for file in gathering.read(files, self.store.read_only_redactor(), local):
                if file.error and file.found.kind == "named":
                    raise file.error
                for problem in file.problems:
                    report(problem)
                for kind, count in file.unknown_types.items():
                    report(f"{file.found.path}: unknown line type `{kind}` ({count:,})")
            new = (parts for parts in gathering.gathered(Owners()) if parts.session not in seen)
            on_gathered = partial(_work_on_gathered, work, self.keep)
            for done in workers.map(stage, on_gathered, new, len(gathering)):
                yield from done

    def _locate(self, report: Report) -> tuple[list[Found], list[Found]]:
        """The logs, and the other files."""
        logs: list[Found] = []
        others: list[Found] = []
        for file in locate(self.names, self.store, report):
            if self.is_lenient and file.kind == "named":
                file = Found(file.path, "listed")
            if not self.names or is_log_or_member(file.path):
                logs.append(file)
            else:
                others.append(file)
        if self.names and not logs and not others:
            raise CurtError(f"there are no sessions in {', '.join(map(str, self.names))}")
        return logs, others


def counted_twice(session: str | None) -> str:
    return f"more than one log holds session {session}, so it is counted more than once"


def _work_on_log(
    work: Callable[[Session], Done], keep: Filter, log: tuple[Found, bytes | CurtError]
) -> tuple[str | None, list[str], list[Done]]:
    """The session's id, its log's problems, and the work's result if it passed the filter."""
    problems: list[str] = []
    session = _open(*log, problems.append)
    if session is None:
        return None, problems, []
    if not keep.passes(session):
        return session.id, [], []
    problems = [f"{session.path}: {problem}" for problem in session.problems]
    return session.id, problems, [work(session)]


def _work_on_gathered(
    work: Callable[[Session], Done], keep: Filter, parts: "Gathered"
) -> list[Done]:
    session = parts.open()
    return [work(session)] if keep.passes(session) else []


def read_log(found: Found, report: Report) -> Session | None:
    """Read one log. A failure is an error if the log was named, and otherwise is reported."""
    return _open(*_fetch(found), report)


def _fetch(found: Found) -> tuple[Found, bytes | CurtError]:
    try:
        return found, read_bytes(found.path)
    except (CurtError, OSError) as error:
        return found, CurtError(describe(error))


def _open(found: Found, data: bytes | CurtError, report: Report) -> Session | None:
    try:
        if isinstance(data, CurtError):
            raise data
        return open_log(data, found.path)
    except CurtError as error:
        if found.kind == "named":
            raise
        report(f"skipped: {error}")
    return None


def session_from(given: GivenSession, parameter: str) -> Session:
    """The session that a library function was given. An error names the `parameter`."""
    _require_session(given, parameter)
    return given if isinstance(given, Session) else read(given)


def sessions_from(given: GivenSessions, store: Store) -> Iterator[Session]:
    """The sessions that a library function was given.

    Neighbouring names are read together, so that history which they share counts once.
    """
    if isinstance(given, Session | str | os.PathLike):
        given = [given]
    if not isinstance(given, Iterable) or isinstance(given, bytes | Mapping):
        raise wrong_type("`sessions`", f"{_A_SESSION}, or a list of them", given)
    for _, run in groupby(given, key=lambda item: isinstance(item, Session)):
        names = []
        for item in run:
            _require_session(item, "each of `sessions`")
            if isinstance(item, Session):
                yield item
            else:
                names.append(item)
        if names:
            yield from Selection(names, store).sessions(warnings.warn)


def _require_session(given: object, parameter: str) -> None:
    if not isinstance(given, Session | str | os.PathLike):
        raise wrong_type(parameter, _A_SESSION, given)
