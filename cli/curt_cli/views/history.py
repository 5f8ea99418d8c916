"""`curt log` in a terminal."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.text import Text

from curt.auditor.history import HistoryEntry
from curt.model.profiles import tool_named
from curt.model.site import is_within
from curt.model.tools import ShellTool
from curt.report.wording import ALSO_BY, count, short_ids, subagent_label
from curt_cli.terminal import badge, block, clip, line, local_time

_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_FILES_A_CALL = 50


def draw_history(entries: Sequence[HistoryEntry], with_diffs: bool) -> Iterator[Text]:
    """The entries, grouped under the session and the prompt that led to them."""
    short = short_ids({entry.session for entry in entries})
    turns = groupby(entries, key=lambda entry: (entry.session, entry.prompt))
    for position, ((session, prompt), group) in enumerate(turns):
        turn = list(group)
        first = turn[0]
        if position:
            yield Text()
        about = "  ".join(filter(None, [first.agent, first.user, first.project, first.branch]))
        yield clip(Text.assemble(line(short[session], "cyan"), "  ", line(about, "dim")))
        if prompt:
            yield clip(line(f"> {prompt}", "bold"))
        for call in _by_call(turn):
            for entry in call[:_FILES_A_CALL]:
                yield clip(_entry(entry))
                if entry.also_by:
                    yield Text(f"    ({ALSO_BY[entry.also_by]})", "yellow")
                if with_diffs and entry.path:
                    yield from _diff(entry)
            if call[0].exception:
                yield clip(line(f"    ({call[0].exception})", "yellow"))
            if more := len(call[_FILES_A_CALL:]):
                hint = "name a path, or use --format csv"
                yield Text(f"  and {count(more, 'more file')} in #{call[0].n}: {hint}", "dim")


def listed(entries: Sequence[HistoryEntry]) -> list[HistoryEntry]:
    """The entries that `draw_history` gives a line to."""
    return [entry for call in _by_call(entries) for entry in call[:_FILES_A_CALL]]


def _by_call(entries: Sequence[HistoryEntry]) -> Iterator[list[HistoryEntry]]:
    return (list(call) for _, call in groupby(entries, key=lambda entry: (entry.session, entry.n)))


def _entry(entry: HistoryEntry) -> Text:
    when = local_time(entry.ts, "%Y-%m-%d %H:%M:%S")
    parts = [line(when, "dim"), line(f"#{entry.n:<3}"), line(f"{entry.kind:7}", "bold")]
    if entry.outcome != "ok":
        parts.append(badge(entry.outcome))
    if entry.commit:
        parts += [line(entry.commit, "yellow"), line(entry.subject or "")]
    if entry.path:
        is_inside = entry.checkout and is_within(entry.path, entry.project)
        relative = entry.path[len(entry.project) + 1 :] or "."
        parts.append(line(relative if is_inside else entry.path))
    if entry.subagent:
        parts.append(line(subagent_label(entry.subagent), "dim"))
    if isinstance(tool_named(entry.tool), ShellTool) and not entry.commit:
        parts.append(line(f"$ {entry.target}", "dim" if entry.path else ""))
    return Text("  ").join([Text(), *parts])


def _diff(entry: HistoryEntry) -> Iterator[Text]:
    if entry.diff is None:
        yield line(f"    ({entry.no_diff or 'its log cannot be read'})", "dim")
        return
    for part in entry.diff.removesuffix("\n").split("\n"):
        yield from block(part.removesuffix("\r"), indent=4, style=_DIFF_STYLES.get(part[:1], ""))
