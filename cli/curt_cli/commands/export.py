import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from curt.report.wording import count
from curt_cli import options
from curt_cli.terminal import remark, warn


class Target(StrEnum):
    jsonl = "jsonl"
    conversation = "conversation"


def export(
    to: Annotated[Target, Option(help="Plain events, or the .curt conversation standard.")],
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
    from curt.jobs import export as job

    selection = options.select(sessions, store, since, until, project, agent)
    found = selection.sessions(warn)
    to_file = output is not None and str(output) != "-"
    written = job.export(found, to, output if output and to_file else sys.stdout.buffer)
    options.note_if_none(written, selection, is_needed=True)
    if to_file:
        remark(f"Exported {count(written, 'session')} to {output}.")
