"""Whatever a user names as a session: a file, a folder, an id prefix or `last`."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Protocol

from msgspec import Struct

from curt.errors import CurtError, describe
from curt.log.read import is_log, open_log
from curt.model.session import Session
from curt.sources.locate import Found, locate
from curt.store.store import Store
from curt.support.files import StrPath, read_settled
from curt.support.workers import Done, Workers

if TYPE_CHECKING:
    from curt.sources.gather import Bundle

Report = Callable[[str], None]


class Described(Protocol):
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
    """`since` and `until` are Unix milliseconds. A session passes if it was active in between."""

    since: int | None = None
    until: int | None = None
    project: str | None = None
    agent: str | None = None

    def passes(self, session: Described) -> bool:
        return (
            (self.since is None or session.ended >= self.since)
            and (self.until is None or session.started < self.until)
            and (self.agent is None or session.agent == self.agent)
            and (self.project is None or _is_project(session.project, self.project))
        )


def _is_project(project: str, wanted: str) -> bool:
    """By its folder's name, its path, or the path of a folder above it."""
    path = project.replace("\\", "/").rstrip("/")
    roots = (wanted.replace("\\", "/"), os.path.abspath(os.path.expanduser(wanted)))
    return f"/{path}".endswith(f"/{wanted}") or any(
        f"{path}/".startswith(root.rstrip("/") + "/") for root in roots
    )


def read(session: StrPath, store: StrPath | None = None) -> Session:
    """One session, by path, by the start of its id, or as `last`."""
    remarks: list[str] = []
    found = list(Selection([session], Store(store)).sessions(remarks.append))
    if len(found) != 1:
        ids = ", ".join(each.id for each in found[:3])
        hint = f"run `curt import` on it and name one by its id: {ids}" if found else None
        raise CurtError(f"{os.fspath(session)} holds {len(found)} sessions", hint)
    found[0].problems = [remark.removeprefix(f"{found[0].path}: ") for remark in remarks]
    return found[0]


class Selection(Struct, frozen=True):
    """The named sessions or, with no names, the whole store, as far as they pass a filter."""

    names: Sequence[StrPath]
    store: Store
    keep: Filter = Filter()
    is_lenient: bool = False  # a named file that cannot be read is only reported

    @property
    def is_one(self) -> bool:
        return len(self.names) == 1 and not os.path.isdir(self.names[0])

    def sessions(self, report: Report) -> Iterator[Session]:
        return self.map("Reading", lambda session: session, report, Workers())

    def map(
        self, stage: str, work: Callable[[Session], Done], report: Report, workers: Workers
    ) -> Iterator[Done]:
        """Do something to each session. A worker is sent its bytes, so it needs no shared disk."""
        logs, others = self._locate()
        seen = set()
        for id, remarks, done in workers.map(
            stage, partial(_work_on_log, work, self.keep), map(_fetch, logs), len(logs)
        ):
            remarks += [counted_twice(id)] if id in seen and done else []
            seen.add(id)
            for remark in remarks:
                report(remark)
            yield from done
        if others:
            from curt.sources.others import gathered  # the adapters take a while to load

            with gathered(others, self.store, report, workers) as (bundles, total):
                new = (bundle for bundle in bundles if bundle.session not in seen)
                for done in workers.map(
                    stage, partial(_work_on_bundle, work, self.keep), new, total
                ):
                    yield from done

    def _locate(self) -> tuple[list[Found], list[Found]]:
        logs: list[Found] = []
        others: list[Found] = []
        for each in locate(self.names, self.store):
            each = (
                each._replace(standing="listed")
                if self.is_lenient and each.standing == "named"
                else each
            )
            (logs if not self.names or is_log(each.path) else others).append(each)
        if self.names and not logs and not others:
            raise CurtError(f"there are no sessions in {', '.join(map(str, self.names))}")
        return logs, others


def counted_twice(session: str | None) -> str:
    return f"more than one log holds session {session}, so it is counted more than once"


def _work_on_log(
    work: Callable[[Session], Done], keep: Filter, log: tuple[Found, bytes | CurtError]
) -> tuple[str | None, list[str], list[Done]]:
    """The session's id, what to say of its log, and the work's result if it passed the filter."""
    remarks: list[str] = []
    session = _open(*log, remarks.append)
    if session is None or not keep.passes(session):
        return session.id if session else None, remarks, []
    return session.id, [f"{session.path}: {each}" for each in session.problems], [work(session)]


def _work_on_bundle(work: Callable[[Session], Done], keep: Filter, bundle: "Bundle") -> list[Done]:
    session = bundle.open()
    return [work(session)] if keep.passes(session) else []


def read_log(found: Found, report: Report) -> Session | None:
    """A log that was named must open. One that was only found is reported and skipped."""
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
        if found.standing == "named":
            raise
        report(f"skipped: {error}")
    return None
