import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from curt.store.store import Store
from curt_cli import options
from curt_cli.output import emit
from curt_cli.progress import workers
from curt_cli.terminal import warn


def command(
    paths: Annotated[
        list[Path] | None,
        Argument(metavar="PATH", help="Files or folders. Default: your agents' own history."),
    ] = None,
    jobs: options.Jobs = None,
    form: options.TextOrJson = "text",
    store: options.StoreFolder = None,
) -> None:
    """Bring in the sessions that your agents already have. Run it again at any time."""
    from curt.sources.importing import import_sessions
    from curt_cli.views.maintenance import draw_import

    target = Store(store)
    with workers(jobs) as pool:
        report = import_sessions(paths or [], target, os.environ, pool)
    for problem in report.problems:
        warn(problem)
    if report.unknown_types:
        counts = ", ".join(f"`{kind}` ({n:,})" for kind, n in report.unknown_types.items())
        warn(f"lines of unknown types were skipped, so a format may have changed: {counts}")
    emit(form, None, json=lambda: report, text=lambda: draw_import(report, target, bool(paths)))
    if report.failed >= report.files and (paths or report.failed):
        raise Exit(2)
