from curt_cli import options
from curt_cli.output import emit, struct_grid
from curt_cli.progress import workers
from curt_cli.terminal import warn


def command(
    sessions: options.Sessions = None,
    since: options.Since = None,
    until: options.Until = None,
    project: options.Project = None,
    agent: options.AgentFilter = None,
    form: options.TableFormat = "text",
    output: options.OutputFile = None,
    store: options.StoreFolder = None,
) -> None:
    """List sessions, the latest first."""
    from curt.model.summary import SessionInfo
    from curt.sources.upkeep import summaries
    from curt_cli.views.sessions import draw_sessions

    selection = options.select(sessions, store, since, until, project, agent)
    with workers() as pool:
        infos = list(summaries(selection, warn, pool))
    infos.sort(key=lambda info: info.ended.timestamp() if info.ended else 0, reverse=True)
    options.report_if_empty(len(infos), selection)
    emit(
        form,
        output,
        json=lambda: infos,
        text=lambda: draw_sessions(infos),
        csv=lambda: struct_grid(SessionInfo, infos),
    )
