"""Lines for a terminal. Recorded text gets there only through `safe`, so it stays text."""

import re
import shutil
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import pairwise

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

Cell = str | Text

# Control characters, and those that reorder or break a line.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_WIDTH_OF_A_PIPE = 200
_NARROWEST_COLUMN = 16

STYLES = {
    "allow": "green",
    "warn": "yellow",
    "ask": "magenta",
    "deny": "bold red",
    "ok": "green",
    "failed": "red",
    "refused": "yellow",
    "unknown": "dim",
    "error": "bold red",
    "warning": "yellow",
}


def safe(text: str, keep_tabs: bool = False) -> str:
    """Text that cannot move the cursor, change a colour or hide what follows it."""
    text = (text if keep_tabs else text.expandtabs(4)).replace("\r\n", "\n")
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def line(text: str, style: str = "") -> Text:
    """Any text as one safe line."""
    return Text(safe(text.strip("\r\n")).replace("\n", " ⏎ "), style)


def badge(word: str) -> Text:
    return Text(word, STYLES.get(word, ""))


def width() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else _WIDTH_OF_A_PIPE


def clip(text: Text, columns: int | None = None) -> Text:
    text.truncate(columns or width(), overflow="ellipsis")
    return text


def wrap(text: Text, indent: int) -> Iterator[Text]:
    """Prose, folded to the terminal. In a pipe it stays on one line, for grep."""
    room = max(width() - indent, _NARROWEST_COLUMN)
    for part in text.wrap(Console(), room) if sys.stdout.isatty() else [text]:
        yield Text.assemble(" " * indent, part)


def block(text: str, indent: int = 0, style: str = "") -> Iterator[Text]:
    """Text in full, keeping its lines."""
    for part in safe(text).split("\n"):
        yield Text(" " * indent + part, style)


def table(
    headers: Sequence[str],
    rows: Iterable[Sequence[Cell]],
    right: Collection[int] = (),
    indent: int = 0,
    fit: bool = True,
) -> Iterator[Text]:
    """Aligned columns, one line a row. With `fit`, the widest give way until the lines fit."""
    grid = [[line(name, "bold") for name in headers]] if headers else []
    grid += [[cell if isinstance(cell, Text) else line(cell) for cell in row] for row in rows]
    widths = [max(cell_len(cell.plain) for cell in column) for column in zip(*grid, strict=True)]
    if fit:
        widths = _shrink(widths, width() - indent - 2 * (len(widths) - 1))
    for row in grid:
        for position, (cell, room) in enumerate(zip(row, widths, strict=True)):
            cell.truncate(room, overflow="ellipsis")
            cell.align("right" if position in right else "left", room)
        joined = Text.assemble(" " * indent, Text("  ").join(row))
        joined.rstrip()
        yield joined


def _shrink(widths: list[int], room: int) -> list[int]:
    limit = min(max(widths, default=0), room)
    while limit > _NARROWEST_COLUMN and sum(min(each, limit) for each in widths) > room:
        limit -= 1
    return [min(each, max(limit, _NARROWEST_COLUMN)) for each in widths]


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def local_time(moment: datetime | None, pattern: str = "%Y-%m-%d %H:%M") -> str:
    return moment.astimezone().strftime(pattern) if moment else ""


def duration(milliseconds: int | None) -> str:
    if milliseconds is None:
        return ""
    for unit, size in (("h", 3_600_000), ("min", 60_000), ("s", 1000)):
        if milliseconds >= size:
            return f"{milliseconds / size:.1f} {unit}"
    return f"{milliseconds} ms"


def short_ids(ids: Iterable[str]) -> dict[str, str]:
    """For each id, a start of it that tells it from the others."""
    lengths = dict.fromkeys(sorted(ids), 8)
    for one, other in pairwise(lengths):
        needed = next((i for i, letter in enumerate(one) if letter != other[i]), len(one)) + 1
        lengths[one], lengths[other] = max(lengths[one], needed), max(lengths[other], needed)
    return {each: each[:length] for each, length in lengths.items()}


def show(lines: Iterable[Text], console: Console | None = None) -> None:
    console = console or Console()
    if console.is_terminal:
        console.print(Text().join(each + "\n" for each in lines), end="", soft_wrap=True)
    else:
        console.file.writelines(each.plain + "\n" for each in lines)
        console.file.flush()


def remark(text: str) -> None:
    show(block(text), Console(stderr=True))


def complain(level: str, text: str) -> None:
    first, *rest = block(text)
    show([Text.assemble(badge(level), ": ", first), *rest], Console(stderr=True))


def warn(text: str) -> None:
    complain("warning", text)
