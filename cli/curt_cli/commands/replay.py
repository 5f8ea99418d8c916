from typing import Annotated

from typer import Exit, Option

from curt.errors import CurtError
from curt.log.store import Store
from curt_cli import options
from curt_cli.options import Format
from curt_cli.output import emit, struct_grid
from curt_cli.terminal import remark, warn


def replay(
    rules: Annotated[
        list[str],
        Option(metavar="POLICY", help="A policy file or a built-in name. Repeat it to combine."),
    ],
    sessions: options.Sessions = None,
    against: Annotated[
        list[str] | None,
        Option(metavar="POLICY", help="Compare with this policy, not with what was recorded."),
    ] = None,
    all_calls: Annotated[bool, Option("--all", help="List the allowed calls too.")] = False,
    check: Annotated[
        bool,
        Option(
            "--check", help="Exit 1 if a call is newly denied or, with --against, newly allowed."
        ),
    ] = False,
    explain: Annotated[
        int | None, Option(metavar="N", help="Show how the verdict on one session's call N fell.")
    ] = None,
    since: options.Since = None,
    until: options.Until = None,
    project: options.Project = None,
    agent: options.AgentFilter = None,
    form: options.FormatOption = Format.text,
    output: options.OutputFile = None,
    store: options.StoreFolder = None,
) -> None:
    """Show which recorded calls a policy would deny. Nothing is executed."""
    from curt.jobs import replay as job
    from curt.policy.load import load_policy
    from curt_cli.views.replay import draw_replay

    policy, baseline = load_policy(*rules), load_policy(*against) if against else None
    for warning in policy.warnings:
        warn(str(warning))
    if explain is not None:
        from curt.jobs.explain import explain as explain_call
        from curt_cli.views.explain import draw_explanation

        if len(sessions or []) != 1 or form not in ("text", "json"):
            raise CurtError("--explain takes one session, and prints text or JSON")
        story = explain_call(options.one((sessions or [])[0], store), policy, explain)
        emit(form, output, data=story, text=lambda: draw_explanation(story))
        return
    found = options.many(sessions, store, options.narrow(since, until, project, agent))
    report = job.replay(found, policy, baseline, all_calls=all_calls)
    if not report.summary.sessions:
        why = options.why_no_sessions(sessions, Store(store))
        if check:  # a check of nothing must not pass
            raise CurtError(f"nothing to check. {why}")
        remark(why)
    emit(
        form,
        output,
        data=report,
        text=lambda: draw_replay(report, all_calls),
        grid=lambda: struct_grid(job.ReplayedCall, report.calls),
    )
    if check and (report.summary.newly_denied or (against and report.summary.newly_allowed)):
        raise Exit(1)
