from typing import Annotated

from typer import Exit, Option

from curt_cli import options
from curt_cli.options import Format
from curt_cli.output import emit, struct_grid


def diff(
    a: options.OneSession,
    b: options.OneSession,
    check: Annotated[bool, Option("--check", help="Exit 1 if they differ.")] = False,
    form: options.FormatOption = Format.text,
    output: options.OutputFile = None,
    store: options.StoreFolder = None,
) -> None:
    """Show how the calls of two sessions differ. Ids and times are not differences."""
    from curt.jobs import diff as job
    from curt_cli.views.diff import draw_diff

    first, second = options.one(a, store), options.one(b, store)
    report = job.diff(first, second)
    emit(
        form,
        output,
        data=report,
        text=lambda: draw_diff(report, first, second),
        grid=lambda: struct_grid(job.Change, report.changes),
    )
    if check and not report.same:
        raise Exit(1)
