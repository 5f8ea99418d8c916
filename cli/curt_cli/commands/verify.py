import os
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
        str | None,
        Option(metavar="HEAD", help="A head kept elsewhere, or a file of earlier JSON output."),
    ] = None,
    repair: Annotated[
        bool, Option("--repair", help="Write what survives of one log to the new file -o.")
    ] = False,
    form: options.FormatOption = Format.text,
    output: options.OutputFile = None,
    store: options.StoreFolder = None,
) -> None:
    """Check that logs are intact, and print their heads. Exits 1 if one is not."""
    from curt.sources.upkeep import logs_to_verify
    from curt.store import verify as job
    from curt_cli.views.upkeep import draw_verified

    selection = options.select(sessions, store)
    logs = logs_to_verify(selection)
    kept = job.kept_heads(expect) if expect and os.path.exists(expect) else None
    options.note_if_none(len(logs), selection, bool(sessions or (store and not store.exists())))
    if ((expect is not None and kept is None) or repair) and len(logs) != 1:
        raise CurtError("--expect HEAD and --repair take one log")
    if repair and output is None:
        raise CurtError("--repair never changes a log", "name a new file with -o")
    reports, heads = [], expect if kept is None else {each.session: each.head for each in kept}
    for path in logs:
        try:
            reports.append(job.verify(path, heads))
        except CurtError as error:
            complain("error", str(error))
    has_failed, present = len(reports) < len(logs), {each.session for each in reports}
    reports += [
        job.missing(each) for each in kept or () if not sessions and each.session not in present
    ]
    if repair and reports:
        job.repair(reports[0], str(output))
        remark(f"Wrote a marked copy to {output}. Events that survive: {reports[0].events:,}.")
    if reports or not logs:
        emit(
            form,
            None if repair else output,
            json=lambda: reports,
            text=lambda: draw_verified(reports),
            csv=lambda: struct_grid(job.Verified, reports),
        )
    if has_failed:
        raise Exit(2)
    if any(report.status != "intact" for report in reports):
        raise Exit(1)
