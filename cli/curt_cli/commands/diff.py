from typing import Annotated

from typer import Argument, Exit, Option

from curt.store.store import Store
from curt_cli import options
from curt_cli.output import emit, html_pages, struct_grid


def command(
    a: Annotated[str, Argument(metavar="A", help=options.SESSION_HELP)],
    b: Annotated[str, Argument(metavar="B", help="The session to compare it with.")],
    outputs: Annotated[bool, Option("--outputs", help="Compare outputs too.")] = False,
    check: Annotated[bool, Option("--check", help="Exit 1 if they differ.")] = False,
    form: options.ReportFormat = "text",
    output: options.OutputFile = None,
    store: options.StoreFolder = None,
) -> None:
    """Show how the results and the calls of two sessions differ."""
    from curt.analysis.session import analyse
    from curt.differ.diff import Change, diff
    from curt.report.session_diff import show_contents
    from curt_cli.views.diff import draw_diff

    first = analyse(options.read_session(a, store))
    second = analyse(options.read_session(b, store))
    report = diff(first, second, outputs=outputs)
    if form == "text":
        show_contents(report, first, second, Store(store))
    emit(
        form,
        output,
        json=lambda: report,
        text=lambda: draw_diff(report),
        csv=lambda: struct_grid(Change, report.changes),
        html=lambda: html_pages().diff(report, first, second),
    )
    if check and not report.same:
        raise Exit(1)
