"""Lines for a terminal. Recorded text gets there only through `safe`, so it stays text."""

import os
import shutil
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, TextIO

from rich.cells import cell_len
from rich.text import Text

from curt.report.wording import safe

if TYPE_CHECKING:
    from rich.console import Console

Cell = str | Text

_PIPE_WIDTH = 200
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
    "intact": "green",
    "torn": "yellow",
    "corrupt": "bold red",
    "note": "yellow",
    "problem": "bold red",
    "error": "bold red",
    "warning": "yellow",
}


def line(text: str, style: str = "") -> Text:
    """Any text as one safe line."""
    return Text(safe(text.strip("\r\n")).replace("\n", " ⏎ "), style)


def call_label(tool: str, target: str) -> Text:
    return Text.assemble(line(tool, "bold"), " ", line(target[:500]))


def badge(word: str) -> Text:
    return Text(word, STYLES.get(word, ""))


def width() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else _PIPE_WIDTH


def clip(text: Text, columns: int | None = None) -> Text:
    text.truncate(columns or width(), overflow="ellipsis")
    return text


def wrap(text: Text, indent: int) -> Iterator[Text]:
    """Prose, folded to the terminal. In a pipe it stays on one line, for grep."""
    room = max(width() - indent, _NARROWEST_COLUMN)
    for part in text.wrap(console(sys.stdout), room) if sys.stdout.isatty() else [text]:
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
    """Aligned columns, one line a row. With `fit`, the widest shrink until the lines fit."""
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


def local_time(moment: datetime | None, pattern: str = "%Y-%m-%d %H:%M") -> str:
    return moment.astimezone().strftime(pattern) if moment else ""


def show(lines: Iterable[Text], file: TextIO | None = None) -> None:
    file = file or sys.stdout
    if file.isatty() or os.environ.get("FORCE_COLOR"):
        console(file).print(Text().join(each + "\n" for each in lines), end="", soft_wrap=True)
    else:
        file.writelines(each.plain + "\n" for each in lines)
        file.flush()


@cache
def console(file: TextIO) -> "Console":
    """One for each file, so that a warning is printed above a progress bar."""
    from rich.console import Console  # slow to load, and not needed for a pipe

    return Console(file=file)


def note(text: str) -> None:
    show(block(text), sys.stderr)


def complain(level: str, text: str) -> None:
    first, *rest = block(text)
    show([Text.assemble(badge(level), ": ", first), *rest], sys.stderr)


def warn(text: str) -> None:
    complain("warning", text)
