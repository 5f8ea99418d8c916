from typing import Annotated

from typer import Exit, Option

from curt.errors import CurtError
from curt_cli import options
from curt_cli.options import Format
from curt_cli.output import emit, struct_grid
from curt_cli.terminal import complain, remark


def verify(
    sessions: options.Sessions = None,
    expect: Annotated[
        str | None, Option(metavar="HEAD", help="Check one log against a head kept elsewhere.")
    ] = None,
    repair: Annotated[
        bool, Option("--repair", help="Write what survives of one log to the new file -o.")
    ] = False,
    form: options.FormatOption = Format.text,
    output: options.OutputFile = None,
    store: options.StoreFolder = None,
) -> None:
    """Check that logs are intact, and print their heads. Exits 1 if one is not."""
    from curt.jobs import verify as job
    from curt_cli.views.upkeep import draw_verified

    selection = options.select(sessions, store)
    logs = job.find_logs(selection.names, selection.store)
    options.note_if_none(len(logs), selection, is_needed=bool(sessions))
    if (expect is not None or repair) and len(logs) != 1:
        raise CurtError("--expect and --repair take one log")
    if repair and output is None:
        raise CurtError("--repair never changes a log", "name a new file with -o")
    reports = []
    for path in logs:
        try:
            reports.append(job.verify(path, expect))
        except CurtError as error:
            complain("error", str(error))
    if repair and reports:
        job.repair(reports[0], str(output))
        remark(f"Wrote the events that survive to {output}, marked as a repaired copy.")
    if reports or not logs:
        emit(
            form,
            None if repair else output,
            json=lambda: reports,
            text=lambda: draw_verified(reports),
            csv=lambda: struct_grid(job.Verified, reports),
        )
    if len(reports) < len(logs):
        raise Exit(2)
    if any(report.status != "intact" for report in reports):
        raise Exit(1)
