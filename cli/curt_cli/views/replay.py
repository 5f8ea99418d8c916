"""A replay in a terminal."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rich.text import Text

from curt.policy.file import is_built_in
from curt.replayer.replay import Replay, ReplayedCall, RuleTally
from curt.report import tables, verdicts
from curt.report.wording import count, short_ids
from curt_cli.terminal import Cell, badge, call_label, clip, line, table, wrap

_EXAMPLES = 3
_IDLE_RULES = 10
_TONES = {"loosened": "red", "idle": "yellow"}


def draw_replay(report: Replay, all_calls: bool) -> Iterator[Text]:
    summary = report.summary
    colour = "red" if verdicts.is_alarming(report) else "yellow" if report.changes else "green"
    yield Text(verdicts.headline(report), f"bold {colour}")
    if others := verdicts.other_counts(report):
        yield from wrap(Text(others), 0)
    if report.changes:
        yield from (Text(), *_draw_table(tables.changes(report.changes)))
    if untested := verdicts.untested(report):
        yield from wrap(Text(untested, "yellow"), 0)
    if report.prompts and report.prompts.causes:
        yield from (Text(), *_draw_table(tables.causes(report.prompts)))
    if (summary.sessions > 1 or report.prompts) and not all_calls:
        yield from _by_rule(report)
    elif all_calls:
        yield from _one_by_one(report.calls, name_sessions=summary.sessions > 1)
    else:
        yield from _one_session(report)
    yield from _draw_stops(report, all_calls)
    if report.rules:
        yield Text()
        yield from _client_rules(report.rules) if report.prompts else _tallies(report.rules)


def _draw_table(values: tables.Table) -> Iterator[Text]:
    rows: list[list[Cell]] = []
    for row in values.rows:
        rows.append([*map(_draw_cell, values.columns, row)])
        for position, cell in enumerate(row):
            for words, text in cell.details:
                detail_row: list[Cell] = [""] * len(row)
                detail_row[position] = line(f"  {words} {text}", "dim")
                rows.append(detail_row)
    figures = {at for at, column in enumerate(values.columns) if column.kind == "figure"}
    yield from table([column.heading for column in values.columns], rows, right=figures)
    if values.note:
        yield Text(values.note, "dim")


def _draw_cell(column: tables.Column, cell: tables.Cell) -> Text:
    is_aside = column.kind in ("place", "example")
    return line(cell.text, "dim" if is_aside else _TONES.get(cell.tone, ""))


def _client_rules(rules: Sequence[RuleTally]) -> Iterator[Text]:
    """A table of the rules that matched, and one line for the rest, which may be hundreds."""
    if used := [rule for rule in rules if rule.matched]:
        yield from _tallies(used)
    if idle := [rule.text for rule in rules if not rule.matched]:
        names = ", ".join(idle[:_IDLE_RULES]) + (", ..." if len(idle) > _IDLE_RULES else "")
        yield from wrap(line(f"{count(len(idle), 'rule')} never matched: {names}", "yellow"), 0)


def _one_by_one(calls: Sequence[ReplayedCall], name_sessions: bool) -> Iterator[Text]:
    digits = len(str(max((call.n for call in calls), default=0)))
    session = None
    for call in calls:
        if call.session != session:
            session = call.session
            yield Text()
            if name_sessions:
                yield line(session, "cyan")
        number = f"#{call.n}".rjust(digits + 3)
        verdict = badge(call.now) + Text(" " * (7 - len(call.now)))
        yield clip(Text.assemble(number, "  ", verdict, call_label(call.tool, call.target)))
        for detail in filter(None, [call.reason, *verdicts.remarks(call)]):
            style = "yellow" if detail == verdicts.uncertainty(call) else "dim"
            yield from wrap(line(detail, style), indent=digits + 12)


def _one_session(report: Replay) -> Iterator[Text]:
    """Each notable call. Those at which curt only could not look are many, so they are grouped."""
    listed = [
        call for call in report.calls if not (call.unseen and call.now == call.was == "allow")
    ]
    yield from _one_by_one(listed, name_sessions=False)
    if len(listed) < len(report.calls):
        yield from _group(verdicts.groups(report)[-1], short_ids({report.calls[0].session}))


def _group(group: verdicts.Group, short: dict[str, str]) -> Iterator[Text]:
    yield from (Text(), line(group.heading, "bold"))
    if group.reason:
        yield from wrap(line(group.reason, "dim"), 2)
    yield from _examples(group.calls, short, say_why_unsure=group.kind == "unsure")


def _by_rule(report: Replay) -> Iterator[Text]:
    short = short_ids({call.session for call in report.calls})
    groups = verdicts.groups(report)
    for group in groups:
        yield from _group(group, short)
    if groups:
        how = "Add --all" if report.prompts else "Replay one session, or add --all,"
        yield from (Text(), Text(f"{how} to see every call.", "dim"))


def _examples(
    calls: Sequence[ReplayedCall], short: dict[str, str], say_why_unsure: bool
) -> Iterator[Text]:
    """The commonest calls of a group, each once."""
    times = Counter((call.tool, call.target) for call in calls)
    first = {(call.tool, call.target): call for call in reversed(calls)}
    rows: list[list[Cell]] = []
    for key, number in times.most_common(_EXAMPLES):
        call = first[key]
        notes = [
            f"{number} times" if number > 1 else "",
            f"follows from #{call.because}" if call.because else "",
            (call.unsure or "") if say_why_unsure else "",
        ]
        note = line(", ".join(filter(None, notes)), "dim")
        rows.append([line(short[call.session], "cyan"), f"#{call.n}", call_label(*key), note])
    yield from table([], rows, right={1}, indent=2)
    if rest := len(calls) - sum(number for _, number in times.most_common(_EXAMPLES)):
        yield Text(f"  and {rest:,} more", "dim")


def _tallies(rules: Sequence[RuleTally]) -> Iterator[Text]:
    """The table of rules, without the columns that are all zero."""
    optional = ("asked", "warned", "allowed")
    fields = ["matched", "denied"]
    fields += [name for name in optional if any(getattr(rule, name) for rule in rules)]
    hidden = _idle_built_in(rules)
    shown = [rule for rule in rules if rule not in hidden]
    values = tables.tallies(shown, fields)
    values.columns.append(tables.Column("", "phrase"))
    for rule, row in zip(shown, values.rows, strict=True):
        row.append(tables.Cell("" if rule.matched else "never matched", "idle"))
    yield from _draw_table(values)
    if hidden:
        yield Text(f"{len(hidden):,} more built-in rules never matched.", "dim")


def _idle_built_in(rules: Sequence[RuleTally]) -> list[RuleTally]:
    """The built-in rules that never matched, where they would bury a user's own rules."""
    built_in = [rule for rule in rules if is_built_in(rule.at.rpartition(":")[0])]
    idle = [rule for rule in built_in if not rule.matched]
    return idle if len(idle) > 1 and len(built_in) < len(rules) else []


def _draw_stops(report: Replay, all_stops: bool) -> Iterator[Text]:
    if not report.stops:
        return
    is_one = report.summary.sessions == 1
    listed = report.stops if all_stops or is_one else verdicts.most_urgent_stops(report.stops)
    short = short_ids({stop.session for stop in report.stops})
    yield Text()
    yield from wrap(Text(verdicts.stops_headline(report.stops), "bold"), 0)
    for stop in listed:
        session = line("" if is_one else f"{short[stop.session]}  ", "cyan")
        what = f"  stop {verdicts.stop_place(stop)}  "
        yield clip(Text.assemble("  ", session, badge(stop.now), what, line(stop.said, "italic")))
        for remark in verdicts.stop_remarks(stop):
            yield from wrap(line(remark, "dim"), 4)
    if rest := len(report.stops) - len(listed):
        yield Text(f"  and {rest:,} more", "dim")
