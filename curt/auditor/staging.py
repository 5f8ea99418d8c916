"""Rows on their way to DuckDB, which reads a file far faster than it takes values from Python."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from tempfile import TemporaryFile
from typing import IO

import msgspec

from curt.auditor.tables import TABLES
from curt.model.session import Session

Encoded = dict[str, bytes]  # JSON lines, by table

# How a type is carried to DuckDB, and the expression that restores it.
# A number that fits no column becomes null, so that it costs no other value.
_CARRIERS = {
    "TIMESTAMP": ("VARCHAR", "try(epoch_ms({}::BIGINT))"),
    "BIGINT": ("VARCHAR", "try_cast({} AS BIGINT)"),
    "JSON": ("VARCHAR", "{}::JSON"),
}
_SMALLEST_BUFFER = 1 << 20


def encode(session: Session, tables: Iterable[str], log: int = 0) -> Encoded:
    """Each row also has `_log`, by which the cache knows the log that it came from."""
    encoded, encoder = {}, msgspec.json.Encoder()
    for name in tables:
        columns = [*TABLES[name].columns, "_log"]
        rows = (dict(zip(columns, (*row, log), strict=True)) for row in TABLES[name].rows(session))
        encoded[name] = encoder.encode_lines(rows)
    return encoded


def path_of(file: IO[bytes]) -> str:
    """A name that needs no quoting, holds no wildcard, and outlives the file's deletion."""
    file.seek(0)
    return f"/dev/fd/{file.fileno()}"


class Staging:
    """The files have no names, so not even a crash leaves them behind."""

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
        declared = TABLES[name].columns | {"_log": "INTEGER"}
        carriers = {f'"{c}"': _CARRIERS.get(kind, (kind, "{}")) for c, kind in declared.items()}
        restored = ", ".join(f"{how.format(c)} AS {c}" for c, (_, how) in carriers.items())
        kinds = ", ".join(f"{column}: '{kind}'" for column, (kind, _) in carriers.items())
        path = path_of(self._files[name])
        return (
            f"SELECT {restored} FROM read_json('{path}', columns = {{{kinds}}},"
            f" format = 'newline_delimited', maximum_object_size = {self._longest_line + 1024})"
        )
