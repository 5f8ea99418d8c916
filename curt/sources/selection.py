"""The sessions that a command works on: those that were named and pass a filter."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Protocol

from msgspec import Struct
from msgspec.structs import force_setattr, replace

from curt.errors import CurtError, describe, wrong_type
from curt.log.read import is_log, open_log
from curt.model.session import Session
from curt.sources.lineage import Owners
from curt.sources.locate import Found, locate
from curt.store.store import Store
from curt.support.files import StrPath, read_settled
from curt.support.workers import Done, Workers

if TYPE_CHECKING:
    from curt.sources.gather import Bundle

Report = Callable[[str], None]  # is told of each problem


class Filterable(Protocol):
    """What a filter asks of a session, which a cache can answer too."""

    @property
    def agent(self) -> str: ...
    @property
    def project(self) -> str: ...
    @property
    def started(self) -> int: ...
    @property
    def ended(self) -> int: ...


class Filter(Struct, frozen=True):
    """Which sessions to keep: those active between `since` and `until`, in Unix milliseconds."""

    since: int | None = None
    until: int | None = None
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
        ids = ", ".join(each.id for each in found[:3])
        hint = f"run `curt import` on it and name one by its id: {ids}" if found else None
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
        return len(self.names) == 1 and not os.path.isdir(self.names[0])

    def narrowed(self, ids: Iterable[str]) -> "Selection":
        """A selection that still has these sessions, and where it can, reads no others."""
        logs = [self.store.log_path(id) for id in ids]
        if self.names or not all(map(os.path.exists, logs)):  # a log may have been renamed
            return self
        return replace(self, names=logs, is_lenient=True)

    def sessions(self, report: Report) -> Iterator[Session]:
        return self.map("Reading", lambda session: session, report, Workers())

    def map(
        self, stage: str, work: Callable[[Session], Done], report: Report, workers: Workers
    ) -> Iterator[Done]:
        """Do something to each session. A worker is sent its bytes, so it needs no shared disk."""
        logs, others = self._locate()
        seen = set()
        on_log = partial(_work_on_log, work, self.keep)
        for id, problems, done in workers.map(stage, on_log, map(_fetch, logs), len(logs)):
            if id in seen and done:
                problems.append(counted_twice(id))
            seen.add(id)
            for problem in problems:
                report(problem)
            yield from done
        if not others:
            return
        from tempfile import TemporaryFile

        from curt.sources.gather import Gathering  # the adapters take a while to load

        with TemporaryFile() as spool:
            gathering = Gathering(spool)
            local = workers._replace(scheduler=None)  # a cluster may not have these files
            for file in gathering.read(others, self.store.read_only_redactor(), local):
                if file.error and file.found.kind == "named":
                    raise file.error
                for problem in file.problems:
                    report(problem)
                for kind, count in file.unknown_types.items():
                    report(f"{file.found.path}: unknown line type `{kind}` ({count:,})")
            new = (bundle for bundle in gathering.bundles(Owners()) if bundle.session not in seen)
            on_bundle = partial(_work_on_bundle, work, self.keep)
            for done in workers.map(stage, on_bundle, new, len(gathering)):
                yield from done

    def _locate(self) -> tuple[list[Found], list[Found]]:
        """The logs, and the other files."""
        logs: list[Found] = []
        others: list[Found] = []
        for each in locate(self.names, self.store):
            if self.is_lenient and each.kind == "named":
                each = Found(each.path, "listed")
            (logs if not self.names or is_log(each.path) else others).append(each)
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
    if session is None or not keep.passes(session):
        return session.id if session else None, problems, []
    return session.id, [f"{session.path}: {each}" for each in session.problems], [work(session)]


def _work_on_bundle(work: Callable[[Session], Done], keep: Filter, bundle: "Bundle") -> list[Done]:
    session = bundle.open()
    return [work(session)] if keep.passes(session) else []


def read_log(found: Found, report: Report) -> Session | None:
    """Read one log. A failure is an error if the log was named, and otherwise is reported."""
    return _open(*_fetch(found), report)


def _fetch(found: Found) -> tuple[Found, bytes | CurtError]:
    try:
        return found, read_settled(found.path)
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
