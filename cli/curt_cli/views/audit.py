"""`curt audit` in a terminal."""

import shutil
import sys
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from rich.text import Text

from curt.auditor.alerts import Alert, merge_alerts
from curt.auditor.audits import AuditReport, AuditResult
from curt.report.wording import (
    acknowledgements,
    audit_headline,
    compact,
    count,
    plain,
    reviewers,
    short_ids,
    whereabouts,
)
from curt_cli.output import numeric_columns
from curt_cli.terminal import STYLES, Cell, clip, line, local_time, table, width, wrap

_STYLES = {"alert": "bold red", "review": "bold yellow", "info": "bold"}
_MAX_EXAMPLES = 3


def draw_overview(report: AuditReport) -> Iterator[Text]:
    """One screen. Alerts get the room first, then the figures, then examples for review."""
    reviews = report.found("review")
    clean = [result.name for result in report.audits if not result.rows and result.level != "info"]
    all_clear = [*wrap(Text(f"Nothing found: {', '.join(clean)}.", "green"), 0)] if clean else []
    room = shutil.get_terminal_size((80, 40)).lines - len(reviews) - 1
    top = [*_headline(report), Text(), *_alerts_that_fit(room - 2, report)]
    figures = [Text(), *map(_top_three, report.found("info"))]
    room -= len(top)
    bottom: list[Text] = []
    for part in (all_clear, figures):
        if len(bottom) + len(part) <= room:
            bottom += part
    shown = _examples_that_fit(room - len(bottom), reviews)
    yield from top
    for result in reviews:
        title = f"Review: {result.title} ({len(result.rows):,})"
        yield Text.assemble((title, _STYLES["review"]), (f"  --only {result.name}", "dim"))
        yield from _rows(result, shown[result.name], labelled=True)
    yield from bottom


def draw_alerts(report: AuditReport) -> Iterator[Text]:
    yield from (*_headline(report), Text())
    for lines in _alerts(report.alerts):
        yield from lines


def draw_in_full(report: AuditReport) -> Iterator[Text]:
    yield Text(f"{count(report.sessions, 'session')}, {count(report.calls, 'call')}.")
    yield from _count_of_acknowledged(report)
    for result in report.audits:
        title = f"{result.title}: {len(result.rows):,}" if result.rows else f"{result.title}: none"
        yield from (Text(), line(title, _STYLES[result.level] if result.rows else "green"))
        if result.about and result.rows:
            yield from wrap(line(result.about, "dim"), 2)
        if result.what:
            for lines in _alerts(merge_alerts(map(result.alert, result.rows))):
                yield from lines
        else:
            yield from _rows(result, len(result.rows), labelled=False)


def draw_dealt_with(report: AuditReport) -> Iterator[Text]:
    yield from (Text(), Text(f"Acknowledged: {len(report.acknowledged):,}", "bold"))
    for lines in _alerts(report.acknowledged, "bold"):
        yield from lines


def draw_acknowledged(found: Sequence[Alert], by: str) -> Iterator[Text]:
    """What `curt ack` has just marked."""
    merged = merge_alerts(found)
    yield line(f"Acknowledged {count(len(merged), 'alert')} as {by}.")
    for alert in merged:
        call = f"#{alert.n} " if alert.n else ""
        for reason in alert.reasons:
            yield clip(line(f"  {call}{reason.label}: {reason.what[:500]}".removesuffix(": ")))


def _count_of_acknowledged(report: AuditReport) -> Iterator[Text]:
    if found := report.acknowledged:
        words = line(f"{len(found):,} acknowledged by {reviewers(found)}")
        yield Text.assemble(words, ("  --acknowledged", "dim"))


def _headline(report: AuditReport) -> Iterator[Text]:
    quiet = "bold" if report.is_partial else "bold green"
    yield Text(audit_headline(report), "bold red" if report.alert_count else quiet)
    yield from _count_of_acknowledged(report)


def _alerts_that_fit(room: int, report: AuditReport) -> list[Text]:
    """The most harmful alerts, at least one, and where to find the rest."""
    if not report.alerts:
        return []
    shown: list[Text] = []
    left = len(report.alerts)
    for lines in _alerts(report.alerts):
        if shown and len(shown) + len(lines) > room - 2:
            shown.append(Text(f"And {left:,} more: --alerts lists them all.", "dim"))
            break
        shown += lines
        left -= 1
    return [*shown, Text()]


