"""`--format` and `-o`: one result, in whichever form was asked for."""

import csv
import io
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, TextIO

import msgspec

from curt.codec import pretty_json
from curt.errors import CurtError
from curt.log.read import is_log
from curt.report.wording import plain, safe
from curt_cli.terminal import show

Grid = tuple[Sequence[str], Iterable[Sequence[Any]]]


def emit(form: str, path: Path | None, **forms: Callable[[], Any]) -> None:
    """`text` gives lines, `json` a value, `csv` a grid, and any other form a whole document."""
    content = forms[form]()  # first, so that a failure leaves the file as it was
    with _destination(path) as file:
        if form == "text":
            show(content, file)
            return
        if isinstance(file, io.TextIOWrapper):
            file.reconfigure(encoding="utf-8", errors="replace")  # whatever the locale
        if form == "csv":
            columns, rows = content
            writer = csv.writer(file, lineterminator="\n")
            writer.writerows([_csv_cell(value) for value in row] for row in (columns, *rows))
        else:
            file.write(pretty_json(content) + "\n" if form == "json" else content)


def pages() -> ModuleType:
    """`curt.report.pages`, which is slow to load and wanted only for HTML."""
    from curt.report import pages

    return pages


def struct_grid(kind: type[msgspec.Struct], records: Iterable[msgspec.Struct]) -> Grid:
    return kind.__struct_fields__, map(msgspec.structs.astuple, records)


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
