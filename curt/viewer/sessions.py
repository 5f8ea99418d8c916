"""The list of sessions, with its search and filters."""

import time
from collections.abc import Callable
from functools import partial

from curt.errors import CurtError
from curt.report import listing, pages
from curt.report.frame import PageFrame
from curt.report.listing import FoundLine, ListedSession, Listing
from curt.viewer.library import Shelved
from curt.viewer.memory import Digest, Recent
from curt.viewer.paging import Paging
from curt.viewer.visit import Page, Visit

_PAGING = Paging("Sessions", 50)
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
    "cost": lambda each: each.row.usd or 0,
    "calls": lambda each: each.row.info.calls,
}


class SessionsPage:
    def __init__(self) -> None:
        self._searches = Recent[Digest[list[FoundLine]]]()

    def __call__(self, visit: Visit) -> Page:
        chosen = _choices(visit)
        if not (shelf := visit.shelf()):
            rows = [] if chosen else visit.library.latest(_PAGING.size)
            return Page(None, partial(pages.sessions, Listing(chosen, rows, is_complete=False)))
        sessions = [*shelf.sessions.values()]
        for name in chosen.keys() & _FILTERS.keys():
            sessions = [each for each in sessions if _FILTERS[name](each.row, chosen[name])]
        if "sort" in chosen:
            sessions.sort(key=_ORDERS[chosen["sort"]], reverse=True)
        hits: dict[str, list[FoundLine]] = {}
        is_complete = True
        if terms := listing.terms_in(chosen.get("q", "")):
            hits, is_complete = self._search(visit, terms, sessions)
            sessions = [each for each in sessions if each.id in hits]
        part = _PAGING.asked(visit.query, len(sessions))

        def draw(frame: PageFrame) -> str:
            found = [each.row for each in sessions]
            everything = [each.row for each in shelf.sessions.values()]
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
            )
            return pages.sessions(shown, frame)

        basis = (shelf.edition, len(sessions)) if is_complete else None
        return Page(basis, draw, _PAGING.pager(part, len(sessions), "", chosen), shelf.problems)

    def _search(
        self, visit: Visit, terms: tuple[str, ...], sessions: list[Shelved]
    ) -> tuple[dict[str, list[FoundLine]], bool]:
        """The lines of each session that matches, and whether all have been searched."""
        work = partial(listing.lines_with, terms)
        search = self._searches.get(terms, partial(Digest, visit.library, work))
        missing = search.missing(sessions)
        step = _first_step(missing)
        search.add(step)
        hits = {
            each.id: lines or []
            for each in sessions
            if (lines := search.of(each)) or listing.is_named(each.row.info, terms)
        }
        return hits, len(step) == len(missing)


def _choices(visit: Visit) -> dict[str, str]:
    """What the reader has chosen. `a` is a session that waits for another to be compared with."""
    chosen = {name: visit.query.get(name, "") for name in ("q", "sort", "a", *_FILTERS)}
    for name, (_, options) in listing.MENUS.items():
        if chosen[name] and chosen[name] not in options:
            raise CurtError(f"`{name}` is one of {', '.join(options)}, not `{chosen[name]}`")
    return {name: value for name, value in chosen.items() if value}


def _first_step(sessions: list[Shelved]) -> list[Shelved]:
    size = 0
    for number, each in enumerate(sessions, 1):
        size += each.size
        if size > _BYTES_A_STEP:
            return sessions[:number]
    return sessions
