"""`--since` and `--until` in an audit, which go by the time of each call, message or request."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from curt.auditor import sql
from curt.auditor.sql import Connection
from curt.auditor.tables import TABLES
from curt.sources.selection import Filter


def is_within(period: Filter, time: object) -> bool:
    """Whether a row's time is in the period. A row with no time is, so that it is never hidden."""
    if not isinstance(time, datetime):
        return True
    ms = round(time.replace(tzinfo=time.tzinfo or UTC).timestamp() * 1000)
    return (period.since is None or ms >= period.since) and (
        period.until is None or ms < period.until
    )


@contextmanager
def narrowed(connection: Connection, period: Filter) -> Iterator[None]:
    """For a while, each table has only the rows of the period."""
    bounds = (("<", period.since), (">=", period.until))
    is_outside = " OR ".join(f"ts {sign} epoch_ms({ms})" for sign, ms in bounds if ms is not None)
    if not is_outside:
        yield
        return
    present = {name for (name,) in sql.query(connection, "SHOW TABLES").rows}
    sql.run(connection, "CREATE SCHEMA IF NOT EXISTS period")
    for name in present & TABLES.keys():
        if "ts" in TABLES[name].columns:
            rest = f"WHERE ({is_outside}) IS NOT TRUE"
        elif "n" in TABLES[name].columns:
            rest = f"ANTI JOIN (FROM main.calls WHERE {is_outside}) USING (session, n)"
        else:
            continue
        sql.run(connection, f"CREATE OR REPLACE VIEW period.{name} AS FROM main.{name} {rest}")
    sql.run(connection, "SET search_path = 'period,main'")
    try:
        yield
    finally:
        sql.run(connection, "RESET search_path")
