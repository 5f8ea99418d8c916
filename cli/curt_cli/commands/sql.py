import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from curt.errors import CurtError
from curt.support.codec import read_text
from curt_cli import options
from curt_cli.output import draw_schema, emit, emit_rows
from curt_cli.progress import workers
from curt_cli.terminal import warn


def command(
    source: Annotated[
        str | None,
        Argument(metavar="QUERY", help="A DuckDB query, a file that holds one, or `-` for stdin."),
    ] = None,
    sessions: options.Sessions = None,
    schema: Annotated[bool, Option("--schema", help="List the tables and their columns.")] = False,
    since: options.Since = None,
    until: options.Until = None,
    project: options.Project = None,
    agent: options.AgentFilter = None,
    form: options.TableFormat = "text",
    output: options.OutputFile = None,
    store: options.StoreFolder = None,
) -> None:
    """Query sessions in SQL."""
    from curt.auditor import database
    from curt.auditor.sql import query, tables_named
    from curt.auditor.tables import CACHED

    if schema:
        _emit_schema(form, output)
        return
    text = _read_query(source)
    selection = options.select(sessions, store, since, until, project, agent)
    tables = tables_named(text) or CACHED
    with workers() as pool, database.tables_of(selection, tables, warn, pool) as connection:
        umask = os.umask(0o077)  # `COPY ... TO` writes recorded text to a file
        try:
            columns, rows = query(connection, text)
        finally:
            os.umask(umask)
    if not selection.names and selection.store.is_empty():
        options.report_if_empty(0, selection)
    emit_rows(form, output, columns, rows)


def _read_query(query: str | None) -> str:
    if query is None and sys.stdin.isatty():
        raise CurtError("there is no query", "try `curt sql --schema`, or `curt audit`")
    if query is None or query == "-":
        return read_text(sys.stdin.buffer)
    is_file = os.path.isfile(query) or (query.endswith(".sql") and " " not in query)
    return read_text(query) if is_file else query


def _emit_schema(form: str, output: Path | None) -> None:
    from curt.auditor.tables import TABLES

    rows = [(name, *column) for name, table in TABLES.items() for column in table.columns.items()]
    if form == "text":
        emit(form, output, text=draw_schema)
    else:
        emit_rows(form, output, ("table", "column", "type"), rows)
