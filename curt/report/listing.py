"""The viewer's list of sessions: its rows, its menus, and the lines that a search finds."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from math import fsum
from typing import NamedTuple

from msgspec import Struct

from curt.auditor.search import Hit, Source, TextSearch
from curt.model.prices import Cost, session_cost
from curt.model.session import Session
from curt.model.summary import SessionInfo, summarise
from curt.model.timeline import RecordedMessage
from curt.report.frame import anchor
from curt.report.wording import opening, whereabouts

# By query parameter: the label for no choice, and a label for each value.
Menus = dict[str, tuple[str, dict[str, str]]]
MENUS: Menus = {
    "days": ("Any time", {"1": "Last 24 hours", "7": "Last 7 days", "30": "Last 30 days"}),
    "with": ("Any outcome", {"denials": "With denials or refusals", "failures": "With failures"}),
    "sort": ("Latest first", {"cost": "Highest cost first", "calls": "Most calls first"}),
}
_TITLE_CHARS = 140
_LINES_A_TERM = 3


class ListedSession(Struct, frozen=True, gc=False):
    """One row of the list."""

    info: SessionInfo
    ended: int
    denied: int
    cost: Cost | None  # None if no usage is recorded

    @property
    def usd(self) -> float | None:
        return self.cost.usd if self.cost else None


class FoundLine(NamedTuple):
    """A line of a session that matches the search."""

    n: int  # the number of the latest call
    row: str  # the anchor of its call or message
    label: str
    pieces: list[str]  # every second one is a match


class ListTotals(NamedTuple):
    """The sums over all listed sessions."""

    sessions: int
    calls: int
    usd: float | None  # leaves out `unpriced_models` and the sessions `without_usage`
    unpriced_models: list[str]
    without_usage: int


class Listing(Struct, frozen=True):
    """All that the page of sessions shows."""

    chosen: Mapping[str, str]  # the URL's query
    rows: Sequence[ListedSession]
    is_complete: bool
    totals: ListTotals | None = None
    menus: Menus = {}
    hits: Mapping[str, Sequence[FoundLine]] = {}
    compared: ListedSession | None = None  # the first of two being picked for a diff
    is_empty: bool = False
    alerts: Mapping[str, int] = {}  # how many are new, by session
    acknowledged: Mapping[str, int] = {}


def listed(session: Session) -> ListedSession:
    info = summarise(session)
    info.title = opening(info.title, _TITLE_CHARS)
    denied = sum(bool(c.verdict and c.verdict.action == "deny") for c in session.own_calls)
    return ListedSession(info, session.ended, denied, session_cost(session))


def totals_of(rows: Sequence[ListedSession]) -> ListTotals:
    costs = [row.cost for row in rows if row.cost]
    amounts = [cost.usd for cost in costs if cost.usd is not None]
    return ListTotals(
        sessions=len(rows),
        calls=sum(row.info.calls for row in rows),
        usd=fsum(amounts) if amounts else None,
        unpriced_models=sorted({model for cost in costs for model in cost.unpriced_models}),
        without_usage=len(rows) - len(costs),
    )


def menus_of(rows: Sequence[ListedSession]) -> Menus:
    """The filter menus. A project is shown by its name, or by its path if names clash."""
    names = {path: whereabouts(path, "") for path in {row.info.project for row in rows} if path}
    uses = Counter(names.values())
    labels = {path: name if uses[name] == 1 else path for path, name in names.items()}
    projects = dict(sorted(labels.items(), key=lambda item: item[1].lower()))
    agents = {agent: agent for agent in sorted({row.info.agent for row in rows}) if agent}
    return {"project": ("Any project", projects), "agent": ("Any agent", agents), **MENUS}


def terms_in(search: str) -> tuple[str, ...]:
    """Each word and each quoted phrase, as `search.js` reads them."""
    found = re.findall(r'["“”]([^"“”]*)["“”]?|(\S+)', search)
    terms = (" ".join((phrase or word).split()) for phrase, word in found)
    return tuple(dict.fromkeys(filter(None, terms)))


def is_named(info: SessionInfo, terms: Sequence[str]) -> bool:
    """Whether the search is for the start of the session's id."""
    return len(terms) == 1 and len(terms[0]) >= 6 and info.id.startswith(terms[0])


def lines_with(terms: Sequence[str], session: Session) -> list[FoundLine]:
    """The first few lines with each term, if the session has them all."""
    found: dict[tuple[int, str, str | None, int], tuple[Source, Hit]] = {}
    for term in terms:
        search = TextSearch(term, ignore_case=True, is_fixed=True, limit=_LINES_A_TERM)
        if not (hits := search.hits_with_sources(session)):
            return []
        found |= {(source.n, hit.place, hit.field, hit.line): (source, hit) for source, hit in hits}
    marked = re.compile(f"({'|'.join(map(re.escape, terms))})", re.IGNORECASE)
    lines = []
    for source, hit in found.values():
        if isinstance(source, RecordedMessage):
            n, link, label = source.after, anchor(session.id, f"message{source.n}"), hit.place
        else:
            n, link, label = source.n, anchor(session.id, source.n), f"#{source.n} {hit.place}"
        lines.append(FoundLine(n, link, label, marked.split(hit.text.strip())))
    return sorted(lines, key=lambda line: line.n)
