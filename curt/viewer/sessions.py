"""The pages about sessions: the list with its search and filters, one session, and a diff."""

import time
from collections import Counter
from collections.abc import Callable
from copy import deepcopy
from functools import partial

from msgspec.structs import replace

from curt.analysis.session import analyse
from curt.auditor.audits import AuditReport
from curt.auditor.summary import summary_of
from curt.differ.diff import Diff, diff
from curt.errors import CurtError
from curt.model.events import End
from curt.model.session import Session
from curt.report import chapters, listing, pages
from curt.report.frame import PageFrame
from curt.report.listing import ListedSession, Listing
from curt.report.search import FoundLine, lines_with, terms_in
from curt.report.session_diff import show_contents
from curt.viewer.library import Shelf, Shelved
from curt.viewer.memory import Recent, SessionResults
from curt.viewer.page import Page, PageRequest, Paging, placeholder
from curt.viewer.queries import run_audits

_SESSIONS = Paging("Sessions", 50)
_DAY = 86_400_000
_BYTES_A_STEP = 1 << 20  # a search shows what it has found after each step

_FILTERS: dict[str, Callable[[ListedSession, str], bool]] = {
    "project": lambda row, wanted: row.info.project == wanted,
    "agent": lambda row, wanted: row.info.agent == wanted,
    "days": lambda row, wanted: row.ended >= time.time() * 1000 - int(wanted) * _DAY,
    "with": lambda row, wanted: bool(
        row.denied + row.info.refused if wanted == "denials" else row.info.failed
    ),
}
_ORDERS: dict[str, Callable[[Shelved], float]] = {
    "cost": lambda shelved: shelved.row.usd or 0,
    "calls": lambda shelved: shelved.row.info.calls,
}
_CALLS = Paging("Calls", 200)
_CALLS_SUMMED_AT_ONCE = 500  # the summary and the nets take reading every command
_QUIET_MS = 5 * 60_000  # a client that is killed records no end
_DIFFERENCES = Paging("Differences", 200)
_CALLS_COMPARED_AT_ONCE = 1000


