from typing import Annotated

from typer import Argument

from curt_cli import options
from curt_cli.options import Format
from curt_cli.output import emit


def sql(
    query: Annotated[str, Argument(help="A DuckDB query.", show_default=False)],
    sessions: options.Sessions = None,
    since: options.Since = None,
    until: options.Until = None,
    project: options.Project = None,
    agent: options.AgentFilter = None,
    form: options.FormatOption = Format.text,
    output: options.OutputFile = None,
    store: options.StoreFolder = None,
) -> None:
    """Query sessions in SQL. The tables are sessions, calls, messages and usage."""
    from curt.audit import database
    from curt_cli.views.rows import draw_rows

    found = options.many(sessions, store, options.narrow(since, until, project, agent))
    with database.load(found) as connection:
        columns, rows = database.query(connection, query)
    emit(
        form,
        output,
        data=[dict(zip(columns, row, strict=True)) for row in rows],
        text=lambda: draw_rows(columns, rows),
        grid=lambda: (columns, rows),
    )
