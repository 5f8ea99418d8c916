import os
import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from curt.errors import CurtError
from curt.report.wording import count
from curt.sources.output_file import is_stream, open_output
from curt.sources.selection import Selection
from curt_cli import options
from curt_cli.output import reporting_backup
from curt_cli.progress import workers
from curt_cli.terminal import note, warn

Target = Literal["jsonl", "conversation", "parquet", "otlp", "bundle"]


def command(
    to: Annotated[
        Target, Option(help="Events, conversations, SQL tables, traces or a zip of logs.")
    ],
    sessions: options.Sessions = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="PATH", help="A file, .zip or folder. Default: stdout."),
    ] = None,
    endpoint: Annotated[
        str | None, Option(metavar="URL", help="With otlp: send to this OTLP/HTTP receiver.")
    ] = None,
    content: Annotated[
        bool, Option("--content", help="With otlp: add inputs, outputs and what quotes them.")
    ] = False,
    sign: Annotated[
        Path | None, Option(metavar="KEY", help="With bundle: sign it with this SSH key.")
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
    if to != "otlp" and (endpoint is not None or content):
        raise CurtError("--endpoint and --content go with --to otlp")
    if sign and to != "bundle":
        raise CurtError("--sign goes with --to bundle")
    if to == "otlp":
        _export_traces(selection, output, endpoint, content)
        return
    if to == "bundle":
        written = _export_bundle(selection, output, sign)
    elif to == "parquet":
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


def _export_bundle(selection: Selection, output: Path | None, key: Path | None) -> int:
    from curt.sources.bundle_export import export_bundle

    if output is None or output.suffix.lower() != ".zip" or output.is_dir():
        raise CurtError("a bundle goes to a zip", "name one with -o FILE.zip")
    with workers() as pool:
        written, imported = export_bundle(selection, output, key, os.environ, warn, pool)
    if sessions := imported.new_sessions + imported.updated_sessions:
        note(f"Imported what transcripts add to {count(sessions, 'session')}.")
    return written


def _export_traces(
    selection: Selection, output: Path | None, url: str | None, with_content: bool
) -> None:
    from curt.otlp.export import Export
    from curt.otlp.send import Endpoint

    if url is not None and output:
        raise CurtError("give either --endpoint or -o")
    if str(output).startswith(("http:", "https:")):
        raise CurtError("-o takes a file", "give a URL to --endpoint")
    endpoint = None if url is None else Endpoint(url)
    with workers() as pool:
        export = Export(selection, with_content, warn, pool)
    options.report_if_empty(export.sessions, selection, is_error=True)
    sessions = count(export.sessions, "session")
    if endpoint:
        spans = endpoint.send(export.batches(), warn)
        note(f"Sent {count(spans, 'span')} of {sessions} to {endpoint.name}.")
    elif output is None or str(output) == "-":
        export.write(sys.stdout.buffer)
    else:
        with reporting_backup(output), open_output(output) as file:
            export.write(file)
        note(f"Exported {sessions} to {output}.")
