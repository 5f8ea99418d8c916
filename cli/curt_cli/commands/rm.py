import sys
from typing import Annotated

from typer import Argument, Option

from curt.errors import CurtError
from curt.report.wording import count
from curt_cli import options
from curt_cli.terminal import remark, show, warn


def rm(
    sessions: Annotated[
        list[str] | None,
        Argument(metavar="SESSION", help="Starts of ids, or `last`.", show_default=False),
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
    from curt.sources.upkeep import sessions_to_remove
    from curt_cli.views.sessions import draw_sessions

    if not (sessions or older_than or project or agent):
        raise CurtError("nothing was named", "give a session, or --older-than 90d")
    selection = options.select(sessions, store, project=project, agent=agent)
    doomed = list(sessions_to_remove(selection, options.instant(older_than, days_on=0), warn))
    options.note_if_none(len(doomed), selection)
    show(draw_sessions(doomed))
    if not doomed or dry_run:
        return
    if not yes:
        print(
            f"Delete {count(len(doomed), 'session')} for good? [y/N] ",
            end="",
            file=sys.stderr,
            flush=True,
        )
        if not (answer := sys.stdin.readline()):
            print(file=sys.stderr)
            raise CurtError("nobody answered, so nothing was deleted", "add --yes")
        if answer.strip().lower() not in ("y", "yes"):
            remark("Nothing was deleted.")
            return
    selection.store.remove(each.path for each in doomed)
    remark(f"Deleted {count(len(doomed), 'session')}. `curt import` can bring sessions back.")
