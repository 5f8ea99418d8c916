import shutil
from collections.abc import Iterator, Sequence
from typing import Any

from rich.text import Text

from curt.auditor.audits import AuditReport, AuditResult
from curt.report.wording import alerts, compact, count, plain, short_ids
from curt_cli.terminal import Cell, clip, line, table, wrap
from curt_cli.views.rows import numeric_columns

_STYLES = {"alert": "bold red", "review": "bold yellow", "info": "bold"}
_MAX_EXAMPLES = 3


def draw_overview(report: AuditReport) -> Iterator[Text]:
    """One screen: a line for each audit, then examples of the most urgent as far as they fit."""
    flagged = report.found("alert", "review")
    figures = report.found("info")
    clean = [each.name for each in report.audits if not each.rows and each.level != "info"]
    all_clear = [*wrap(Text(f"Nothing found: {', '.join(clean)}.", "green"), 0)] if clean else []
    room = shutil.get_terminal_size((80, 40)).lines - len(flagged + figures) - len(all_clear) - 5
    shown = _examples_that_fit(room, flagged)
    style = "bold red" if report.alerts else "bold green"
    yield from (Text(alerts(report.alerts, report.calls, report.sessions), style), Text())
    for each in flagged:
        title = f"{each.level.capitalize()}: {each.title} ({len(each.rows):,})"
        yield Text.assemble((title, _STYLES[each.level]), (f"  --only {each.name}", "dim"))
        yield from _rows(each, shown[each.name], labelled=True)
    yield from all_clear
    if figures:
        yield from (Text(), *map(_top_three, figures))


def draw_in_full(report: AuditReport) -> Iterator[Text]:
    yield Text(f"{count(report.sessions, 'session')}, {count(report.calls, 'call')}.")
    for each in report.audits:
        title = f"{each.title}: {len(each.rows):,}" if each.rows else f"{each.title}: none"
        yield from (Text(), line(title, _STYLES[each.level] if each.rows else "green"))
        if each.about and each.rows:
            yield from wrap(line(each.about, "dim"), 2)
        yield from _rows(each, len(each.rows), labelled=False)


def _examples_that_fit(room: int, flagged: Sequence[AuditResult]) -> dict[str, int]:
    shown = dict.fromkeys((each.name for each in flagged), 0)
    for number in range(1, _MAX_EXAMPLES + 1):
        for each in flagged:
            if len(each.rows) >= number and sum(shown.values()) < room:
                shown[each.name] = number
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
        return plain(value)[:500]

    rows = result.rows[:limit]
    numeric = numeric_columns([list(row.values()) for row in rows])
    cells = [[cell(*pair) for pair in row.items()] for row in rows]
    headers = [] if labelled or not rows else result.columns
    return table(headers, cells, right=() if labelled else numeric, indent=2)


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
