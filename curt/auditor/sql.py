"""A DuckDB connection with curt's settings, and users' queries with helpful errors."""

import re
from typing import Any, NamedTuple

import duckdb
import msgspec

from curt.auditor.tables import TABLES
from curt.errors import CurtError, did_you_mean
from curt.store.store import Store

Connection = duckdb.DuckDBPyConnection

_TABLES_ARE = f"the tables are {', '.join(TABLES)}"
_DOWNLOADS = r"(?i)\s*(explain\s+(analy[sz]e\s+)?)?(force|install|update\s+extensions)\b"
_UNKNOWN_COLUMN = r'(?:Referenced column|does not have a column named|Column) "([^"]+)"'


class Rows(NamedTuple):
    columns: list[str]
    rows: list[tuple[Any, ...]]


def start(store: Store, **settings: str) -> Connection:
    """A new in-memory database. It installs no extension, and spills only into the store."""
    spill = store.spill_folder()  # DuckDB makes it when it is needed, and deletes it on closing
    connection = duckdb.connect(
        config={"autoinstall_known_extensions": "false", "temp_directory": spill, **settings}
    )
    run(connection, "SET TimeZone = 'UTC'")
    return connection


def run(connection: Connection, sql: str) -> None:
    try:
        connection.execute(sql).fetchall()
    except duckdb.OutOfMemoryException as error:
        raise _out_of_memory(error) from None


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def tables_named(sql: str) -> list[str]:
    words = set(re.findall(r"\w+", re.sub(r"(?m)^\s*--.*", "", sql).lower()))
    return [name for name in TABLES if name in words]


def query(connection: Connection, sql: str) -> Rows:
    """Run a user's query. JSON columns come back as values, not as text."""
    try:
        _check_statements(connection, sql)
        cursor = connection.execute(sql)
        described = cursor.description if cursor and cursor.description else []
        rows = cursor.fetchall() if described else []
    except duckdb.OutOfMemoryException as error:
        raise _out_of_memory(error) from None
    except duckdb.Error as error:
        raise _with_hint(error, sql) from None
    is_json = [str(column[1]) == "JSON" for column in described]
    if any(is_json):
        rows = [tuple(map(_decode_if, is_json, row)) for row in rows]
    return Rows(_distinct_names([column[0] for column in described]), rows)


def _check_statements(connection: Connection, sql: str) -> None:
    statements = connection.extract_statements(sql)
    if not statements:
        raise CurtError("the query is empty", _TABLES_ARE)
    for statement in statements:
        code = re.sub(r"--.*|/\*(?s:.*?)\*/", " ", statement.query)
        if re.match(_DOWNLOADS, code):
            raise CurtError("curt does not download DuckDB extensions", "install it with `duckdb`")


def _out_of_memory(error: duckdb.Error) -> CurtError:
    cause = str(error).partition("\n")[0].removeprefix("Out of Memory Error: ")
    hint = "ask for fewer rows or columns, or for fewer sessions with --since or --project"
    return CurtError(f"DuckDB ran out of memory: {cause}", hint)


def _with_hint(error: duckdb.Error, sql: str) -> CurtError:
    message = re.sub(r"^\w[\w ]* Error: ", "", str(error).strip())
    hint = None
    if "\u201c" in sql or "\u2018" in sql:
        hint = "the query has curly quotes, and SQL takes only straight ones"
    elif table := re.match(r"Table with name (\S+) does not exist", message):
        hint = ", ".join(filter(None, [_TABLES_ARE, did_you_mean(table[1], TABLES)]))
    elif column := re.search(_UNKNOWN_COLUMN, message):
        hint = _column_hint(column[1], sql)
    if hint:  # DuckDB's own guesses range over its system tables too
        message = re.sub(r"\n(Candidate bindings|Did you mean).*", "", message)
    return CurtError(f"bad SQL: {message}", hint)


def _column_hint(column: str, sql: str) -> str:
    if f'"{column}"' in sql:
        return "text takes single quotes"
    known = [
        name for table in tables_named(sql) for name in TABLES[table].columns if name != column
    ]
    owners = [name for name, table in TABLES.items() if column in table.columns]
    elsewhere = f"`{column}` is a column of {', '.join(owners)}" if owners else None
    return did_you_mean(column, known) or elsewhere or "`curt sql --schema` lists the columns"


def _decode_if(is_json: bool, value: Any) -> Any:
    try:
        return msgspec.json.decode(value) if is_json and value is not None else value
    except msgspec.DecodeError:
        return value  # DuckDB's JSON allows NaN


def _distinct_names(names: list[str]) -> list[str]:
    """The names with repeats numbered, since a JSON object would keep only one of each."""
    distinct: list[str] = []
    for name in names:
        candidates = (name if number == 0 else f"{name}_{number}" for number in range(len(names)))
        distinct.append(next(candidate for candidate in candidates if candidate not in distinct))
    return distinct
