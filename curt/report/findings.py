"""An audit's rows as a page's tables, and the calls that they point at."""

from collections.abc import Iterator, Mapping
from itertools import islice
from numbers import Number
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from curt.report.wording import plain

if TYPE_CHECKING:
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


class FindingRow(NamedTuple):
    call: tuple[str, int] | None
    cells: list[FindingCell]


class FindingTable(NamedTuple):
    """One audit's rows, ready to print."""

    has_calls: bool  # if so, each row links to its call, and has no cells for `session` and `n`
    columns: list[FindingColumn]
    rows: list[FindingRow]


def table_of(result: "AuditResult", shown: slice) -> FindingTable:
    rows = result.rows[shown]
    has_calls = all(map(_call_of, rows))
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
        [FindingRow(_call_of(row), [cell(name, row[name]) for name in names]) for row in rows],
    )


def calls_found(report: "AuditReport") -> dict[str, set[int]]:
    """By session, the calls that a one-file page has room to show. Alerts come first."""
    found: dict[str, set[int]] = {}
    for session, n in islice(dict.fromkeys(_calls(report)), MOST_EXCERPTS):
        found.setdefault(session, set()).add(n)
    return found


def sessions_named(report: "AuditReport") -> set[str]:
    alerts = (*report.alerts, *report.acknowledged)
    return {session for session, _ in _calls(report)} | {alert.session for alert in alerts}


def _calls(report: "AuditReport") -> Iterator[tuple[str, int]]:
    yield from ((alert.session, alert.n) for alert in report.alerts if alert.n)
    for result in report.audits:
        yield from filter(None, map(_call_of, result.rows))


def _call_of(row: Mapping[str, Any]) -> tuple[str, int] | None:
    session, n = row.get("session"), row.get("n")
    return (session, n) if isinstance(session, str) and isinstance(n, int) else None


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
