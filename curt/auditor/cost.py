"""`curt cost`: tokens and dollars, added up from the `usage` table."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from curt.auditor.database import tables_of
from curt.auditor.sql import Connection, literal, query
from curt.errors import CurtError, did_you_mean
from curt.model.prices import UNNAMED_MODEL
from curt.sources.selection import Filter, Report, Selection
from curt.support.workers import Workers

# What costs can be grouped by, in SQL. Days are in UTC, and a week is named by its Monday.
GROUPINGS = {
    "model": "model",
    "project": "nullif(project, '')",
    "repo": "repo",
    "user": '"user"',
    "session": "session",
    "day": "ts::date",
    "week": "date_trunc('week', ts)::date",
}
_PERIODS = ("day", "week")

# Two logs can hold one session, and the join must not multiply its requests.
_REQUESTS = "usage LEFT JOIN (SELECT DISTINCT ON (id) * FROM sessions) ON id = session"
_SUMS = f"""count(*), coalesce(sum(input_tokens), 0), coalesce(sum(output_tokens), 0),
    coalesce(sum(cache_read_tokens), 0), coalesce(sum(cache_write_tokens), 0),
    round(fsum(cost_usd), 9) AS usd,
    coalesce(list(DISTINCT coalesce(nullif(model, ''), {literal(UNNAMED_MODEL)})
        || coalesce(' (' || speed || ')', ''))
        FILTER (cost_usd IS NULL), []).list_sort()"""


class Spending(Struct, frozen=True):
    """The tokens and the cost of some requests to models."""

    requests: int
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    cost_usd: float | None  # without the unpriced models. None if no request has a price
    unpriced_models: list[str]


class Bill(Struct, frozen=True):
    """What the sessions spent, in groups and in total."""

    by: list[str]  # keys of `GROUPINGS`
    # A key has a value for each of `by`. Sorted by period, and then the most expensive first.
    groups: dict[tuple[Any, ...], Spending]
    total: Spending
    sessions: int
    sessions_without_usage: list[str]


def bill(selection: Selection, by: Sequence[str], report: Report, workers: Workers) -> Bill:
    """What the sessions spent between the filter's `since` and `until`."""
    by = [*dict.fromkeys(by)]
    for name in by:
        if name not in GROUPINGS:
            hint = did_you_mean(name, GROUPINGS) or f"choose from {', '.join(GROUPINGS)}"
            raise CurtError(f"costs cannot be grouped by `{name}`", hint)
    with tables_of(selection, ["sessions", "usage"], report, workers) as connection:
        groups = _add_up(connection, by, selection.keep)
        total = _add_up(connection, [], selection.keep)[()]
        sessions = query(
            connection, "SELECT DISTINCT id, id IN (SELECT session FROM usage) FROM sessions"
        ).rows
    without_usage = sorted(id for id, has_usage in sessions if not has_usage)
    return Bill(by, groups, total, len(sessions), without_usage)


def _add_up(connection: Connection, by: list[str], keep: Filter) -> dict[tuple[Any, ...], Spending]:
    keys = [GROUPINGS[name] for name in by]
    periods = [GROUPINGS[name] for name in by if name in _PERIODS]
    bounds = {">=": keep.since, "<": keep.until}
    window = [f"epoch_ms(ts) {op} {ms}" for op, ms in bounds.items() if ms is not None]
    found = query(
        connection,
        f"""SELECT {", ".join([*keys, _SUMS])} FROM {_REQUESTS if by else "usage"}
        WHERE {" AND ".join(["true", *window])} OR ts IS NULL
        GROUP BY ({", ".join(keys)}) ORDER BY {", ".join([*periods, "usd DESC", *keys])}""",
    )
    return {row[: len(by)]: Spending(*row[len(by) :]) for row in found.rows}
