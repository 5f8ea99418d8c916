"""The viewer's list of sessions: its rows, its totals and its menus."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import fsum
from typing import NamedTuple

from msgspec import Struct

from curt.model.prices import Cost, session_cost
from curt.model.session import Session
from curt.model.summary import SessionInfo, summarise
from curt.report.search import FoundLine
from curt.report.wording import opening, whereabouts

# By query parameter: the label for no choice, and a label for each value.
Menus = dict[str, tuple[str, dict[str, str]]]
MENUS: Menus = {
    "days": ("Any time", {"1": "Last 24 hours", "7": "Last 7 days", "30": "Last 30 days"}),
    "with": ("Any outcome", {"denials": "With denials or refusals", "failures": "With failures"}),
    "sort": ("Latest first", {"cost": "Highest cost first", "calls": "Most calls first"}),
}
_TITLE_CHARS = 140


class ListedSession(Struct, frozen=True, gc=False):
    """One row of the list."""

    info: SessionInfo
    ended: int
    denied: int
    cost: Cost | None  # None if no usage is recorded

    @property
    def usd(self) -> float | None:
        return self.cost.usd if self.cost else None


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


def is_named(info: SessionInfo, search: str) -> bool:
    """Whether the search is for the start of the session's id."""
    return len(search) >= 6 and info.id.startswith(search)
