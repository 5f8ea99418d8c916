"""The page of a file's history, or with no file that of the latest changes to any."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from posixpath import normpath

from curt.auditor import history
from curt.auditor.history import HistoryEntry
from curt.auditor.wanted import Repository, WantedPath
from curt.model.session import Session
from curt.model.site import Site
from curt.report import chapters, pages
from curt.report.chapters import Chapter
from curt.report.frame import PageFrame
from curt.viewer.library import Library, Shelf
from curt.viewer.memory import Recent
from curt.viewer.paging import Paging
from curt.viewer.visit import Page, Visit, placeholder

_CHANGES = Paging("Changes", 50)
_FILES = Paging("Files", 100)


class HistoryPage:
    """The query's `path` is from a project's root. With `of`, it is that session's project."""

    def __init__(self) -> None:
        self._histories = Recent[list[HistoryEntry]]()
        self._files = Recent[list[history.ChangedPath]]()

    def __call__(self, visit: Visit) -> Page:
        if not (shelf := visit.shelf()):
            return placeholder("Reading the sessions")
        return self._of_path(visit, shelf) if visit.text("path") else self._of_all(visit, shelf)

    def _of_all(self, visit: Visit, shelf: Shelf) -> Page:
        if visit.would_wait(shelf) and shelf.edition not in self._files:
            return placeholder("Finding the changed files")
        files = self._files.get(shelf.edition, partial(_changed_paths, visit.library, shelf))
        part = _FILES.asked(visit.query, len(files))
        draw = partial(pages.changed_files, files[part.rows], len(files))
        return Page(shelf.edition, draw, _FILES.pager(part, len(files), "file", {}), shelf.problems)

    def _of_path(self, visit: Visit, shelf: Shelf) -> Page:
        path, of = visit.text("path"), visit.query.get("of", "")
        key = (path, of, shelf.edition)
        if visit.would_wait(shelf) and key not in self._histories:
            return placeholder("Finding the changes")
        changes = self._histories.get(key, partial(_changes, visit.library, shelf, path, of))
        part = _CHANGES.asked(visit.query, len(changes))

        def draw(frame: PageFrame) -> str:
            shown: dict[str, list[HistoryEntry]] = {}
            for change in changes[part.rows]:
                shown.setdefault(change.session, []).append(change)
            sessions = [shelf.sessions[id] for id in shown if id in shelf.sessions]
            drawn = {c.info.id: c for c in visit.library.map(partial(_chapter, shown), sessions)}
            return pages.history(path, changes, [drawn[id] for id in shown if id in drawn], frame)

        pager = _CHANGES.pager(part, len(changes), "file", {"path": path, "of": of})
        return Page(key, draw, pager, shelf.problems)


def _changed_paths(library: Library, shelf: Shelf) -> list[history.ChangedPath]:
    with library.tables(history.FILE_TABLES, shelf) as connection:
        return history.changed_paths(connection)


def _changes(library: Library, shelf: Shelf, path: str, of: str) -> list[HistoryEntry]:
    with library.tables(history.COMMIT_TABLES, shelf) as connection:
        wanted = [_wanted(path, shelf, of)]
        changes = history.file_history(connection, wanted, library.selection.keep).entries
        if not changes and re.fullmatch(r"[0-9a-fA-F]{7,64}", path):
            return history.commit_history(connection, path)
        return changes


def _wanted(path: str, shelf: Shelf, of: str) -> WantedPath:
    info = shelf.sessions[of].row.info if of in shelf.sessions else None
    site = Site.of(info.project if info else path)
    spelling = site.shorten(path) if info else normpath(path.replace("\\", "/"))
    if site.is_absolute(spelling):
        return WantedPath((site.resolve(path),), None)
    from_root = "" if spelling == "." else spelling
    return WantedPath((), from_root, Repository((site.project,), info.repo) if info else None)


def _chapter(shown: Mapping[str, Sequence[HistoryEntry]], session: Session) -> Chapter:
    paths: dict[int, set[str | None]] = {}
    for change in shown[session.id]:
        paths.setdefault(change.n, set()).add(change.path)
    return chapters.of_changes(paths, session)
