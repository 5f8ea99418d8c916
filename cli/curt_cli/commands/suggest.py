from curt_cli import options
from curt_cli.output import emit
from curt_cli.progress import workers
from curt_cli.terminal import block, note, warn


def command(
    sessions: options.Sessions = None,
    since: options.Since = None,
    until: options.Until = None,
    project: options.Project = None,
    agent: options.AgentFilter = None,
    jobs: options.Jobs = None,
    form: options.TextOrJson = "text",
    output: options.OutputFile = None,
    store: options.StoreFolder = None,
) -> None:
    """Draft a least-privilege policy from what the sessions did."""
    from curt.replayer.suggest.suggestion import outcome, suggest

    selection = options.select(sessions, store, since, until, project, agent)
    with workers(jobs) as pool:
        draft = suggest(selection, warn, pool)
    options.report_if_empty(draft.summary.calls, selection, is_error=True)
    emit(form, output, json=lambda: draft, text=lambda: block(draft.policy.rstrip()))
    if output:
        note(f"Wrote {output}. {outcome(draft.summary)}")
        risks = [f"Review: {each}" for each in draft.review]
        note("\n".join(risks) or "Nothing in it looks risky.")
