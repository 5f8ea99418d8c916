"""Whatever a user names as a session: a file, a folder, an id prefix or `last`."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from curt.errors import CurtError, describe
from curt.log import frames
from curt.log.files import StrPath, read_settled
from curt.log.read import parse_log
from curt.log.store import SUFFIX, Store, file_stem
from curt.session import Session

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
    paths = locate(os.fspath(session), Store(store))
    if len(paths) != 1:
        raise CurtError(f"{os.fspath(session)} holds {len(paths)} sessions", "name one of them")
    return read_file(paths[0])


def read_many(
    names: Sequence[StrPath], store: Store, keep: Filter, report: Report
) -> Iterator[Session]:
    """The named sessions, or the whole store, one at a time.

    A file that was named must open. One that was only found is reported and skipped.
    """
    named = {os.fspath(name) for name in names}
    found = [path for name in names for path in locate(os.fspath(name), store)]
    paths = _distinct(found) if names else store.logs()
    for path in paths:
        try:
            session = read_file(path)
        except CurtError as error:
            if path in named or (names and len(paths) == 1):
                raise
            report(f"skipped: {error.message}")
            continue
        if keep.passes(session):
            for problem in session.problems:
                report(f"{path}: {problem}")
            yield session


def locate(name: str, store: Store) -> list[str]:
    if os.path.isdir(name):
        paths = sorted(str(path) for path in Path(name).rglob(f"*{SUFFIX}") if path.is_file())
        if not paths:
            raise CurtError(f"{name} is a folder with no sessions in it")
        return paths
    if os.path.exists(name):
        return [name]
    logs = store.logs()
    if name == "last":
        if not logs:
            raise CurtError(
                f"there are no sessions in {store.root}", "`curt init` sets up the hook"
            )
        return [max(logs, key=lambda path: os.stat(path).st_mtime_ns)]
    stems = {os.path.basename(path).removesuffix(SUFFIX): path for path in logs}
    if file_stem(name) in stems:
        return [stems[file_stem(name)]]
    matches = [stem for stem in stems if name and stem.startswith(name.removesuffix(SUFFIX))]
    if len(matches) > 1:
        shown = ", ".join(matches[:3]) + (", ..." if len(matches) > 3 else "")
        raise CurtError(f"`{name}` is the start of {len(matches)} session ids: {shown}")
    if not matches:
        raise CurtError(
            f"{name}: no such file, and no session id in {store.root} starts like that",
            "`curt ls` lists the sessions",
        )
    return [stems[matches[0]]]


def read_file(path: str) -> Session:
    try:
        data = read_settled(path)
    except OSError as error:
        raise CurtError(describe(error)) from None
    if not data:
        raise CurtError(f"{path} is empty")
    if not frames.has_seal(data):
        raise CurtError(f"{path} is not a curt log")
    return parse_log(data, path)


def _distinct(paths: Iterable[str]) -> list[str]:
    by_file: dict[str, str] = {}
    for path in paths:
        by_file.setdefault(os.path.realpath(path), path)
    return list(by_file.values())
