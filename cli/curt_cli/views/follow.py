from collections.abc import Iterator

from rich.text import Text

from curt.model.summary import CallInfo, MessageInfo, StopInfo
from curt.report.wording import duration
from curt.sources.following import News
from curt_cli.terminal import badge, call_label, clip, line, local_time, width, wrap
from curt_cli.views.sessions import call_detail, message_label, note_label, subagent_mark

_INDENT = 26


def draw_news(news: News) -> Iterator[Text]:
    """As a row of the timeline. A call is drawn again when its outcome arrives."""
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
            yield from wrap(detail, _INDENT)
    elif isinstance(record, MessageInfo):
        yield clip(row("", line(record.role, "dim"), message_label(record)))
    elif isinstance(record, StopInfo):
        if record.verdict and record.reason:
            said = Text.assemble(badge(record.verdict), " ", line(record.reason))
            yield row("", line("stop", "dim"), said)
    elif label := note_label(record.name):
        yield row("", Text(), label)
