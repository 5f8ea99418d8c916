from curt_cli import options
from curt_cli.options import Brief
from curt_cli.output import emit
from curt_cli.progress import workers
from curt_cli.terminal import block, remark, warn


def suggest(
    sessions: options.Sessions = None,
    since: options.Since = None,
    until: options.Until = None,
    project: options.Project = None,
    agent: options.AgentFilter = None,
    jobs: options.Jobs = None,
    form: options.BriefOption = Brief.text,
    output: options.OutputFile = None,
    store: options.StoreFolder = None,
) -> None:
    """Draft a least-privilege policy from what the sessions did."""
    from curt.replayer.suggest import suggestion as job

    selection = options.select(sessions, store, since, until, project, agent)
    with workers(jobs) as pool:
        found = job.suggest(selection, warn, pool)
    options.note_if_none(found.summary.calls, selection, is_needed=True)
    emit(form, output, json=lambda: found, text=lambda: block(found.policy.rstrip()))
    if output:
        remark(f"Wrote {output}. {job.outcome(found.summary)}")
        remark(
            "\n".join(f"Review: {each}" for each in found.review) or "Nothing in it looks risky."
        )
