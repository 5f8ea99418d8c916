"""Lines for a terminal. Recorded text gets there only through `safe`, so it stays text."""

import os
import shutil
import sys
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, TextIO

from rich.cells import cell_len, set_cell_size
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
    "untrusted": "bold red",
    "note": "yellow",
    "problem": "bold red",
    "error": "bold red",
    "warning": "yellow",
}


def line(text: str, style: str = "") -> Text:
    """Any text as one safe line."""
    return Text(_one_line(text), style)


def _one_line(text: str) -> str:
    return text if text.isprintable() else safe(text.strip("\r\n")).replace("\n", " ⏎ ")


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
    grid: list[Sequence[Cell]] = [[line(name, "bold") for name in headers]] if headers else []
    grid += rows
    laid_out = aligned(zip(*grid, strict=True), right, indent, fit)
    for cells, texts in zip(grid, laid_out, strict=False):
        joined, start = Text(" " * indent + "  ".join(texts)), indent
        for position, (cell, text) in enumerate(zip(cells, texts, strict=True)):
            if isinstance(cell, Text):
                padding = max(len(text) - len(cell), 0) if position in right else 0
                _copy_styles(cell, joined, start + padding, start + len(text))
            start += len(text) + 2
        joined.rstrip()
        yield joined


def aligned(
    columns: Iterable[Sequence[Cell]], right: Collection[int], indent: int = 0, fit: bool = True
) -> Iterator[tuple[str, ...]]:
    """Each row's cells as safe strings, cut or padded to the widths of their columns."""
    plain = [_plain_cells(column) for column in columns]
    widths = [max(map(_width_of, set(column))) for column in plain]
    if fit:
        widths = _shrink(widths, width() - indent - 2 * (len(widths) - 1))
    fitted = (_fitted(column, widths[at], at in right) for at, column in enumerate(plain))
    return zip(*fitted, strict=True)


def _plain_cells(cells: Sequence[Cell]) -> list[str]:
    return [_one_line(cell) if isinstance(cell, str) else cell.plain for cell in cells]


def _width_of(text: str) -> int:
    return len(text) if text.isascii() else cell_len(text)


def _fitted(column: list[str], room: int, is_right: bool) -> list[str]:
    def fit(text: str) -> str:
        spare = room - _width_of(text)
        if spare < 0:
            return set_cell_size(text, room - 1) + "…"
        return " " * spare + text if is_right else text + " " * spare

    fitted = {text: fit(text) for text in set(column)}
    return [fitted[text] for text in column]


def _copy_styles(cell: Text, row: Text, start: int, end: int) -> None:
    row.stylize(cell.style, start, end)
    for span in cell.spans:
        row.stylize(span.style, start + span.start, min(start + span.end, end))


def _shrink(widths: list[int], room: int) -> list[int]:
    limit = min(max(widths, default=0), room)
    while limit > _NARROWEST_COLUMN and sum(min(size, limit) for size in widths) > room:
        limit -= 1
    return [min(size, max(limit, _NARROWEST_COLUMN)) for size in widths]


def local_time(moment: datetime | None, pattern: str = "%Y-%m-%d %H:%M") -> str:
    return time.strftime(pattern, time.localtime(moment.timestamp())) if moment else ""


def shows_styles(file: TextIO) -> bool:
    return file.isatty() or bool(os.environ.get("FORCE_COLOR"))


def show(lines: Iterable[Cell], file: TextIO | None = None) -> None:
    """Print lines, to stdout by default. One that is a string must be safe already."""
    file = file or sys.stdout
    if shows_styles(file):
        text = Text.assemble(*(row + "\n" for row in lines))
        console(file).print(text, end="", soft_wrap=True)
    else:
        file.writelines(f"{row}\n" for row in lines)
        file.flush()


@cache
def console(file: TextIO) -> "Console":
    """The file's one console. Sharing it lets a warning print above a progress bar."""
    from rich.console import Console  # slow to load, and not needed for a pipe

    return Console(file=file)


def note(text: str) -> None:
    show(block(text), sys.stderr)


def complain(level: str, text: str) -> None:
    first, *rest = block(text)
    show([Text.assemble(badge(level), ": ", first), *rest], sys.stderr)


def warn(text: str) -> None:
    complain("warning", text)
