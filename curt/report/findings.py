"""An audit's rows as a page's tables, and the calls that they point at."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from numbers import Number
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from curt.model.events import PLACEHOLDER
from curt.report.frame import PageFrame, address, anchor
from curt.report.wording import plain

if TYPE_CHECKING:
    from curt.auditor.alerts import Alert
    from curt.auditor.audits import AuditReport, AuditResult

ROWS_IN_ONE_FILE = slice(5000)
MOST_EXCERPTS = 1000
_LONGEST_WORD = 15

_HEADINGS = {
    "n": "Call",
    "ts": "Time (UTC)",
    "denied_n": "Denied call",
    "failed_n": "Failed call",
    "then_ran": "What ran instead",
    "at_most": "May include a wait",
    "cost_usd": "Cost (USD)",
}


class FindingCell(NamedTuple):
    text: str
    percent: float | None = None  # the length of its bar, in the column that is charted


class FindingColumn(NamedTuple):
    heading: str
    style: Literal["figure", "word", "long"]


class FindingPlace(NamedTuple):
    session: str
    n: int | None  # None for a message
    mark: str  # the placeholders of the secrets that were found there


class FindingRow(NamedTuple):
    place: FindingPlace | None
    cells: list[FindingCell]


class FindingTable(NamedTuple):
    """One audit's rows, ready to print."""

    has_calls: bool  # if so, each row links to its call, and has no cells for `session` and `n`
    columns: list[FindingColumn]
    rows: list[FindingRow]


def table_of(result: "AuditResult", shown: slice) -> FindingTable:
    rows = result.rows[shown]
    has_calls = all(map(_place_of, rows))
    label, charted = result.chart or (None, None)
    names = [name for name in result.columns if not (has_calls and name in ("session", "n"))]
    names.sort(key=lambda name: name != label)
    amounts = [row[charted] for row in rows] if charted else []
    top = max(map(float, filter(_is_figure, amounts)), default=0)

    def cell(name: str, value: Any) -> FindingCell:
        has_bar = name == charted and top > 0 and _is_figure(value)
        return FindingCell(_text(value), max(100 * float(value) / top, 0) if has_bar else None)

    return FindingTable(
        has_calls,
        [_column(name, [row[name] for row in rows]) for name in names],
        [FindingRow(_place_of(row), [cell(name, row[name]) for name in names]) for row in rows],
    )


def calls_found(report: "AuditReport") -> dict[str, dict[int, str]]:
    """By session, the calls that a one-file page has room to show, with their marks."""
    found: dict[str, dict[int, str]] = {}
    calls = dict.fromkeys((session, n, mark) for session, n, mark in _places(report) if n)
    for session, n, mark in islice(calls, MOST_EXCERPTS):
        marks = found.setdefault(session, {})
        marks[n] = f"{marks.get(n, '')} {mark}".strip()
    return found


def sessions_named(report: "AuditReport") -> set[str]:
    places = (*_places(report), *map(place_of_alert, report.acknowledged))
    return {place.session for place in places}


def link(frame: PageFrame, session: str, n: int | None, mark: str) -> str:
    """The viewer's address for a place, with its mark in view."""
    if not mark:
        return frame.link(session, n)
    if not n:
        return address("session", id=session, find=mark) + "#timeline"
    return f"{address('session', id=session, call=n, whole=n, mark=mark)}#{anchor(session, n)}"


def place_of_alert(alert: "Alert") -> FindingPlace:
    texts = (reason.what for reason in alert.reasons)
    return FindingPlace(alert.session, alert.n, _placeholders(texts))


def _places(report: "AuditReport") -> Iterator[FindingPlace]:
    """Those of the alerts come first."""
    yield from map(place_of_alert, report.alerts)
    for result in report.audits:
        if not result.what:
            yield from filter(None, map(_place_of, result.rows))


def _place_of(row: Mapping[str, Any]) -> FindingPlace | None:
    session, n = row.get("session"), row.get("n")
    mark = _placeholders([plain(row.get("context"))])
    if isinstance(session, str) and (isinstance(n, int) or (n is None and mark)):
        return FindingPlace(session, n, mark)
    return None


def _placeholders(texts: Iterable[str]) -> str:
    found = (match[0] for text in texts for match in re.finditer(PLACEHOLDER, text))
    return " ".join(dict.fromkeys(found))


def _column(name: str, values: list[Any]) -> FindingColumn:
    words = _HEADINGS.get(name, name.replace("_", " "))
    heading = words[:1].upper() + words[1:]
    if any(map(_is_figure, values)):
        return FindingColumn(heading, "figure")
    is_short = all(len(_text(value)) <= _LONGEST_WORD for value in values)
    return FindingColumn(heading, "word" if is_short else "long")


def _is_figure(value: object) -> bool:
    return isinstance(value, Number) and not isinstance(value, bool)


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else ""
    return f"{value:,}" if isinstance(value, int) else plain(value)[:500]