class SessionsPage:
    def __init__(self) -> None:
        self._searches = Recent[SessionResults[list[FoundLine]]]()
        self._audits = Recent[AuditReport]()
        self._was_listed = False

    def __call__(self, request: PageRequest) -> Page:
        chosen = _choices(request)
        if not (shelf := request.shelf()):
            rows = [] if chosen else request.library.latest(_SESSIONS.size)
            return Page(None, partial(pages.sessions, Listing(chosen, rows, is_complete=False)))
        sessions = [*shelf.sessions.values()]
        for name in chosen.keys() & _FILTERS.keys():
            sessions = [
                shelved for shelved in sessions if _FILTERS[name](shelved.row, chosen[name])
            ]
        if "sort" in chosen:
            sessions.sort(key=_ORDERS[chosen["sort"]], reverse=True)
        hits: dict[str, list[FoundLine]] = {}
        is_complete = True
        if terms_in(request.text("q")):
            hits, is_complete = self._search(request, sessions)
            sessions = [shelved for shelved in sessions if shelved.id in hits]
        part = _SESSIONS.asked(request.query, len(sessions))
        audit = self._audit(request, shelf)
        new = Counter(alert.session for alert in audit.alerts) if audit else {}
        dealt_with = Counter(alert.session for alert in audit.acknowledged) if audit else {}

        def draw(frame: PageFrame) -> str:
            found = [shelved.row for shelved in sessions]
            everything = [shelved.row for shelved in shelf.sessions.values()]
            first = shelf.sessions.get(chosen.get("a", ""))
            shown = Listing(
                chosen,
                rows=found[part.rows],
                is_complete=is_complete,
                totals=listing.totals_of(found),
                menus=listing.menus_of(everything),
                hits=hits,
                compared=first.row if first else None,
                is_empty=not everything,
                alerts=new,
                acknowledged=dealt_with,
            )
            return pages.sessions(shown, frame)

        cache_key = (
            (shelf.edition, len(sessions), new, dealt_with) if is_complete and audit else None
        )
        return Page(
            cache_key, draw, _SESSIONS.pager(part, len(sessions), "", chosen), shelf.problems
        )

    def _audit(self, request: PageRequest, shelf: Shelf) -> AuditReport | None:
        """The alerts, or None while the list should not wait. A large store's may lag a minute."""
        library = request.library
        is_large = library.is_large(shelf.sessions.values())
        key = (is_large, time.time() // 60 if is_large else shelf.edition, library.acks.stamp())
        was_listed, self._was_listed = self._was_listed, True
        if is_large and key not in self._audits and not (request.can_wait and was_listed):
            return None
        return self._audits.get(key, partial(run_audits, library, shelf, ["alert"]))

    def _search(
        self, request: PageRequest, sessions: list[Shelved]
    ) -> tuple[dict[str, list[FoundLine]], bool]:
        """The lines of each session that matches, and whether all have been searched."""
        text = request.text("q")
        terms = terms_in(text)
        work = partial(lines_with, terms)
        search = self._searches.get(terms, partial(SessionResults, request.library, work))
        missing = search.missing(sessions)
        step = _first_step(missing)
        search.add(step)
        hits = {
            shelved.id: lines or []
            for shelved in sessions
            if (lines := search.of(shelved)) or listing.is_named(shelved.row.info, text)
        }
        return hits, len(step) == len(missing)


def _choices(request: PageRequest) -> dict[str, str]:
    """The query's search, order and filters. `a` is the first of two sessions to compare."""
    chosen = {name: request.query.get(name, "") for name in ("q", "sort", "a", *_FILTERS)}
    for name, (_, options) in listing.MENUS.items():
        if chosen[name] and chosen[name] not in options:
            raise CurtError(f"`{name}` is one of {', '.join(options)}, not `{chosen[name]}`")
    return {name: value for name, value in chosen.items() if value}


def _first_step(sessions: list[Shelved]) -> list[Shelved]:
    """As many of the first sessions as one step of a search reads."""
    size = 0
    for number, shelved in enumerate(sessions, 1):
        size += shelved.size
        if size > _BYTES_A_STEP:
            return sessions[:number]
    return sessions


def session_page(request: PageRequest) -> Page:
    session, stamp = request.library.session(request.query.get("id", ""))
    session = analyse(session)
    total = len(session.calls)
    at_end = "call" not in request.query and _seems_running(session)
    part = _CALLS.asked(request.query, total, total if at_end else request.number("call"))
    numbers = range(1, total + 1)[part.rows] or range(1, 2)
    is_preview = not request.can_wait and total > _CALLS_SUMMED_AT_ONCE
    store, acks = request.library.selection.store, request.library.acks
    whole, find = request.text("whole"), request.text("find")

    def draw(frame: PageFrame) -> str:
        chapter = chapters.recorded(session, numbers, not is_preview, store)
        chapters.uncut(chapter, session, whole, terms_in(find))
        summary = None if is_preview else summary_of(session, store, acks)
        return pages.story(chapter, summary, chapters.kinds_in(session), frame)

    pager = _CALLS.pager(part, total, "session", {"id": session.id})
    copies = request.library.copies_stamp() if any(call.kept for call in session.calls) else None
    cache_key = (stamp, copies, acks.stamp(), whole, find)
    return Page(None if is_preview else cache_key, draw, pager)


def _seems_running(session: Session) -> bool:
    if time.time() * 1000 - session.ended >= _QUIET_MS:
        return False
    return not any(isinstance(e, End) and e.ts == session.ended for e in session.events)


class DiffPage:
    def __init__(self) -> None:
        self._reports = Recent[Diff]()

    def __call__(self, request: PageRequest) -> Page:
        a, a_stamp = request.library.session(request.query.get("a", ""))
        b, b_stamp = request.library.session(request.query.get("b", ""))
        a, b = analyse(a), analyse(b)
        cache_key = (a.id, a_stamp, b.id, b_stamp)
        is_long = len(a.calls) + len(b.calls) > _CALLS_COMPARED_AT_ONCE
        if is_long and not request.can_wait and cache_key not in self._reports:
            return placeholder("Comparing")
        report = self._reports.get(cache_key, partial(diff, a, b))
        part = _DIFFERENCES.asked(request.query, len(report.changes))

        def draw(frame: PageFrame) -> str:
            shown = replace(report, edits=deepcopy(report.edits))  # no copy's text is remembered
            show_contents(shown, a, b, request.library.selection.store)
            return pages.diff(shown, a, b, frame, shown=part.rows)

        return Page(
            (cache_key, request.library.copies_stamp()),
            draw,
            _DIFFERENCES.pager(part, len(report.changes), "diff", {"a": a.id, "b": b.id}),
            [f"{side.path}: {problem}" for side in (a, b) for problem in side.problems],
        )
