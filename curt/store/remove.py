"""`curt rm`: delete sessions from the store, with all that was derived from them."""

import os
from collections.abc import Iterator, Sequence

from curt.errors import CurtError
from curt.log.write import exclusively
from curt.model.events import FORMAT, Header
from curt.model.session import Session
from curt.model.summary import SessionInfo, summarise
from curt.sources.locate import Found, locate
from curt.sources.selection import Filter, Report, Selection, read_log
from curt.store.store import SUFFIX, Store, leftovers


def doomed(selection: Selection, idle_since: int | None, report: Report) -> Iterator[SessionInfo]:
    """A log that cannot be read has no age or project, so it goes only if it is named."""
    for each in locate(selection.names, selection.store):
        if not selection.store.holds(each.path):
            raise CurtError(f"{each.path} is not in the store, and curt deletes nothing else")
        session = read_log(Found(each.path, "listed"), report)
        if session:
            for problem in session.problems:
                report(f"{each.path}: {problem}")
            is_old = idle_since is None or session.ended < idle_since
            yield from [summarise(session)] if is_old and selection.keep.passes(session) else []
        elif each.standing == "named" and idle_since is None and selection.keep == Filter():
            name = os.path.basename(each.path).removesuffix(SUFFIX)
            yield summarise(Session(Header(0, FORMAT, name), [], each.path))


def remove(sessions: Sequence[SessionInfo], store: Store) -> None:
    try:
        for session in sessions:
            with exclusively(session.path):
                for path in (*leftovers(session.path), session.path):
                    os.unlink(path)
    finally:
        store.drop_caches()
