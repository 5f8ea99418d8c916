from typing import Annotated

from typer import Option

from curt.errors import CurtError
from curt.report.wording import count
from curt_cli import options
from curt_cli.options import Rich
from curt_cli.output import emit, pages, struct_grid


def show(
    session: options.OneSession,
    call: Annotated[
        int | None, Option(metavar="N", help="Show this call's whole input and output.")
    ] = None,
    form: options.RichOption = Rich.text,
    output: options.OutputFile = None,
    store: options.StoreFolder = None,
) -> None:
    """Show one session's timeline."""
    from curt.model.summary import CallInfo, timeline
    from curt_cli.views.sessions import draw_call, draw_timeline

    opened = options.one(session, store)
    story = timeline(opened)
    if call is not None and not 1 <= call <= len(story.calls):
        raise CurtError(
            f"there is no call {call}: this session has {count(len(story.calls), 'call')}"
        )
    calls = [story.calls[call - 1]] if call else story.calls
    emit(
        form,
        output,
        json=lambda: calls[0] if call else story,
        text=lambda: draw_call(calls[0]) if call else draw_timeline(opened, story),
        csv=lambda: struct_grid(CallInfo, calls),
        html=lambda: pages().show(opened),
    )
