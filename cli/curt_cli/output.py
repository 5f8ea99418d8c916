"""`--format` and `-o`: one result, in whichever format was asked for."""

import csv
import io
import sys
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from numbers import Number
from pathlib import Path
from types import ModuleType
from typing import Any, TextIO, TypeVar

import msgspec
from rich.text import Text

from curt.errors import CurtError
from curt.report.wording import plain, safe
from curt.sources.output_file import backup_path, open_output
from curt.support.codec import pretty_json
from curt_cli.progress import erase_bar
from curt_cli.terminal import Cell, line, show, table, warn, width, wrap

Grid = tuple[Sequence[str], Iterable[Sequence[Any]]]
Record = TypeVar("Record", bound=msgspec.Struct)
_FORMAT_OF_SUFFIX = {".html": "html", ".json": "json", ".csv": "csv", ".md": "markdown"}
_MIN_COLUMN_WIDTH = 11


def emit(form: str, path: Path | None, **forms: Callable[[], Any]) -> None:
    """Write a result in one format. Each keyword is a function that makes the result in its format:
    lines for `text`, a value for `json`, a grid for `csv`, and otherwise a whole document.
    """
    if form not in forms:
        raise CurtError(f"this cannot be shown as {form}", f"it has {', '.join(forms)}")
    _check_suffix(form, path, forms)
    content = forms[form]()
    with _destination(path) as file:
        if form == "text":
            show(content, file)
            return
        _use_utf8(file)
        if form == "csv":
            columns, rows = content
            _write_csv((columns, *rows), file)
        else:
            file.write(pretty_json(content) + "\n" if form == "json" else content)


def emit_stream(
    form: str,
    path: Path | None,
    kind: type[Record],
    batches: Iterable[Sequence[Record]],
    draw: Callable[[Record], Cell],
) -> int:
    """Write each batch of records as soon as it comes, and keep none. Returns how many came."""
    _check_suffix(form, path, ("json", "csv"))
    count = 0
    with _destination(path) as file:
        if form != "text":
            _use_utf8(file)
        if form == "csv":
            _write_csv([kind.__struct_fields__], file)
        for batch in filter(None, batches):
            opening = ",\n" if count else "[\n"
            count += len(batch)
            erase_bar()
            if form == "text":
                show(map(draw, batch), file)
            elif form == "csv":
                _write_csv(map(msgspec.structs.astuple, batch), file)
            else:
                file.write(opening + pretty_json(batch).removeprefix("[\n").removesuffix("\n]"))
            file.flush()
        if form == "json":
            file.write("\n]\n" if count else "[]\n")
    return count


def emit_rows(
    form: str, path: Path | None, columns: Sequence[str], rows: Sequence[Sequence[Any]]
) -> None:
    emit(
        form,
        path,
        json=lambda: [dict(zip(columns, row, strict=True)) for row in rows],
        text=lambda: draw_rows(columns, rows),
        csv=lambda: (columns, rows),
    )


def html_pages() -> ModuleType:
    """`curt.report.pages`, which is slow to load and wanted only for HTML."""
    from curt.report import pages

    return pages


def struct_grid(kind: type[msgspec.Struct], records: Iterable[msgspec.Struct]) -> Grid:
    return kind.__struct_fields__, map(msgspec.structs.astuple, records)


def _check_suffix(form: str, path: Path | None, forms: Container[str]) -> None:
    if form == "text" and path and (likely := _FORMAT_OF_SUFFIX.get(path.suffix, "")) in forms:
        warn(f"{path} gets plain text: did you mean to add `--format {likely}`?")


def _use_utf8(file: TextIO) -> None:
    if isinstance(file, io.TextIOWrapper):
        file.reconfigure(encoding="utf-8", errors="replace")  # whatever the locale


def _write_csv(rows: Iterable[Sequence[object]], file: TextIO) -> None:
    csv.writer(file, lineterminator="\n").writerows(map(_csv_cell, row) for row in rows)


def _csv_cell(value: object) -> str:
    text = safe(plain(value), keep_tabs=True)
    # A spreadsheet would run text that starts like a formula.
    is_formula = isinstance(value, str) and text.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if is_formula else text


@contextmanager
def reporting_backup(path: Path) -> Iterator[None]:
    """Tell the user if writing to `path` made a backup of a policy."""
    backup = backup_path(path)
    yield
    if backup and backup.exists():
        warn(f"{path} was a policy already, which is now in {backup}")


@contextmanager
def _destination(path: Path | None) -> Iterator[TextIO]:
    with suppress(BrokenPipeError):  # `head` has seen enough, and the exit status still counts
        if path is None or str(path) == "-":
            yield sys.stdout
            sys.stdout.flush()
            return
        with reporting_backup(path), open_output(path) as file:
            text = io.TextIOWrapper(file, "utf-8", errors="replace", newline="")
            yield text
            text.detach()  # flushes, and leaves the file for `open_output` to finish


def draw_rows(columns: Sequence[str], rows: Sequence[Sequence[object]]) -> Iterator[Text]:
    if rows and sys.stdout.isatty() and len(columns) * _MIN_COLUMN_WIDTH > width():
        for row in rows:  # too many columns for a table, so a row at a time
            fields = zip(columns, row, strict=True)
            yield from table([], ([line(name, "bold"), plain(value)] for name, value in fields))
            yield Text()
        return
    cells = ([line("NULL", "dim") if v is None else plain(v) for v in row] for row in rows)
    yield from table(columns, cells, right=numeric_columns(rows), fit=sys.stdout.isatty())
    if columns and not rows:
        yield Text("(no rows)", "dim")


def numeric_columns(rows: Sequence[Sequence[object]]) -> set[int]:
    return {
        position
        for row in rows[:100]
        for position, value in enumerate(row)
        if isinstance(value, Number) and not isinstance(value, bool)
    }


def draw_schema() -> Iterator[Text]:
    from curt.auditor.tables import TABLES

    for name, schema in TABLES.items():
        subject = schema.about.partition(" ")[2]
        yield Text.assemble((name, "bold"), (f"  a row for each {subject}", "dim"))
        columns = (Text.assemble(c, (f" {kind}", "dim")) for c, kind in schema.columns.items())
        yield from wrap(Text(", ").join(columns), 2)
