"""A replay, a comparison of policies, an audit or a session's summary as a pull-request comment."""

import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from curt.auditor.alerts import Alert
from curt.auditor.summary import SessionSummary
from curt.policy.comparison.compare import Comparison, Difference
from curt.policy.comparison.examples import Example
from curt.replayer.replay import Replay, ReplayedCall
from curt.report import findings, policy_diff, tables, verdicts
from curt.report.summary import Point, alert_points, overview, topics
from curt.report.wording import audit_headline, plain, reviewers, safe, short_ids, whereabouts

if TYPE_CHECKING:
    from curt.auditor.audits import AuditReport, AuditResult

_MAX_CHARACTERS = 60_000  # GitHub takes 65,536
_MARKUP = r"[!#$&*<>@\[-`|~]|:(?=//)|(?<=www)\."
_NOT_PLAIN = re.compile(rf"{_MARKUP}|[^ -~]")
_MAX_CELL_CHARACTERS = 45_000
_CALLS_PER_GROUP = 10
_MOST_CHANGES = 50
_MOST_FINDINGS = 150


def replay(report: Replay) -> str:
    parts = [f"### {verdicts.headline(report)}", verdicts.other_counts(report)]
    short = short_ids({call.session for call in report.calls})
    sections = [_section(group, short) for group in verdicts.groups(report)]
    parts += [_changes(report), _causes(report), *sections, _stops(report), _rules(report)]
    return _comment(parts, "html")


def comparison(report: Comparison) -> str:
    parts = [f"### {policy_diff.headline(report)}"]
    parts += [_difference("Looser", difference) for difference in report.looser]
    for rule in report.unchecked:  # before the stricter ones, since any of these may be looser
        parts.append(f"**Unchecked:** {code(rule.rule)} at {code(rule.at)}: {code(rule.why, 400)}")
    parts += [_difference("Stricter", difference) for difference in report.stricter]
    return _comment(parts, "json")


def _comment(parts: list[str], full_form: str) -> str:
    """As many of the parts as fit in one comment."""
    kept, room = [], _MAX_CHARACTERS
    for part in filter(None, parts):
        room -= len(part) + 2
        if room < 0:
            kept.append(f"The rest does not fit in a comment. `--format {full_form}` has it all.")
            break
        kept.append(part)
    return "\n\n".join(kept) + "\n"


def _difference(kind: str, difference: Difference) -> str:
    lines = [f"**{kind}:** {code(difference.rule)} at {code(difference.at)}", ""]
    if difference.note:
        return "\n".join([*lines, difference.note])
    *earlier, last = policy_diff.rounds(difference)
    lines += ["| Call | What | Was | Now |", "|--:|---|---|---|"]
    lines += [_row(row.numbers, _round(row), "", "") for row in earlier]
    lines.append(_row(last.numbers, _round(last), difference.old, f"**{difference.new}**"))
    return "\n".join(lines)


def _round(row: policy_diff.Round) -> str:
    calls = ", then ".join(map(_example, row.calls)) or policy_diff.LEFT_OUT
    return f"{calls} ({row.times:,} times)" if row.times > 1 else calls


def _example(call: Example) -> str:
    branch = f" on {code(call.branch)}" if call.branch else ""
    subagent = " in a subagent" if call.subagent else ""
    return code(f"{call.tool} {policy_diff.target(call)}") + branch + subagent


def audit(report: "AuditReport", lists_acknowledged: bool = False, in_full: bool = False) -> str:
    dealt_with = report.acknowledged
    parts = [f"### {audit_headline(report)}"]
    if dealt_with:
        parts.append(f"{len(dealt_with):,} acknowledged by {code(reviewers(dealt_with))}.")
    short = short_ids({alert.session for alert in (*report.alerts, *dealt_with)})
    parts += [_alert(alert, short) for alert in report.alerts]
    for result in report.audits:
        if result.what or not result.rows:
            continue
        if in_full:
            parts.append(_findings(result))
        elif result.level != "info":
            parts.append(f"**{result.level.title()}:** {code(result.title)} ({len(result.rows):,})")
    if dealt_with and lists_acknowledged:
        parts += ["#### Acknowledged", *(_alert(alert, short) for alert in dealt_with)]
    return _comment(parts, "html")


def _findings(result: "AuditResult") -> str:
    """One audit's rows. Even its title and headings may come from a user's own file."""
    found = findings.table_of(result, slice(_MOST_FINDINGS))
    columns = [
        tables.Column(_escaped(column.heading), "figure" if column.style == "figure" else "phrase")
        for column in found.columns
    ]
    rows = []
    for row in found.rows:
        texts = [cell.text for cell in row.cells]
        if found.has_calls and (place := row.place):
            texts.insert(0, place.session[:13] + (f" #{place.n}" if place.n else ""))
        rows.append([tables.Cell(_figure_or_code(text)) for text in texts])
    if found.has_calls:
        columns.insert(0, tables.Column("Call", "phrase"))
    left_out = len(result.rows) - len(rows)
    table = tables.Table(columns, rows, f"And {left_out:,} more." if left_out else "")
    return f"#### {_escaped(result.title)}\n\n{_table(table)}"


def _figure_or_code(text: str) -> str:
    return text if re.fullmatch(r"[\d,.-]*", text) else code(text)


def _escaped(text: str) -> str:
    return re.sub(_MARKUP, lambda match: f"&#{ord(match[0])};", " ".join(safe(text).split()))


