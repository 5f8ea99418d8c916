from collections.abc import Iterator

from rich.text import Text

from curt.replayer.replay import Replay
from curt.report import verdicts
from curt.report.wording import short_ids
from curt_cli.terminal import badge, clip, line, wrap


def draw_stops(report: Replay, all_stops: bool) -> Iterator[Text]:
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
