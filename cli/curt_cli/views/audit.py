import shutil
from collections.abc import Iterator, Sequence
from typing import Any

from rich.text import Text

from curt.auditor.audits import AuditReport, AuditResult
from curt.report.wording import alerts, compact, count, plain, short_ids
from curt_cli.terminal import Cell, clip, line, table, wrap

_STYLES = {"alert": "bold red", "review": "bold yellow", "info": "bold"}
_MOST_EXAMPLES = 3


def draw_overview(report: AuditReport) -> Iterator[Text]:
    """One screen: every audit gets a line, and the room that is left goes to the most urgent."""
    findings, figures = report.found("alert", "review"), report.found("info")
    clean = [each.name for each in report.audits if not each.rows and each.level != "info"]
    nothing = [*wrap(Text(f"Nothing found: {', '.join(clean)}.", "green"), 0)] if clean else []
    room = shutil.get_terminal_size((80, 40)).lines - len(findings + figures) - len(nothing) - 5
    shown = _share(room, findings)
    yield from (_headline(report), Text())
    for each in findings:
        title = (
            f"{each.level.capitalize()}: {each.title} ({len(each.rows):,})",
            _STYLES[each.level],
        )
        yield Text.assemble(title, (f"  --only {each.name}", "dim"))
        yield from _rows(each, shown[each.name], labelled=True)
    yield from nothing
    if figures:
        yield from (Text(), *map(_gist, figures))


def draw_in_full(report: AuditReport) -> Iterator[Text]:
    yield Text(f"{count(report.sessions, 'session')}, {count(report.calls, 'call')}.")
    for each in report.audits:
        title = f"{each.title}: {len(each.rows):,}" if each.rows else f"{each.title}: none"
        yield from (Text(), line(title, _STYLES[each.level] if each.rows else "green"))
        yield from wrap(line(each.about, "dim"), 2) if each.about and each.rows else ()
        yield from _rows(each, len(each.rows), labelled=False)


def _headline(report: AuditReport) -> Text:
    style = "bold red" if report.alerts else "bold green"
    return Text(alerts(report.alerts, report.calls, report.sessions), style)


def _share(room: int, findings: Sequence[AuditResult]) -> dict[str, int]:
    shown = dict.fromkeys((each.name for each in findings), 0)
    for number in range(1, _MOST_EXAMPLES + 1):
        for each in findings:
            if len(each.rows) >= number and sum(shown.values()) < room:
                shown[each.name] = number
    return shown


def _rows(result: AuditResult, limit: int, labelled: bool) -> Iterator[Text]:
    """With no room for a header, a `labelled` number carries its column's name."""
    short = short_ids({str(row.get("session")) for row in result.rows})

    def cell(column: str, value: Any) -> Cell:
        if column == "session":
            return line(short[str(value)], "cyan")
        if isinstance(value, bool):
            return column * value if labelled else "yes" * value
        if isinstance(value, int):
            is_call, name = column == "n" or column.endswith("_n"), column.removesuffix("_n")
            label = f"{name}: " if labelled and column != "n" else ""
            return label + (f"#{value}" if is_call else f"{value:,}")
        return plain(value)[:500]

    rows = result.rows[:limit]
    numeric = {
        at
        for row in rows[:1]
        for at, value in enumerate(row.values())
        if type(value) in (int, float)
    }
    cells = [[cell(*pair) for pair in row.items()] for row in rows]
    headers = [] if labelled or not rows else result.columns
    return table(headers, cells, right=() if labelled else numeric, indent=2)


def _gist(result: AuditResult) -> Text:
    label, value = result.chart
    top = (f"{_tail(plain(row[label]))} {compact(row[value])}" for row in result.rows[:3])
    title = f"{result.title}, in {value}" if value == "seconds" else result.title
    return clip(Text.assemble((f"{title}: ", "bold"), line(", ".join(top))))


def _tail(label: str) -> str:
    is_path = " " not in label
    return label.replace("\\", "/").rpartition("/")[2] or label if is_path else label[:24]
