"""The pages that are drawn from SQL over all sessions: the audit, and the history of files."""

import re
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from fnmatch import fnmatchcase
from functools import cache, partial
from posixpath import normpath

from curt.analysis.saved import SavedActions, saved_actions
from curt.auditor import audits, history
from curt.auditor.audits import AuditReport
from curt.auditor.history import HistoryEntry
from curt.auditor.wanted import Repository, WantedPath
from curt.model.session import Session
from curt.model.site import Site
from curt.report import chapters, pages
from curt.report.chapters import Chapter
from curt.report.frame import PageFrame
from curt.store.store import Store
from curt.viewer.library import Library, Shelf
from curt.viewer.memory import Recent
from curt.viewer.page import Page, PageRequest, Paging, placeholder

_AUDIT_ROWS = Paging("In each list, rows", 100)
_CHANGES = Paging("Changes", 50)
_FILES = Paging("Files", 100)


class AuditPage:
    def __init__(self) -> None:
        self._reports = Recent[AuditReport]()

    def __call__(self, request: PageRequest) -> Page:
        shelf = request.shelf()
        key = (shelf and shelf.edition, request.library.acks.stamp())
        if not shelf or (request.would_wait(shelf) and key not in self._reports):
            return placeholder("Auditing")
        report = self._reports.get(key, partial(run_audits, request.library, shelf, audits.LEVELS))
        tables = (result.rows for result in report.audits if not result.what)
        longest = max(len(report.alerts), len(report.acknowledged), *map(len, tables))
        part = _AUDIT_ROWS.asked(request.query, longest)
        return Page(
            key,
            lambda frame: pages.audit(report, frame=frame, shown=part.rows),
            _AUDIT_ROWS.pager(part, longest, "audit", {}),
            shelf.problems,
        )


def run_audits(library: Library, shelf: Shelf, levels: Sequence[audits.Level]) -> AuditReport:
    chosen = [audit for audit in audits.choose([], []) if audit.level in levels]
    with library.tables(audits.tables_for(chosen), shelf) as connection:
        return audits.run_audits(connection, chosen, library.acks.read(), library.selection.keep)


class HistoryPage:
    """The history of the query's `path`, or with no path the latest changes to any file.

    The path is relative to a project's root. If `of` names a session, it is that one's project.
    With `exact`, the history is only what that file's row in the list counts. `name`, or a path
    with no history, lists the files that have it in their path.
    """

    def __init__(self) -> None:
        self._histories = Recent[list[HistoryEntry]]()
        self._files = Recent[list[history.ChangedPath]]()

    def __call__(self, request: PageRequest) -> Page:
        if not (shelf := request.shelf()):
            return placeholder("Reading the sessions")
        if request.text("path"):
            return self._of_path(request, shelf)
        return self._of_all(request, shelf, request.text("name"))

    def _of_all(self, request: PageRequest, shelf: Shelf, name: str) -> Page:
        if request.would_wait(shelf) and shelf.edition not in self._files:
            return placeholder("Finding the changed files")
        files = self._files.get(shelf.edition, partial(_changed_paths, request.library, shelf))
        files = [file for file in files if _is_named(file.path, name)]
        part = _FILES.asked(request.query, len(files))
        draw = partial(pages.changed_files, files[part.rows], len(files), name)
        pager = _FILES.pager(part, len(files), "file", {"name": name})
        return Page((shelf.edition, name), draw, pager, shelf.problems)

    def _of_path(self, request: PageRequest, shelf: Shelf) -> Page:
        path, of = request.text("path"), request.query.get("of", "")
        exact = request.text("exact")
        key = (path, of, exact, shelf.edition)
        if request.would_wait(shelf) and key not in self._histories:
            return placeholder("Finding the changes")
        is_new = key not in self._histories
        with saved_actions() if is_new else nullcontext() as saved:
            find = partial(_changes, request.library, shelf, path, of, bool(exact), saved)
            changes = self._histories.get(key, find)
            if not changes:
                return self._of_all(request, shelf, path)
            part = _CHANGES.asked(request.query, len(changes))
            shown = cache(partial(_chapters, request.library, shelf, changes[part.rows], saved))
            if is_new:
                shown()  # now, while the actions that the tables were built from are still saved

        def draw(frame: PageFrame) -> str:
            return pages.history(path, changes, shown(), frame, of if exact else "")

        pager = _CHANGES.pager(part, len(changes), "file", {"path": path, "of": of, "exact": exact})
        return Page((key, request.library.copies_stamp()), draw, pager, shelf.problems)


def _changed_paths(library: Library, shelf: Shelf) -> list[history.ChangedPath]:
    with library.tables(history.FILE_TABLES, shelf) as connection:
        return history.changed_paths(connection, library.selection.keep)


def _is_named(path: str, name: str) -> bool:
    """Whether a path has the name in it, in any case. The name may be a glob."""
    path, name = path.lower(), name.lower()
    return name in path or fnmatchcase(path, f"*{name}")


def _changes(
    library: Library, shelf: Shelf, path: str, of: str, is_exact: bool, saved: SavedActions | None
) -> list[HistoryEntry]:
    with library.tables(history.COMMIT_TABLES, shelf, saved) as connection:
        if is_exact and of in shelf.sessions:
            project = shelf.sessions[of].row.info.project
            return history.changes_counted(connection, path, project, library.selection.keep)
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


def _chapters(
    library: Library, shelf: Shelf, changes: Sequence[HistoryEntry], saved: SavedActions | None
) -> list[Chapter]:
    """A chapter for each session that made one of the changes, in their order."""
    shown: dict[str, list[HistoryEntry]] = {}
    for change in changes:
        shown.setdefault(change.session, []).append(change)
    sessions = [shelf.sessions[id] for id in shown if id in shelf.sessions]
    work = partial(_chapter, shown, library.selection.store)
    found = library.map(saved.around(work) if saved else work, sessions)
    by_id = {chapter.info.id: chapter for chapter in found}
    return [by_id[id] for id in shown if id in by_id]


def _chapter(
    shown: Mapping[str, Sequence[HistoryEntry]], store: Store, session: Session
) -> Chapter:
    kinds: dict[int, dict[str, str]] = {}
    for change in shown[session.id]:
        by_path = kinds.setdefault(change.n, {})
        if change.path:  # else it is a commit or a test run
            by_path[change.path] = change.kind
    return chapters.of_changes(kinds, session, store)
