from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Exit, Option

from curt.errors import CurtError
from curt.model.profiles import PROFILES
from curt_cli import options
from curt_cli.output import emit, html_pages, struct_grid
from curt_cli.progress import workers
from curt_cli.terminal import warn

if TYPE_CHECKING:
    from curt.replayer.replay import Replay

_CLIENTS = " or ".join(f"`{name}`" for name, profile in PROFILES.items() if profile.rules)
_RULES_HELP = (
    "A file, or `recommended`, `guardrails` or `safe-coding`. A client's own rules too: its"
    f" settings.json or .rules file, or {_CLIENTS} for those in force."
    " `REV:PATH` reads a file from git. Repeatable."
)


def command(
    rules: Annotated[list[str], Option(metavar="POLICY", help=_RULES_HELP)],
    sessions: options.Sessions = None,
    against: options.Against = None,
    all_calls: Annotated[bool, Option("--all", help="List the allowed calls too.")] = False,
    check: Annotated[
        bool,
        Option("--check", help="Exit 1 on a new denial or, with --against, any looser verdict."),
    ] = False,
    call: Annotated[
        int | None,
        Option("--explain", metavar="N", help="Explain the verdict on call N of one session."),
    ] = None,
    since: options.Since = None,
    until: options.Until = None,
    project: options.Project = None,
    agent: options.AgentFilter = None,
    jobs: options.Jobs = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Spread the sessions over this Dask cluster.")
    ] = None,
    form: Annotated[Literal["text", "json", "csv", "markdown", "html"], options.FORMAT] = "text",
    output: options.OutputFile = None,
    store: options.StoreFolder = None,
) -> None:
    """Show which recorded calls a policy would deny. No recorded command is executed.

    `hook:COMMAND` runs your own PreToolUse hook, with each call on its stdin. It runs only when
    you name it here: never from a settings file's `hooks`, an `include` or a log.
    """
    from curt.analysis.session import analyse
    from curt.permissions.load import load_policy
    from curt.replayer.explain import explain
    from curt.replayer.replay import ReplayedCall, replay_one, total
    from curt.report import verdicts
    from curt_cli.views.explain import draw_explanation
    from curt_cli.views.replay import draw_replay

    policy = load_policy(*rules)
    baseline = load_policy(*against) if against else None
    for warning in policy.warnings:
        warn(str(warning))
    if call is not None:
        if not sessions or len(sessions) != 1 or form not in ("text", "json"):
            raise CurtError("--explain takes one session, and prints text or JSON")
        session = analyse(options.read_session(sessions[0], store))
        explanation = explain(session, policy, call)
        emit(form, output, json=lambda: explanation, text=lambda: draw_explanation(explanation))
        if check and verdicts.is_alarming(replay_one(policy, baseline, all_calls, session)):
            raise Exit(1)
        return
    selection = options.select(sessions, store, since, until, project, agent)
    with workers(jobs, scheduler) as pool:
        if form == "html":
            from curt.report.chapters import replayed

            draw = partial(replayed, policy, baseline, all_calls or selection.is_one)
            drawn = list(selection.map("Replaying", draw, warn, pool))
            report = total(policy, (part for part, _ in drawn), baseline)
        else:
            work = partial(replay_one, policy, baseline, all_calls)
            pool = pool._replace(ahead=32)  # the results are all kept anyway
            report = total(policy, selection.map("Replaying", work, warn, pool), baseline)
    summary = report.summary
    options.report_if_empty(summary.sessions + summary.left_out, selection, is_error=check)
    if check and not summary.sessions:
        raise CurtError("nothing to work on. These rules are for another client than the sessions'")
    emit(
        form,
        output,
        json=lambda: report,
        text=lambda: draw_replay(report, all_calls),
        csv=lambda: struct_grid(ReplayedCall, report.calls),
        markdown=lambda: _as_markdown(report),
        html=lambda: html_pages().replay(report, [chapter for _, chapter in drawn]),
    )
    if check and verdicts.is_alarming(report):
        raise Exit(1)


def _as_markdown(report: "Replay") -> str:
    from curt.report import markdown  # slow to load

    return markdown.replay(report)
