from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from curt.errors import CurtError
from curt_cli import options
from curt_cli.output import emit, pages, struct_grid
from curt_cli.progress import workers
from curt_cli.terminal import warn

if TYPE_CHECKING:
    from curt.policy.policy import Policy


class Form(StrEnum):
    text = "text"
    json = "json"
    csv = "csv"
    markdown = "markdown"
    html = "html"


def replay(
    rules: Annotated[
        list[str],
        Option(
            metavar="POLICY",
            help="A file, or `recommended`, `guardrails` or `safe-coding`. Repeatable.",
        ),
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
    jobs: options.Jobs = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Spread the sessions over this Dask cluster.")
    ] = None,
    form: Annotated[Form, Option("--format", "-f", help="The form of the output.")] = Form.text,
    output: options.OutputFile = None,
    store: options.StoreFolder = None,
) -> None:
    """Show which recorded calls a policy would deny. Nothing is executed."""
    from curt.policy.load import load_policy
    from curt.replayer import replay as job
    from curt.report import markdown
    from curt_cli.views.replay import draw_replay

    policy, baseline = load_policy(*rules), load_policy(*against) if against else None
    for warning in policy.warnings:
        warn(str(warning))
    if explain is not None:
        _explain(sessions or [], store, policy, explain, form, output)
        return
    selection = options.select(sessions, store, since, until, project, agent)
    with workers(jobs, scheduler) as pool:
        if form == "html":
            from curt.report.entries import replayed

            draw = partial(replayed, policy, baseline, all_calls or selection.is_one)
            drawn = list(selection.map("Replaying", draw, warn, pool))
            report = job.total(policy, (part for part, _ in drawn))
        else:
            work = partial(job.replay_one, policy, baseline, all_calls)
            report = job.total(policy, selection.map("Replaying", work, warn, pool))
    options.note_if_none(report.summary.sessions, selection, is_needed=check)
    emit(
        form,
        output,
        json=lambda: report,
        text=lambda: draw_replay(report, all_calls),
        csv=lambda: struct_grid(job.ReplayedCall, report.calls),
        markdown=lambda: markdown.replay(report),
        html=lambda: pages().replay(report, [chapter for _, chapter in drawn]),
    )
    if check and (report.summary.newly_denied or (against and report.summary.newly_allowed)):
        raise Exit(1)


def _explain(
    sessions: list[str],
    store: Path | None,
    policy: "Policy",
    n: int,
    form: str,
    output: Path | None,
) -> None:
    from curt.replayer.explain import explain
    from curt_cli.views.explain import draw_explanation

    if len(sessions) != 1 or form not in ("text", "json"):
        raise CurtError("--explain takes one session, and prints text or JSON")
    story = explain(options.one(sessions[0], store), policy, n)
    emit(form, output, json=lambda: story, text=lambda: draw_explanation(story))
