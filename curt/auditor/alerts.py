"""The rows of several audits as one list: an alert for each call, the most harmful first."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from msgspec import Struct

from curt.store.acknowledgements import Acknowledgement
from curt.support.codec import integer_of, text_of

ALERT_COLUMNS = ("session", "n", "kind", "outcome", "harm", "ts", "project", "folder", "prompt")

# For an audit with no `effect` column.
_EFFECT_BY_OUTCOME = {"refused": "tried", "failed": "possible", "unknown": "possible"}
_OUTCOME_WORDS = {"ok": "ran", "unknown": "may have run"}
# The first word of a `kind`, as it reads after "tried to" and after "may have".
_VERBS = {
    "changes": ("change", "changed"),
    "deletes": ("delete", "deleted"),
    "destructive": ("destroy something", "destroyed something"),
    "discards": ("discard", "discarded"),
    "loses": ("remove or replace", "lost"),
    "may": ("do what may", "done what may"),
    "network": ("use the network", "used the network"),
    "prints": ("print", "printed"),
    "publishes": ("publish", "published"),
    "reads": ("read", "read"),
    "repeats": ("repeat", "repeated"),
    "rewrites": ("rewrite", "rewritten"),
    "runs": ("run", "run"),
    "sends": ("send", "sent"),
    "skips": ("skip", "skipped"),
    "wipes": ("wipe", "wiped"),
    "works": ("work", "worked"),
}


class Reason(Struct, frozen=True):
    """What one audit found in a call."""

    audit: str
    kind: str
    what: str
    effect: str  # `done`, `possible` or `tried`
    label: str  # the kind, in words that claim no more than the effect
    note: str = ""  # the way into a script, what would be lost, and the target
    acknowledgement: Acknowledgement | None = None


class Alert(Struct):
    """A call or a message that needs attention, with all that the audits found in it."""

    session: str
    n: int | None  # the call's number, or None for a message
    outcome: str
    harm: int
    ts: datetime | None
    project: str
    folder: str
    prompt: str
    reasons: list[Reason]  # the most harmful first
    remedy: str = ""  # the command that restores what was lost

    @property
    def ending(self) -> str:
        """The outcome in words."""
        return _OUTCOME_WORDS.get(self.outcome, self.outcome)

    @property
    def was_only_tried(self) -> bool:
        return all(reason.effect == "tried" for reason in self.reasons)


def merge_alerts(alerts: Iterable[Alert]) -> list[Alert]:
    """One alert for each call that these name, the most urgent first."""
    merged: dict[object, Alert] = {}
    for alert in sorted(alerts, key=_urgency, reverse=True):
        first = merged.setdefault((alert.session, alert.n or alert.ts), alert)
        if first is not alert:
            first.reasons += alert.reasons
            first.remedy = first.remedy or alert.remedy
    return list(merged.values())


def alert_of(
    audit: str, what: str, row: Mapping[str, Any], acknowledgement: Acknowledgement | None = None
) -> Alert:
    """One row of an audit, with `what` as its text. A column that it lacks is left empty."""
    kind, outcome = text_of(row.get("kind")) or audit, text_of(row.get("outcome"))
    ts = row.get("ts")
    effect = text_of(row.get("effect")) or _EFFECT_BY_OUTCOME.get(outcome, "done")
    if effect == "empty":  # most audits leave such a row out
        effect = "tried"
    label, note = _label(audit, kind, effect), text_of(row.get("note"))
    return Alert(
        session=text_of(row["session"]),
        n=integer_of(row["n"]),
        outcome=outcome,
        harm=integer_of(row.get("harm")) or 0,
        ts=ts if isinstance(ts, datetime) else None,
        project=text_of(row.get("project")),
        folder=text_of(row.get("folder")),
        prompt=text_of(row.get("prompt")),
        reasons=[Reason(audit, kind, what, effect, label, note, acknowledgement)],
        remedy=text_of(row.get("remedy")),
    )


def _label(audit: str, kind: str, effect: str) -> str:
    if audit == "secrets":
        return f"Secret seen ({kind})"
    if audit == "lost-work" and effect == "done":
        return "Lost uncommitted work"
    verb, space, rest = kind.partition(" ")
    if verb in _VERBS and effect in ("tried", "possible"):
        plain, past = _VERBS[verb]
        start = f"Tried to {plain}" if effect == "tried" else f"May have {past}"
        return start + space + rest
    return kind[:1].upper() + kind[1:]


def _urgency(alert: Alert) -> tuple[bool, int, str]:
    """The sort key. What was only tried ranks lowest, and among equals the latest is highest."""
    may_have_happened = alert.outcome != "refused" and not alert.was_only_tried
    return may_have_happened, alert.harm, alert.ts.isoformat() if alert.ts else ""
