"""`curt audit`: queries that live in commented .sql files.

A file's first comment line is its title. `-- level:` says how urgent its rows are, and
`-- chart: LABEL VALUE` names two columns to draw. `-- what: COLUMN` has the rows listed as
alerts, with that column as their text. Other leading comments describe it.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal, cast

from msgspec import Struct

from curt.auditor.alerts import ALERT_COLUMNS, Alert, alert_of, merge_alerts
from curt.auditor.database import connect
from curt.auditor.period import is_within, narrowed
from curt.auditor.sql import Connection, query, tables_named
from curt.errors import CurtError, did_you_mean
from curt.model.session import Session
from curt.sources.selection import Filter
from curt.store.acknowledgements import Acknowledgement, AlertKey
from curt.support.codec import read_text, text_of

Level = Literal["alert", "review", "info"]
LEVELS: tuple[Level, ...] = ("alert", "review", "info")
Acknowledged = Mapping[AlertKey, Acknowledgement]
CallIds = Mapping[tuple[str, int], str]  # by session and number
_ALL_TIME = Filter()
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

    def alert(
        self, row: Mapping[str, Any], acknowledgement: Acknowledgement | None = None
    ) -> Alert:
        return alert_of(self.name, text_of(row.get(self.what)), row, acknowledgement)


class AuditReport(Struct):
    """What the audits found. An acknowledged row is only in `acknowledged`."""

    sessions: int
    calls: int
    audits: list[AuditResult]
    alerts: list[Alert]
    acknowledged: list[Alert] = []

    @property
    def alert_count(self) -> int:
        """The number of alerts, plus the rows of alert-level audits that are not listed as such."""
        unlisted = (audit for audit in self.found("alert") if not audit.what)
        return len(self.alerts) + sum(len(audit.rows) for audit in unlisted)

    @property
    def is_partial(self) -> bool:
        """Whether an audit that raises alerts was left out, so that finding none proves nothing."""
        ran = {audit.name for audit in self.audits}
        return any(audit.name not in ran for audit in choose([], []) if audit.level == "alert")

    def alerts_from(self, audit: str) -> int:
        """How many alerts an audit has a part in. One call may have several of its rows."""
        return sum(any(reason.audit == audit for reason in alert.reasons) for alert in self.alerts)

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
    return tables_named("\n".join(["sessions", "calls", *(audit.sql for audit in audits)]))


def run_audits(
    connection: Connection,
    audits: Sequence[Audit],
    acknowledged: Acknowledged | None = None,
    period: Filter = _ALL_TIME,
) -> AuditReport:
    """Run audits. Those that list alerts see whole sessions, and the others only the period.

    An alert may rest on a call from before the period, while a total must leave that call out.
    """
    results = {at: _run(connection, audit) for at, audit in enumerate(audits) if audit.what}
    for result in results.values():
        result.rows[:] = [row for row in result.rows if is_within(period, row["ts"])]
    with narrowed(connection, period):
        totals = query(connection, "SELECT (SELECT count(*) FROM sessions), count(*) FROM calls")
        results |= {
            at: _run(connection, audit) for at, audit in enumerate(audits) if not audit.what
        }
    [(sessions, calls)] = totals.rows
    in_order = [results[at] for at in sorted(results)]
    dealt_with = _take_out(connection, in_order, acknowledged) if acknowledged else []
    new = (result.alert(row) for result in in_order if result.what for row in result.rows)
    return AuditReport(sessions, calls, in_order, merge_alerts(new), merge_alerts(dealt_with))


def audit_session(
    session: Session, acknowledged: Acknowledged | None = None, files: Sequence[Path] = ()
) -> AuditReport:
    """One session under the built-in audits of the level `alert`, and those in the files."""
    chosen = [*choose([], []), *map(read_audit, files)]
    with connect(session) as connection:
        alerting = [audit for audit in chosen if audit.level == "alert"]
        return run_audits(connection, alerting, acknowledged)


def keyed_alerts(report: AuditReport, session: Session) -> Iterator[tuple[AlertKey, Alert]]:
    """Each row of one session's report that can be acknowledged, with its key."""
    ids = {(session.id, call.n): call.id for call in session.calls}
    for result in report.audits:
        for row in result.rows:
            if key := _key_of(result, row, ids):
                yield key, result.alert(row)


def _take_out(
    connection: Connection, results: Sequence[AuditResult], acknowledged: Acknowledged
) -> list[Alert]:
    """Remove the rows that are acknowledged from the results, and return them as alerts."""
    sessions = [*{key.session for key in acknowledged}]
    calls = connection.execute(
        "SELECT session, n, id FROM calls WHERE session IN (SELECT unnest(?))", [sessions]
    )
    ids = {(session, n): id for session, n, id in calls.fetchall()}
    taken = []
    for result in results:
        new = []
        for row in result.rows:
            key = _key_of(result, row, ids)
            if key and key in acknowledged:
                taken.append(result.alert(row, acknowledged[key]))
            else:
                new.append(row)
        result.rows[:] = new
    return taken


def _key_of(audit: AuditHeading, row: Mapping[str, Any], ids: CallIds) -> AlertKey | None:
    """What names a row for good. None if it is no alert, or about no one call or message."""
    session, n = row.get("session"), row.get("n")
    if audit.level != "alert" or not isinstance(session, str):
        return None
    kind, secret = text_of(row.get("kind")), text_of(row.get("placeholder"))
    if isinstance(n, int) and (call := ids.get((session, n))):
        return AlertKey(session, call, audit.name, kind, secret)
    if n is None and audit.what:
        return AlertKey(session, "", audit.name, kind, secret or str(row["ts"]))
    return None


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
