import os
from typing import Annotated

from typer import Exit, Option

from curt.errors import CurtError
from curt.report.wording import count
from curt_cli import options
from curt_cli.output import emit, struct_grid
from curt_cli.terminal import complain, note


def command(
    sessions: options.Sessions = None,
    expect: Annotated[
        str | None,
        Option(metavar="HEAD", help="A head kept elsewhere, or a file of earlier JSON output."),
    ] = None,
    should_repair: Annotated[
        bool, Option("--repair", help="Write what survives of one log to the new file -o.")
    ] = False,
    form: options.TableFormat = "text",
    output: options.OutputFile = None,
    store: options.StoreFolder = None,
) -> None:
    """Check that logs are intact, and print their heads. Exits 1 if one is not."""
    from curt.sources.upkeep import logs_to_verify
    from curt.store.verify import Verified, kept_heads, missing, repair, verify
    from curt_cli.views.maintenance import draw_verified

    selection = options.select(sessions, store)
    logs = logs_to_verify(selection)
    kept = kept_heads(expect) if expect and os.path.exists(expect) else None
    is_mistyped = bool(sessions or (store and not store.exists()))
    options.report_if_empty(len(logs), selection, is_error=is_mistyped and not kept)
    if ((expect is not None and kept is None) or should_repair) and len(logs) != 1:
        raise CurtError("--expect HEAD and --repair take one log")
    if should_repair and output is None:
        raise CurtError("--repair never changes a log", "name a new file with -o")
    heads = expect if kept is None else {log.session: log.head for log in kept}
    reports = []
    for path in logs:
        try:
            reports.append(verify(path, heads))
        except CurtError as error:
            complain("error", str(error))
    has_failed = len(reports) < len(logs)
    gone = missing(kept or [], reports)
    if not sessions or any(map(os.path.isdir, sessions)):
        reports += gone
    elif gone:
        note(f"Not named, so not checked: {count(len(gone), 'log')} of {expect}.")
    if should_repair and not has_failed:
        repair(reports[0], str(output))
        note(f"Wrote a marked copy to {output}. Events that survive: {reports[0].events:,}.")
    if reports or not logs:
        emit(
            form,
            None if should_repair else output,
            json=lambda: reports,
            text=lambda: draw_verified(reports),
            csv=lambda: struct_grid(Verified, reports),
        )
    if has_failed:
        raise Exit(2)
    if any(report.status != "intact" for report in reports):
        raise Exit(1)
