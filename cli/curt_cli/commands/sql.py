import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from curt.errors import CurtError
from curt.support.codec import read_text
from curt_cli import options
from curt_cli.options import Format
from curt_cli.output import emit, emit_rows
from curt_cli.progress import workers
from curt_cli.terminal import warn


def sql(
    query: Annotated[
        str | None,
        Argument(
            metavar="QUERY",
            help="A DuckDB query, a file that holds one, or `-` for stdin.",
            show_default=False,
        ),
    ] = None,
    sessions: options.Sessions = None,
    schema: Annotated[bool, Option("--schema", help="List the tables and their columns.")] = False,
    since: options.Since = None,
    until: options.Until = None,
    project: options.Project = None,
    agent: options.AgentFilter = None,
    form: options.FormatOption = Format.text,
    output: options.OutputFile = None,
    store: options.StoreFolder = None,
) -> None:
    """Query sessions in SQL."""
    from curt.auditor import database
    from curt.auditor import sql as engine
    from curt.auditor.tables import CACHED

    if schema:
        _schema(form, output)
        return
    text = _text_of(query)
    selection = options.select(sessions, store, since, until, project, agent)
    tables = engine.tables_named(text) or CACHED
    with workers() as pool, database.tables_of(selection, tables, warn, pool) as connection:
        columns, rows = engine.query(connection, text)
    if not selection.names and selection.store.is_empty():
        options.note_if_none(0, selection)
    emit_rows(form, output, columns, rows)


def _text_of(query: str | None) -> str:
    if query is None and sys.stdin.isatty():
        raise CurtError("there is no query", "try `curt sql --schema`, or `curt audit`")
    if query is None or query == "-":
        return read_text(sys.stdin.buffer)
    is_file = os.path.isfile(query) or (query.endswith(".sql") and " " not in query)
    return read_text(query) if is_file else query


def _schema(form: str, output: Path | None) -> None:
    from curt.auditor.tables import TABLES
    from curt_cli.views.rows import draw_schema

    rows = [(name, *column) for name, table in TABLES.items() for column in table.columns.items()]
    if form == "text":
        emit(form, output, text=lambda: draw_schema(TABLES))
    else:
        emit_rows(form, output, ("table", "column", "type"), rows)
