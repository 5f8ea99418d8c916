import sys
from collections.abc import Iterator, Sequence
from numbers import Number

from rich.text import Text

from curt_cli.output import plain
from curt_cli.terminal import line, table


def draw_rows(columns: Sequence[str], rows: Sequence[Sequence[object]]) -> Iterator[Text]:
    numeric = {
        position
        for row in rows[:100]
        for position, value in enumerate(row)
        if isinstance(value, Number) and not isinstance(value, bool)
    }
    cells = ([line("NULL", "dim") if v is None else plain(v) for v in row] for row in rows)
    yield from table(columns, cells, right=numeric, fit=sys.stdout.isatty())
    if columns and not rows:
        yield Text("(no rows)", "dim")
