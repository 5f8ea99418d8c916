"""`--format` and `-o`: one result, in whichever form was asked for."""

import csv
import io
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, TextIO

import msgspec
from rich.console import Console
from rich.text import Text

from curt.errors import CurtError
from curt.log.read import is_log
from curt_cli.terminal import safe, show

Grid = tuple[Sequence[str], Iterable[Sequence[Any]]]

_ENCODER = msgspec.json.Encoder(enc_hook=str, decimal_format="number")


def emit(
    form: str,
    path: Path | None,
    *,
    data: object,
    text: Callable[[], Iterable[Text]],
    grid: Callable[[], Grid] | None = None,
) -> None:
    """`data` is the JSON form, `text` draws it for a terminal, and `grid` lays it out for CSV."""
    with _destination(path) as file:
        if form == "text":
            show(text(), Console(file=file))
        elif form == "csv" and grid:
            columns, rows = grid()
            writer = csv.writer(file, lineterminator="\n")
            writer.writerows([_csv_cell(value) for value in row] for row in (columns, *rows))
        else:
            if isinstance(file, io.TextIOWrapper):
                file.reconfigure(encoding="utf-8")  # JSON is UTF-8 in any locale
            file.write(pretty_json(data) + "\n")


def struct_grid(kind: type[msgspec.Struct], records: Iterable[msgspec.Struct]) -> Grid:
    return kind.__struct_fields__, map(msgspec.structs.astuple, records)


def pretty_json(data: object) -> str:
    text = msgspec.json.format(_ENCODER.encode(data)).decode()
    # JSON lets these through, but a terminal obeys them.
    return re.sub("[\x7f-\x9f\u202a-\u202e\u2066-\u2069]", lambda m: f"\\u{ord(m[0]):04x}", text)


def plain(value: object) -> str:
    """Any value from a record or a query, as the text of a cell."""
    if value is None:
        return ""
    if isinstance(value, datetime):
        return value.isoformat(" ", "milliseconds" if value.microsecond else "seconds")
    is_json = isinstance(value, bool | list | dict | tuple)
    return _ENCODER.encode(value).decode() if is_json else str(value)


def _csv_cell(value: object) -> str:
    text = safe(plain(value), keep_tabs=True)
    # A spreadsheet would run text that starts like a formula.
    is_formula = isinstance(value, str) and text.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if is_formula else text


@contextmanager
def _destination(path: Path | None) -> Iterator[TextIO]:
    if path is None or str(path) == "-":
        yield sys.stdout
        return
    if is_log(str(path)):
        raise CurtError(f"{path} is a recording, and curt will not write over it")
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        yield file
