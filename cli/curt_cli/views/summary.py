"""`curt show --summary` in a terminal."""

from collections.abc import Iterator

from rich.text import Text

from curt.auditor.summary import SessionSummary
from curt.report.summary import Point, overview, topics
from curt_cli.terminal import STYLES, clip, line, local_time, width

_TITLE_WIDTH = 9


def draw_summary(summary: SessionSummary, lists_acknowledged: bool = False) -> Iterator[Text]:
    info = summary.session
    yield clip(
        line(f"{info.id}  {info.agent}  {info.project}  {info.branch or ''}".strip(), "bold")
    )
    yield clip(line(": ".join(filter(None, [local_time(info.started), overview(summary)]))))
    for title, points in topics(summary, lists_acknowledged):
        for at, point in enumerate(points):
            yield draw_point(Text(("" if at else title).ljust(_TITLE_WIDTH), "bold"), point)


def draw_point(label: Text, point: Point) -> Text:
    """A point on one line. Recorded text is cut first, so it cannot push curt's words out."""
    if point.is_command:
        return Text.assemble(label, Text(f"{point.before} "), line(point.recorded, "bold"))
    room = max(width() - len(label) - len(point.before) - len(point.after) - 2, 16)
    parts = [
        line(point.before, STYLES.get(point.tone, "")),
        clip(line(point.recorded[:1000]), room),
        line(point.after, "dim"),
    ]
    return clip(Text.assemble(label, Text(" ").join(part for part in parts if part)))
