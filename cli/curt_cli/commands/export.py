import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from curt.errors import CurtError
from curt.report.wording import count
from curt.sources.output_file import is_stream, open_output
from curt_cli import options
from curt_cli.output import reporting_backup
from curt_cli.progress import workers
from curt_cli.terminal import note, warn

Target = Literal["jsonl", "conversation", "parquet"]


def command(
    to: Annotated[Target, Option(help="Events, the conversation standard, or SQL tables.")],
    sessions: options.Sessions = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="PATH", help="A file, .zip or folder. Default: stdout."),
    ] = None,
    since: options.Since = None,
    until: options.Until = None,
    project: options.Project = None,
    agent: options.AgentFilter = None,
    store: options.StoreFolder = None,
) -> None:
    """Hand sessions to other tools."""
    from curt.sources.export import export

    selection = options.select(sessions, store, since, until, project, agent)
    to_file = output if str(output) != "-" else None
    if to == "parquet":
        from curt.auditor.parquet import export_parquet

        if to_file is None:
            raise CurtError("Parquet tables go to a folder", "name one with -o")
        with workers() as pool:
            written = export_parquet(selection, to_file, warn, pool)
    elif to_file is None:
        written = export(selection.sessions(warn), to, sys.stdout.buffer)
    elif is_stream(to_file):
        with open_output(to_file) as stream:
            written = export(selection.sessions(warn), to, stream)
    else:
        with reporting_backup(to_file):
            written = export(selection.sessions(warn), to, to_file)
    options.report_if_empty(written, selection, is_error=True)
    if to_file:
        note(f"Exported {count(written, 'session')} to {output}.")
