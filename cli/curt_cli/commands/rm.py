from typing import Annotated

from typer import Abort, Argument, Option, confirm

from curt.errors import CurtError
from curt.report.wording import count
from curt_cli import options
from curt_cli.terminal import note, show, warn


def command(
    sessions: Annotated[
        list[str] | None, Argument(metavar="SESSION", help="Starts of ids, or `last`.")
    ] = None,
    older_than: Annotated[
        str | None, Option(metavar="WHEN", help="Idle since a date, or for an age such as `90d`.")
    ] = None,
    project: options.Project = None,
    agent: options.AgentFilter = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only list them.")] = False,
    store: options.StoreFolder = None,
) -> None:
    """Delete sessions from the store, after showing which."""
    from curt.sources.adoption import remove_logs
    from curt.sources.upkeep import sessions_to_remove
    from curt.support.workers import Workers, all_cores
    from curt_cli.views.sessions import draw_sessions

    if not (sessions or older_than or project or agent):
        raise CurtError("nothing was named", "give a session, or --older-than 90d")
    selection = options.select(sessions, store, project=project, agent=agent)
    chosen = list(sessions_to_remove(selection, options.parse_time(older_than), warn))
    options.report_if_empty(len(chosen), selection)
    show(draw_sessions(chosen))
    if not chosen or dry_run:
        return
    try:
        if not yes and not confirm(f"Delete {count(len(chosen), 'session')} for good?", err=True):
            note("Nothing was deleted.")
            return
    except Abort:
        raise CurtError("nobody answered, so nothing was deleted", "add --yes") from None
    paths = [session.path for session in chosen]
    heirs = remove_logs(selection.store, paths, Workers(all_cores()))
    note(f"Deleted {count(len(chosen), 'session')}. Only `curt import FILE` brings one back.")
    for fork in heirs:
        note(f"Session {fork} holds a copy of deleted history, which now counts as its own.")
