import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from curt.errors import CurtError
from curt.report.wording import count
from curt_cli import options
from curt_cli.progress import workers
from curt_cli.terminal import remark, warn


class Target(StrEnum):
    jsonl = "jsonl"
    conversation = "conversation"
    parquet = "parquet"


def export(
    to: Annotated[Target, Option(help="Events, the conversation standard, or SQL tables.")],
    sessions: options.Sessions = None,
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", metavar="PATH", help="A file, a .zip or a folder. Default: stdout."
        ),
    ] = None,
    since: options.Since = None,
    until: options.Until = None,
    project: options.Project = None,
    agent: options.AgentFilter = None,
    store: options.StoreFolder = None,
) -> None:
    """Hand sessions to other tools."""
    selection = options.select(sessions, store, since, until, project, agent)
    to_file = output if str(output) != "-" else None
    if to == "parquet":
        from curt.auditor.parquet import export_parquet

        if to_file is None:
            raise CurtError("Parquet tables go to a folder", "name one with -o")
        with workers() as pool:
            written = export_parquet(selection, to_file, warn, pool)
    else:
        from curt.sources import export as job

        written = job.export(selection.sessions(warn), to, to_file or sys.stdout.buffer)
    options.note_if_none(written, selection, is_needed=True)
    if to_file:
        remark(f"Exported {count(written, 'session')} to {output}.")
