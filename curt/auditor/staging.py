"""Rows in temporary files, which DuckDB reads far faster than it takes values from Python."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from tempfile import TemporaryFile
from typing import IO

import msgspec

from curt.analysis.session import analyse
from curt.auditor.tables import TABLES
from curt.model.session import Session

Encoded = dict[str, bytes]  # JSON lines, by table

# These types are read as text and then cast, so a number out of range is null and no error.
_FROM_TEXT = {
    "TIMESTAMP": "try(epoch_ms({}::BIGINT))",
    "BIGINT": "try_cast({} AS BIGINT)",
    "JSON": "{}::JSON",
}
_SMALLEST_BUFFER = 1 << 20


def encode(session: Session, tables: Iterable[str], log: int = 0) -> Encoded:
    """A session's rows for these tables. Each gets a `_log` column, the cache's number for it."""
    analysed = analyse(session)
    encoded = {}
    for name in tables:
        columns = [*TABLES[name].columns, "_log"]
        rows = (dict(zip(columns, (*row, log), strict=True)) for row in TABLES[name].rows(analysed))
        encoded[name] = msgspec.json.Encoder().encode_lines(rows)
    return encoded


def path_of(file: IO[bytes]) -> str:
    """A path to an open file. It needs no quoting, has no wildcard, and survives deletion."""
    file.seek(0)
    return f"/dev/fd/{file.fileno()}"


class Staging:
    """One file of JSON lines for each table. They are unnamed, so a crash leaves none behind."""

    def __init__(self, tables: Iterable[str], stack: ExitStack, folder: str | None = None) -> None:
        self._files = {name: stack.enter_context(TemporaryFile(dir=folder)) for name in tables}  # noqa: SIM115
        self.tables = [*self._files]
        self._longest_line = _SMALLEST_BUFFER

    def add(self, encoded: Mapping[str, bytes]) -> None:
        for name, lines in encoded.items():
            self._files[name].write(lines)
            if len(lines) > self._longest_line:
                self._longest_line = max(self._longest_line, *map(len, lines.split(b"\n")))

    def select(self, name: str) -> str:
        """A query for the rows of one table, with `_log` as their last column."""
        selected = []
        types = []
        for column, declared in (TABLES[name].columns | {"_log": "INTEGER"}).items():
            quoted = f'"{column}"'
            selected.append(f"{_FROM_TEXT.get(declared, '{}').format(quoted)} AS {quoted}")
            types.append(f"{quoted}: '{'VARCHAR' if declared in _FROM_TEXT else declared}'")
        return f"""SELECT {", ".join(selected)} FROM read_json(
            '{path_of(self._files[name])}', columns = {{{", ".join(types)}}},
            format = 'newline_delimited', maximum_object_size = {self._longest_line + 1024})"""
