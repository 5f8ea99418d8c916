import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from curt.errors import CurtError
from curt.log.store import Store
from curt_cli import options
from curt_cli.terminal import count, remark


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

    found = options.many(sessions, store, options.narrow(since, until, project, agent))
    to_file = output is not None and str(output) != "-"
    written = job.export(found, to, output if output and to_file else sys.stdout.buffer)
    if not written:
        raise CurtError(f"nothing to export. {options.why_no_sessions(sessions, Store(store))}")
    if to_file:
        remark(f"Exported {count(written, 'session')} to {output}.")
