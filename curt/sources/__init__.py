"""Whatever a user names as a session: a file, a folder, an id prefix or `last`."""

import os
from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct

from curt.errors import CurtError, describe
from curt.log import frames
from curt.log.files import StrPath, read_settled
from curt.log.read import is_log, parse_log
from curt.log.store import Store
from curt.session import Session
from curt.sources.locate import Found, locate

Report = Callable[[str], None]


class Filter(Struct, frozen=True):
    """`since` and `until` are Unix milliseconds. A session passes if it was active in between."""

    since: int | None = None
    until: int | None = None
    project: str | None = None
    agent: str | None = None

    def passes(self, session: Session) -> bool:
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
    found = list(read_many([session], Store(store), Filter(), remarks.append))
    if len(found) != 1:
        ids = ", ".join(each.id for each in found[:3])
        hint = f"run `curt import` on it and name one by its id: {ids}" if found else None
        raise CurtError(f"{os.fspath(session)} holds {len(found)} sessions", hint)
    found[0].problems = [remark.removeprefix(f"{found[0].path}: ") for remark in remarks]
    return found[0]


def read_many(
    names: Sequence[StrPath], store: Store, keep: Filter, report: Report
) -> Iterator[Session]:
    """The named sessions, or the whole store, one at a time."""
    found = locate(names, store)
    logs: list[Found] = []
    others: list[Found] = []
    for each in found:
        (logs if not names or is_log(each.path) else others).append(each)
    seen = set()
    for each in logs:
        if session := read_log(each, report):
            seen.add(session.id)
            if keep.passes(session):
                for problem in session.problems:
                    report(f"{each.path}: {problem}")
                yield session
    if others:
        from curt.sources.others import read_others  # the adapters take a while to load

        for session in read_others(others, store, report):
            if session.id not in seen and keep.passes(session):
                seen.add(session.id)
                yield session
    if names and not found:
        raise CurtError(f"there are no sessions in {', '.join(map(str, names))}")


def read_log(found: Found, report: Report) -> Session | None:
    """A log that was named must open. One that was only found is reported and skipped."""
    try:
        data = read_settled(found.path)
        if not frames.has_seal(data):
            raise CurtError(f"{found.path} is not a curt log")
        return parse_log(data, found.path)
    except (CurtError, OSError) as error:
        if found.standing == "named":
            raise error if isinstance(error, CurtError) else CurtError(describe(error)) from None
        report(f"skipped: {describe(error)}")
    return None
