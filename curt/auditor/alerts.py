"""The rows of several audits as one list: an alert for each call, the most harmful first."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from msgspec import Struct

from curt.support.codec import integer_of, text_of

ALERT_COLUMNS = ("session", "n", "kind", "outcome", "harm", "ts", "project", "folder", "prompt")


class Reason(Struct, frozen=True):
    """What one audit found in a call."""

    audit: str
    kind: str
    what: str

    @property
    def label(self) -> str:
        kind = f"secret seen ({self.kind})" if self.audit == "secrets" else self.kind
        return kind[:1].upper() + kind[1:]


class Alert(Struct):
    """`n` is None for a message. The most harmful reason comes first."""

    session: str
    n: int | None
    outcome: str
    harm: int
    ts: datetime | None
    project: str
    folder: str
    prompt: str
    reasons: list[Reason]


def merge_alerts(rows: Iterable[tuple[str, str, Mapping[str, Any]]]) -> list[Alert]:
    """Each row comes after its audit's name, and the name of the column that says what happened."""
    merged: dict[object, Alert] = {}
    for alert in sorted((_alert_of(*each) for each in rows), key=_urgency, reverse=True):
        first = merged.setdefault((alert.session, alert.n or alert.ts), alert)
        if first is not alert:
            first.reasons += alert.reasons
    return list(merged.values())


def _alert_of(audit: str, what: str, row: Mapping[str, Any]) -> Alert:
    return Alert(
        session=text_of(row["session"]),
        n=integer_of(row["n"]),
        outcome=text_of(row["outcome"]),
        harm=integer_of(row["harm"]) or 0,
        ts=row["ts"] if isinstance(row["ts"], datetime) else None,
        project=text_of(row["project"]),
        folder=text_of(row["folder"]),
        prompt=text_of(row["prompt"]),
        reasons=[Reason(audit, text_of(row["kind"]), text_of(row[what]))],
    )


def _urgency(alert: Alert) -> tuple[bool, int, str]:
    """What ran outranks what was refused. Among equals, the latest comes first."""
    return alert.outcome != "refused", alert.harm, alert.ts.isoformat() if alert.ts else ""