def _alert(alert: Alert, short: Mapping[str, str]) -> str:
    where = f"{code(short[alert.session])} in {code(whereabouts(alert.project, alert.folder))}"
    lines = [f"- {where}, {plain(alert.ts)[:16]} UTC", *map(_point, alert_points([alert]))]
    return "<br>".join(lines)


def summary(report: SessionSummary, lists_acknowledged: bool = False) -> str:
    info = report.session
    lines = [f"### Session {code(info.id)}", "", overview(report), "", "| | |", "|---|---|"]
    for title, points in topics(report, lists_acknowledged):
        lines.append(_row(f"**{title}**", _points_cell(points)))
    return "\n".join(lines) + "\n"


def _points_cell(points: list[Point]) -> str:
    """A topic's points as one cell, with as many as fit in a comment."""
    lines: list[str] = []
    room = _MAX_CELL_CHARACTERS
    for line in map(_point, points):
        room -= len(line) + len("<br>")
        if room < 0:
            lines.append(f"and {len(points) - len(lines):,} more, which `--format json` has")
            break
        lines.append(line)
    return "<br>".join(lines)


def _point(point: Point) -> str:
    before = re.sub(r"#(\d+)", r"call \1", point.before)  # GitHub would link `#3` to an issue
    before = code(before) if _NOT_PLAIN.search(before) else before  # a kind from the user's audit
    before = f"**{before}**" if before and point.tone else before
    recorded = code(point.recorded, 1000 if point.is_command else 160) if point.recorded else ""
    # An alert's note names files and hosts.
    after = code(point.after, 400) if _NOT_PLAIN.search(point.after) else point.after
    return " ".join(filter(None, [before, recorded, after]))


def _changes(report: Replay) -> str:
    if not report.changes:
        return ""
    table = _table(tables.changes(report.changes, limit=_MOST_CHANGES))
    return f"{table}\n\n{verdicts.untested(report)}".rstrip()


def _causes(report: Replay) -> str:
    if not report.prompts or not report.prompts.causes:
        return ""
    return _table(tables.causes(report.prompts))


def _section(group: verdicts.Group, short: Mapping[str, str]) -> str:
    """One group's table. Changed verdicts come first, since those are what needs review."""
    calls = sorted(group.calls, key=lambda call: call.was == call.now)
    heading = group.heading
    if group.is_rule:
        heading = heading.replace(group.name, code(group.name), 1)
    lines = [f"**{heading}**", "", *([code(group.reason, 400), ""] if group.reason else [])]
    lines += ["| Session | Call | Was | Now | What |", "|---|--:|---|---|---|"]
    lines += [_row(*_call_cells(call, short)) for call in calls[:_CALLS_PER_GROUP]]
    if len(calls) > _CALLS_PER_GROUP:
        lines += ["", f"And {len(calls) - _CALLS_PER_GROUP:,} more."]
    return "\n".join(lines)


def _call_cells(call: ReplayedCall, short: Mapping[str, str]) -> Iterator[str]:
    yield from (code(short[call.session]), str(call.n), call.was)
    yield f"**{call.now}**" if call.now != call.was else call.now
    follows = f" follows from call {call.because}" if call.because else ""
    unsure = f" unsure: {code(call.unsure)}" if call.unsure else ""
    yield code(f"{call.tool} {call.target}") + follows + unsure


def _stops(report: Replay) -> str:
    short = short_ids({stop.session for stop in report.stops})
    lines = [f"**{verdicts.stops_headline(report.stops)}**", ""]
    lines += ["| Session | After call | Was | Now | Why |", "|---|--:|---|---|---|"]
    for stop in verdicts.most_urgent_stops(report.stops):
        now = f"**{stop.now}**" if stop.now != stop.was else stop.now
        why = code(" ".join(verdicts.stop_remarks(stop)), 400)
        lines.append(_row(code(short[stop.session]), str(stop.after), stop.was, now, why))
    if len(report.stops) > verdicts.STOPS_LISTED:
        lines += ["", f"And {len(report.stops) - verdicts.STOPS_LISTED:,} more."]
    return "\n".join(lines) if report.stops else ""


def _rules(report: Replay) -> str:
    table = _table(tables.tallies(report.rules, tables.tally_fields(report)))
    return f"<details><summary>Every rule</summary>\n\n{table}\n\n</details>"


def _table(table: tables.Table) -> str:
    alignments = ("--:" if column.kind == "figure" else "---" for column in table.columns)
    lines = [_row(*(column.heading for column in table.columns)), f"|{'|'.join(alignments)}|"]
    lines += [_row(*map(_table_cell, table.columns, row)) for row in table.rows]
    if table.note:
        lines += ["", table.note]
    return "\n".join(lines)


def _table_cell(column: tables.Column, cell: tables.Cell) -> str:
    is_trusted = column.kind in ("word", "phrase", "figure")
    lines = [cell.text if is_trusted else code(cell.text)]
    lines += [f"{words} {code(text)}" for words, text in cell.details]
    return "<br>".join(lines)


def _row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def code(text: str, longest: int = 160) -> str:
    """Any text as inline code, in which GitHub makes no links or mentions.

    Dialects differ on what ends a backtick span, so doubtful text has its punctuation as entities.
    """
    shown = " ".join(safe(text[:longest]).split()) + ("…" if len(text) > longest else "")
    if shown and not re.search(r"[`|\\<\[]", shown):
        return f"`{shown}`"
    return f"<code>{_escaped(shown)}</code>"
