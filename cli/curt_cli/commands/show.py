from typing import Annotated

from typer import Argument, Option

from curt.errors import CurtError
from curt.report.wording import count
from curt_cli import options
from curt_cli.output import emit, html_pages, struct_grid


def command(
    name: Annotated[str, Argument(metavar="SESSION", help=options.SESSION_HELP)],
    call: Annotated[
        int | None, Option(metavar="N", help="Show this call's whole input and output.")
    ] = None,
    before: Annotated[
        bool, Option("--before", help="With --call: print the text that it replaced.")
    ] = False,
    file: Annotated[
        str | None, Option(metavar="PATH", help="With --before: which of the call's files.")
    ] = None,
    form: options.ReportFormat = "text",
    output: options.OutputFile = None,
    store: options.StoreFolder = None,
) -> None:
    """Show one session's timeline."""
    from curt.model.summary import CallInfo, timeline
    from curt_cli.views.sessions import draw_call, draw_timeline

    session = options.read_session(name, store)
    listing = timeline(session)
    total = len(listing.calls)
    if call is not None and not 1 <= call <= total:
        raise CurtError(f"there is no call {call}: this session has {count(total, 'call')}")
    if before or file:
        from curt_cli.before import emit_before

        emit_before(session, call if before else None, file, form, output)
        return
    calls = [listing.calls[call - 1]] if call else listing.calls
    emit(
        form,
        output,
        json=lambda: calls[0] if call else listing,
        text=lambda: draw_call(calls[0]) if call else draw_timeline(session, listing),
        csv=lambda: struct_grid(CallInfo, calls),
        html=lambda: html_pages().show(session),
    )
