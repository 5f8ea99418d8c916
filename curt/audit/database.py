"""An in-memory DuckDB that holds the tables."""

import re
import warnings
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import duckdb
import msgspec

from curt.audit.tables import TABLES, Table
from curt.errors import CurtError
from curt.log.files import StrPath
from curt.log.store import Store
from curt.session import Session
from curt.sources import Filter, read_many

# How a type that JSON lacks is carried to DuckDB, and the expression that restores it.
_CARRIERS = {"TIMESTAMP": ("BIGINT", "epoch_ms({})"), "JSON": ("VARCHAR", "{}::JSON")}
_DUCKDB_OBJECT_BYTES = 16 << 20


class Rows(NamedTuple):
    columns: list[str]
    rows: list[tuple[Any, ...]]


def connect(
    sessions: Iterable[Session | StrPath] | Session | StrPath | None = None,
    *,
    store: StrPath | None = None,
) -> duckdb.DuckDBPyConnection:
    """A DuckDB connection with the tables of these sessions, or of the whole store."""
    if sessions is None:
        return load(read_many([], Store(store), Filter(), warnings.warn))
    given = (
        [sessions] if isinstance(sessions, str) or not isinstance(sessions, Iterable) else sessions
    )
    return load(
        session
        for each in given
        for session in (
            [each]
            if isinstance(each, Session)
            else read_many([each], Store(store), Filter(), warnings.warn)
        )
    )


def load(sessions: Iterable[Session]) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(
        # Nothing is downloaded, and nothing spills into the current folder.
        config={"autoinstall_known_extensions": False, "temp_directory": ""}
    )
    connection.execute("SET TimeZone = 'UTC'")
    # DuckDB reads a file of rows hundreds of times faster than it takes them from Python.
    with TemporaryDirectory(prefix="curt-") as folder:
        paths = {name: Path(folder, f"{name}.jsonl") for name in TABLES}
        longest = _write_rows(sessions, paths)
        for name, table in TABLES.items():
            _create(connection, name, table, paths[name], longest)
    return connection


def _write_rows(sessions: Iterable[Session], paths: dict[str, Path]) -> int:
    longest = 0
    with ExitStack() as stack:
        files = {name: stack.enter_context(path.open("wb")) for name, path in paths.items()}
        for session in sessions:
            for name, table in TABLES.items():
                for row in table.rows(session):
                    line = msgspec.json.encode(dict(zip(table.columns, row, strict=True)))
                    longest = max(longest, files[name].write(line + b"\n"))
    return longest


def _create(
    connection: duckdb.DuckDBPyConnection, name: str, table: Table, path: Path, longest: int
) -> None:
    carriers = {column: _CARRIERS.get(kind, (kind, "{}")) for column, kind in table.columns.items()}
    selected = ", ".join(
        f'{restore.format(column)} AS "{column}"' for column, (_, restore) in carriers.items()
    )
    connection.execute(
        f"CREATE TABLE {name} AS SELECT {selected} FROM read_json("
        "$path, columns = $columns, format = 'newline_delimited', maximum_object_size = $size)",
        {
            "path": str(path),
            "columns": {column: kind for column, (kind, _) in carriers.items()},
            "size": max(longest + 1, _DUCKDB_OBJECT_BYTES),
        },
    )


def query(connection: duckdb.DuckDBPyConnection, sql: str) -> Rows:
    """Run a query. JSON columns come back as values, not as text."""
    if not sql.strip():
        raise CurtError("the query is empty", f"the tables are {', '.join(TABLES)}")
    try:
        cursor = connection.execute(sql)
        described = cursor.description or [] if cursor else []
        rows = cursor.fetchall() if described else []
    except duckdb.Error as error:
        message = re.sub(r"^\w[\w ]* Error: ", "", str(error).strip())
        is_catalog = isinstance(error, duckdb.CatalogException) and "Table" in message
        hint = f"the tables are {', '.join(TABLES)}" if is_catalog else None
        raise CurtError(f"bad SQL: {message}", hint) from None
    is_json = [str(column[1]) == "JSON" for column in described]
    if any(is_json):
        rows = [tuple(map(_decode_if, is_json, row)) for row in rows]
    return Rows(_distinct_names([column[0] for column in described]), rows)


def _decode_if(is_json: bool, value: Any) -> Any:
    try:
        return msgspec.json.decode(value) if is_json and value is not None else value
    except msgspec.DecodeError:
        return value  # DuckDB's JSON allows NaN


def _distinct_names(names: list[str]) -> list[str]:
    """A join can select two columns of one name, and a JSON object would keep only one."""
    distinct: list[str] = []
    for name in names:
        candidates = (name if number == 0 else f"{name}_{number}" for number in range(len(names)))
        distinct.append(next(each for each in candidates if each not in distinct))
    return distinct
