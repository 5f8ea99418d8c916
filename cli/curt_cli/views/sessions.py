"""Sessions in a terminal: the list, a timeline, one call, and a timeline as it grows."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING

from rich.text import Text

from curt.model import events
from curt.model.files import FileChange
from curt.model.profiles import without_error_tags
from curt.model.session import Session
from curt.model.summary import CallInfo, MessageInfo, SessionInfo, StopInfo, Timeline, moment
from curt.model.timeline import RecordedCall, RecordedMessage
from curt.report.wording import (
    ALSO_BY,
    command_or_input,
    count,
    duration,
    granted,
    short_ids,
    subagent_label,
)
from curt.support.codec import pretty_json
from curt_cli.terminal import (
    Cell,
    aligned,
    badge,
    block,
    call_label,
    clip,
    line,
    local_time,
    shows_styles,
    table,
    width,
    wrap,
)

if TYPE_CHECKING:
    from curt.sources.following import News

_FOLLOW_INDENT = 26
_STARTS = {
    "resume": "resumed",
    "compact": "context compacted",
    "fork": "forked from an earlier session",
    "clear": "started by /clear",
}
_WIDTH_FOR_ALL_COLUMNS = 110
_NOTES = {
    events.STUB: "this event was past a limit, so only a stub of it is recorded",
    events.SCRUBBED: "the log was scrubbed",
    events.REPAIRED: "the log was repaired",
    events.SET_ASIDE: "a torn write was set aside",
}
_WHILE_FOLLOWING = {
    "end": "the session ended, and may be resumed",
    events.CORRECTED: "an import corrected earlier events",
}
_ROLE_STYLES = {"user": "bold cyan", "assistant": "italic"}


def draw_sessions(sessions: Sequence[SessionInfo]) -> Iterator[Cell]:
    short = short_ids(session.id for session in sessions)
    # PureWindowsPath takes either kind of slash.
    projects = {
        path: PureWindowsPath(path).name for path in {session.project for session in sessions}
    }
    columns: dict[str, list[str]] = {
        "Session": [short[session.id] for session in sessions],
        "Last active": [local_time(session.ended) for session in sessions],
        "Agent": [session.agent for session in sessions],
        "Project": [projects[session.project] for session in sessions],
        "Calls": [str(session.calls) for session in sessions],
        "Failed": [str(session.failed) for session in sessions],
        "Refused": [str(session.refused) for session in sessions],
        "Title": [session.title[:200] for session in sessions],
    }
    hidden = () if width() >= _WIDTH_FOR_ALL_COLUMNS else ("Agent", "Failed", "Refused")
    names = [name for name in columns if name not in hidden] if sessions else []
    counts = {at for at, name in enumerate(names) if name in ("Calls", "Failed", "Refused")}
    if shows_styles(sys.stdout):
        rows = zip(*(columns[name] for name in names), strict=True)
        return table(names, ([line(id, "cyan"), *rest] for id, *rest in rows), right=counts)
    # With thousands of sessions, styles that nobody sees would take most of the time.
    plain = aligned(([name, *columns[name]] for name in names), right=counts)
    return ("  ".join(row).rstrip() for row in plain)


def draw_timeline(session: Session, timeline: Timeline) -> Iterator[Text]:
    info = timeline.session
    yield clip(line(f"{info.id}  {info.agent}  {info.project}", "bold"))
    if place := _place(info):
        yield clip(line(place, "dim"))
    counts = f"{count(info.calls, 'call')}, {info.failed} failed, {info.refused} refused"
    lasted = duration(session.ended - session.started)
    yield Text(f"{local_time(info.started)}, {lasted}: {counts}" if info.started else counts)
    yield Text()
    yield from table([], _timeline_rows(session, timeline), right={1, 4})


def _place(info: SessionInfo) -> str:
    checkout = " at ".join(filter(None, [info.branch, (info.commit or "")[:7]]))
    account = "@".join(filter(None, [info.user, info.machine]))
    return "  ".join(filter(None, [info.repo, checkout, account]))


def _timeline_rows(session: Session, timeline: Timeline) -> Iterator[list[Cell]]:
    for item in session.numbered_timeline:
        match item:
            case RecordedCall():
                call = timeline.calls[item.n - 1]
                label = subagent_mark(call.subagent) + call_label(call.tool, call.target)
                took = line(duration(call.duration_ms), "dim")
                yield [_time(item.ts), f"#{call.n}", badge(call.outcome), label, took]
                if detail := call_detail(call):
                    yield ["", "", "", detail, ""]
            case RecordedMessage(event=message):
                yield [_time(message.ts), "", line(message.role, "dim"), message_label(message), ""]
            case events.VerdictEvent(call=events.STOP) if item.reason:
                said = Text.assemble(badge(item.action), " ", line(item.reason))
                yield [_time(item.ts), "", line("stop", "dim"), said, ""]
            case events.ExceptionEvent():
                said = line(granted(item), "yellow")
                yield [_time(item.ts), "", line("person", "dim"), said, ""]
            case events.Note() if item.name in _NOTES:
                yield [_time(item.ts), "", "", note_label(item.name), ""]
            case events.Start() if item.source in _STARTS:
                yield [_time(item.ts), "", "", note_label(item.source), ""]


def _time(ts: int) -> Text:
    return line(local_time(moment(ts), "%H:%M:%S"), "dim")


def message_label(message: events.Message | MessageInfo) -> Text:
    text = line(message.text[:500], _ROLE_STYLES.get(message.role, "dim"))
    return subagent_mark(message.subagent) + text


def note_label(name: str) -> Text:
    """A note in words, or empty text if it is not worth a line."""
    if name in _NOTES:
        return line(f"({_NOTES[name]})", "yellow")
    words = (_STARTS | _WHILE_FOLLOWING).get(name)
    return line(f"({words})" if words else "", "dim")


def subagent_mark(subagent: str | None) -> Text:
    return line(f"  {subagent_label(subagent)} ", "dim") if subagent else Text()


def call_detail(call: CallInfo) -> Text | None:
    if call.verdict and (call.verdict != "allow" or call.reason):
        return Text.assemble("  ", badge(call.verdict), " ", line(call.reason or ""))
    if call.outcome == "refused" and call.output:
        why = without_error_tags(call.output)
        return line(f"  {why[:500]}", "dim")
    if call.ran_as:
        return line(f"  ran as: {command_or_input(call.tool, call.ran_as)}", "dim")
    return None


def draw_call(call: CallInfo, changes: Sequence[FileChange]) -> Iterator[Text]:
    facts = [local_time(call.ts, "%Y-%m-%d %H:%M:%S"), duration(call.duration_ms), call.id]
    yield Text.assemble(line(f"#{call.n} {call.tool}", "bold"), "  ", badge(call.outcome))
    yield line(", ".join(filter(None, facts)), "dim")
    sections = {"Input": call.input, "Ran as": call.ran_as}
    for title, fields in sections.items():
        if fields is not None:
            yield from (Text(), Text(title, "bold"))
            for name, value in fields.items():
                text = value if isinstance(value, str) else pretty_json(value)
                if "\n" in text:
                    yield from (line(f"  {name}:", "cyan"), *block(text, indent=4))
                else:
                    yield Text.assemble(line(f"  {name}: ", "cyan"), line(text))
    if call.verdict:
        yield from (Text(), Text.assemble(("Verdict ", "bold"), badge(call.verdict)))
        if call.reason:
            yield from block(call.reason, indent=2)
    if changes:
        yield from (Text(), Text("On the disk", "bold"))
        for change in changes:
            doubt = f"  ({ALSO_BY[change.also_by]})" if change.also_by else ""
            yield line(f"  {change.kind:8}  {change.path}") + line(doubt, "yellow")
    if call.output:
        yield from (Text(), Text("Output", "bold"), *block(call.output, indent=2))


def draw_news(news: "News") -> Iterator[Text]:
    """A row for `show --follow`. A call is drawn again when its outcome arrives."""
    record = news.record
    time = line(local_time(record.ts, "%H:%M:%S").ljust(8), "dim")

    def row(number: str, status: Text, text: Text) -> Text:
        status.align("left", 9)
        return Text.assemble(time, f"{number:>6}  ", status, " ", text)

    if isinstance(record, CallInfo):
        status = line("…", "dim") if news.is_open else badge(record.outcome)
        label = subagent_mark(record.subagent) + call_label(record.tool, record.target)
        took = line(f"  {duration(record.duration_ms)}".rstrip(), "dim")
        yield clip(row(f"#{record.n}", status, label), width() - len(took)) + took
        if detail := call_detail(record):
            yield from wrap(detail, _FOLLOW_INDENT)
    elif isinstance(record, MessageInfo):
        yield clip(row("", line(record.role, "dim"), message_label(record)))
    elif isinstance(record, StopInfo):
        if record.verdict and record.reason:
            said = Text.assemble(badge(record.verdict), " ", line(record.reason))
            yield row("", line("stop", "dim"), said)
    elif label := note_label(record.name):
        yield row("", Text(), label)
