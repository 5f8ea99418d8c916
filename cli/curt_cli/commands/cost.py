from typing import Annotated

from msgspec.structs import astuple
from typer import Option

from curt_cli import options
from curt_cli.output import emit
from curt_cli.progress import workers
from curt_cli.terminal import note, warn


def command(
    sessions: options.Sessions = None,
    by: Annotated[
        list[str] | None,
        Option(
            metavar="KEY",
            help="Group by model (the default), project, repo, user, session, day or week. "
            "Repeat it to combine.",
        ),
    ] = None,
    since: Annotated[
        str | None,
        Option(metavar="WHEN", help="Only requests since a date, a time, `today` or an age: `7d`."),
    ] = None,
    until: Annotated[
        str | None, Option(metavar="WHEN", help="Only requests by then. A date includes that day.")
    ] = None,
    project: options.Project = None,
    agent: options.AgentFilter = None,
    form: options.TableFormat = "text",
    output: options.OutputFile = None,
    store: options.StoreFolder = None,
) -> None:
    """Add up tokens and dollars, at list prices."""
    from curt.auditor.cost import Spending, bill
    from curt_cli.views.cost import draw_bill, omissions

    selection = options.select(sessions, store, since, until, project, agent)
    with workers() as pool:
        spent = bill(selection, options.comma_separated(by) or ["model"], warn, pool)
    options.report_if_empty(spent.sessions, selection)
    columns = (*spent.by, *Spending.__struct_fields__)
    rows = [(*key, *astuple(spending)) for key, spending in spent.groups.items()]
    emit(
        form,
        output,
        json=lambda: [dict(zip(columns, row, strict=True)) for row in rows],
        text=lambda: draw_bill(spent),
        csv=lambda: (columns, rows),
    )
    for omission in omissions(spent):
        note(omission)
