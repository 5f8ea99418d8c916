import sys
from collections.abc import Iterator, Sequence
from numbers import Number

from rich.text import Text

from curt.report.wording import plain
from curt_cli.terminal import line, table, width, wrap

_MIN_COLUMN_WIDTH = 11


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

    for name, each in TABLES.items():
        subject = each.about.partition(" ")[2]
        yield Text.assemble((name, "bold"), (f"  a row for each {subject}", "dim"))
        columns = (Text.assemble(c, (f" {kind}", "dim")) for c, kind in each.columns.items())
        yield from wrap(Text(", ").join(columns), 2)