def _alerts(found: Sequence[Alert], style: str = "bold red") -> Iterator[list[Text]]:
    """The lines of each alert: what happened, then when and where, then what had been asked."""
    short = short_ids({alert.session for alert in found})
    for alert in found:
        lines = [
            Text.assemble(line(f"{reason.label}: ", style), line(reason.what[:500]))
            for reason in alert.reasons[:_MAX_EXAMPLES]
        ]
        notes = dict.fromkeys(reason.note for reason in alert.reasons[:_MAX_EXAMPLES])
        lines += [line(f"  {note}") for note in notes if note]
        if more := alert.reasons[_MAX_EXAMPLES:]:
            lines[-1] = line(f"And {len(more) + 1} more in this call", "red")
        facts = [
            line(alert.ending, STYLES.get(alert.outcome, "")),
            Text(local_time(alert.ts and alert.ts.replace(tzinfo=alert.ts.tzinfo or UTC))),
            line(short[alert.session] + (f" #{alert.n}" if alert.n else ""), "cyan"),
            line(whereabouts(alert.project, alert.folder)),
        ]
        lines.append(Text("  ") + Text("  ").join(fact for fact in facts if fact))
        if alert.prompt:
            lines.append(Text("  ") + line(f"> {' '.join(alert.prompt.split())}", "dim"))
        remedy = [line(f"  {alert.remedy}", "bold")] if alert.remedy else []
        for said in acknowledgements(alert):
            remedy += wrap(line(said, "green"), 2)
        yield [*map(clip, lines), *remedy]  # a command that is cut would be of no use


def _examples_that_fit(room: int, flagged: Sequence[AuditResult]) -> dict[str, int]:
    shown = dict.fromkeys((result.name for result in flagged), 0)
    for number in range(1, _MAX_EXAMPLES + 1):
        for result in flagged:
            if len(result.rows) >= number and sum(shown.values()) < room:
                shown[result.name] = number
    return shown


def _rows(result: AuditResult, limit: int, labelled: bool) -> Iterator[Text]:
    """An audit's table. If `labelled`, it has no header, and values name their column."""
    short = short_ids({str(row.get("session")) for row in result.rows})

    def cell(column: str, value: Any) -> Cell:
        if column == "session":
            return line(short[str(value)], "cyan")
        if isinstance(value, bool):
            return (column if labelled else "yes") if value else ""
        if isinstance(value, int):
            is_call = column == "n" or column.endswith("_n")
            label = f"{column.removesuffix('_n')}: " if labelled and column != "n" else ""
            return label + (f"#{value}" if is_call else f"{value:,}")
        if isinstance(value, datetime):
            return local_time(value.replace(tzinfo=value.tzinfo or UTC))
        return plain(value)[:500]

    rows = result.rows[:limit]
    numeric = numeric_columns([list(row.values()) for row in rows])
    cells = [[cell(*pair) for pair in row.items()] for row in rows]
    headers = [] if labelled or not rows else result.columns
    lines = [*table(headers, cells, right=() if labelled else numeric, indent=2)]
    if labelled:
        return map(clip, lines)
    if sys.stdout.isatty() and any(text.cell_len > width() for text in lines):
        return _records(headers, cells)
    return iter(lines)


def _records(headers: Sequence[str], rows: Sequence[Sequence[Cell]]) -> Iterator[Text]:
    """Rows that are too wide for a table, each as a paragraph of named values."""
    for row in rows:
        paragraph = [Text()]
        for name, value in zip(headers, row, strict=True):
            if not value:
                continue
            text = line(value) if isinstance(value, str) else value
            field = Text.assemble("  ", line(f"{name}: ", "dim"), text)
            if paragraph[-1] and paragraph[-1].cell_len + field.cell_len > width():
                paragraph.append(Text())
            paragraph[-1] += field
        yield from (Text(), *map(clip, paragraph))


def _top_three(result: AuditResult) -> Text:
    label, value = result.chart
    top = (f"{_short_label(plain(row[label]))} {compact(row[value])}" for row in result.rows[:3])
    title = f"{result.title}, in {value}" if value == "seconds" else result.title
    return clip(Text.assemble((f"{title}: ", "bold"), line(", ".join(top))))


def _short_label(label: str) -> str:
    """The start of a phrase, or the last part of a path."""
    if " " in label:
        return label[:24]
    return label.replace("\\", "/").rpartition("/")[2] or label
