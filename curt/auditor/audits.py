"""`curt audit`: queries that live in commented .sql files.

A file's first comment line is its title. `-- level:` says how urgent its rows are, and
`-- chart: LABEL VALUE` names two columns to draw. `-- what: COLUMN` has the rows listed as
alerts, with that column as their text. Other leading comments describe it.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal, cast

from msgspec import Struct

from curt.auditor.alerts import ALERT_COLUMNS, Alert, merge_alerts
from curt.auditor.sql import Connection, query, tables_named
from curt.errors import CurtError, did_you_mean
from curt.support.codec import read_text

Level = Literal["alert", "review", "info"]
LEVELS: tuple[Level, ...] = ("alert", "review", "info")
_FOLDER = Path(__file__).with_name("queries")


class AuditHeading(Struct, frozen=True):
    """What an audit's leading comments say."""

    name: str
    title: str
    level: Level
    about: str
    chart: list[str]  # the columns of the label and the value, or empty
    what: str  # the column with an alert's text, or empty if its rows are not alerts


class Audit(AuditHeading, frozen=True):
    sql: str


class AuditResult(AuditHeading, frozen=True):
    columns: list[str]
    rows: list[dict[str, Any]]


class AuditReport(Struct):
    sessions: int
    calls: int
    audits: list[AuditResult]
    alerts: list[Alert]

    @property
    def alert_count(self) -> int:
        """The number of alerts, plus the rows of alert-level audits that are not listed as such."""
        unlisted = (audit for audit in self.found("alert") if not audit.what)
        return len(self.alerts) + sum(len(audit.rows) for audit in unlisted)

    def found(self, *levels: Level) -> list[AuditResult]:
        return [audit for audit in self.audits if audit.rows and audit.level in levels]


def read_audit(path: Path) -> Audit:
    sql = read_text(path)
    lines = (line.strip() for line in sql.split("\n") if line.strip())
    comments = [line[2:].strip() for line in takewhile(lambda line: line.startswith("--"), lines)]
    pairs = (re.fullmatch(r"(level|chart|what): *(.*)", line) for line in comments)
    settings = {pair[1]: pair[2] for pair in pairs if pair}
    prose = [line for line in comments if line and line.partition(":")[0] not in settings]
    level = settings.get("level", "alert")
    chart = settings.get("chart", "").split()
    if level not in LEVELS:
        raise CurtError(f"{path}: the level is alert, review or info, not `{level}`")
    if len(chart) not in (0, 2):
        raise CurtError(f"{path}: a chart takes two columns", "write `-- chart: LABEL VALUE`")
    title, *about = prose or [path.stem]
    return Audit(
        name=path.stem,
        title=title,
        level=cast("Level", level),
        about=" ".join(about),
        chart=chart,
        what=settings.get("what", "") if level == "alert" else "",
        sql=sql,
    )


def choose(names: Sequence[str], files: Sequence[Path]) -> list[Audit]:
    """The built-in audits whose names start like these, and the files. With neither, all."""
    built_in = [read_audit(path) for path in sorted(_FOLDER.glob("*.sql"))]
    built_in.sort(key=lambda audit: LEVELS.index(audit.level))
    for name in names:
        if not any(audit.name.startswith(name) for audit in built_in):
            hint = did_you_mean(name, [audit.name for audit in built_in])
            raise CurtError(f"there is no audit `{name}`", hint or "`curt audit --list` names them")
    starts = tuple(names) if names or files else ("",)
    return [
        *(audit for audit in built_in if audit.name.startswith(starts)),
        *map(read_audit, files),
    ]


def tables_for(audits: Iterable[Audit]) -> list[str]:
    return tables_named("\n".join(["sessions", *(audit.sql for audit in audits)]))


def run_audits(connection: Connection, audits: Sequence[Audit]) -> AuditReport:
    totals = query(connection, "SELECT count(*), coalesce(sum(calls), 0) FROM sessions")
    [(sessions, calls)] = totals.rows
    results = [_run(connection, audit) for audit in audits]
    rows = ((audit.name, audit.what, row) for audit in results if audit.what for row in audit.rows)
    return AuditReport(sessions, calls, results, merge_alerts(rows))


def _run(connection: Connection, audit: Audit) -> AuditResult:
    try:
        columns, rows = query(connection, audit.sql)
    except CurtError as error:
        raise CurtError(f"audit `{audit.name}`: {error.message}", error.hint) from None
    if absent := next((name for name in audit.chart if name not in columns), None):
        raise CurtError(f"audit `{audit.name}` has no column `{absent}` to chart")
    needed = (audit.what, *ALERT_COLUMNS) if audit.what else ()
    if absent := next((name for name in needed if name not in columns), None):
        message = f"audit `{audit.name}` has no column `{absent}`, which an alert needs"
        raise CurtError(message, "select it, or take out the `-- what:` line")
    records = [dict(zip(columns, row, strict=True)) for row in rows]
    heading = {name: getattr(audit, name) for name in AuditHeading.__struct_fields__}
    return AuditResult(**heading, columns=columns, rows=records)
