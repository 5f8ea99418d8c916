"""`--format` and `-o`: one result, in whichever form was asked for."""

import csv
import io
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from types import ModuleType
from typing import Any, TextIO

import msgspec

from curt.errors import CurtError
from curt.log.read import is_log
from curt.report.wording import plain, safe
from curt.support.codec import pretty_json
from curt_cli.terminal import show, warn

Grid = tuple[Sequence[str], Iterable[Sequence[Any]]]
_ENDINGS = {".html": "html", ".json": "json", ".csv": "csv", ".md": "markdown"}


def emit(form: str, path: Path | None, **forms: Callable[[], Any]) -> None:
    """`text` gives lines, `json` a value, `csv` a grid, and any other form a whole document."""
    if form not in forms:
        raise CurtError(f"this cannot be shown as {form}", f"it has {', '.join(forms)}")
    if form == "text" and path and (meant := _ENDINGS.get(path.suffix)) in forms:
        warn(f"{path} gets plain text: did you mean to add `--format {meant}`?")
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


def emit_rows(
    form: str, path: Path | None, columns: Sequence[str], rows: Sequence[Sequence[Any]]
) -> None:
    from curt_cli.views.rows import draw_rows

    emit(
        form,
        path,
        json=lambda: [dict(zip(columns, row, strict=True)) for row in rows],
        text=lambda: draw_rows(columns, rows),
        csv=lambda: (columns, rows),
    )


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
        with suppress(BrokenPipeError):  # `head` has seen enough, and the exit status still counts
            yield sys.stdout
            sys.stdout.flush()
        return
    if is_log(str(path)):
        raise CurtError(f"{path} is a recording, and curt will not write over it")
    if path.suffix in (".pr", ".rules") and path.is_file():
        kept = next(p for n in count(1) if not (p := Path(f"{path}.{n}.bak")).exists())
        shutil.copy2(path, kept)
        warn(f"{path} was a policy already, which is now in {kept}")
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        yield file
