from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Exit, Option

from curt.errors import CurtError
from curt_cli import options
from curt_cli.output import emit, emit_rows
from curt_cli.progress import workers
from curt_cli.terminal import block, warn

if TYPE_CHECKING:
    from curt.analysis.saved import SavedActions
    from curt.auditor.audits import AuditReport
    from curt.sources.selection import Selection


def command(
    sessions: options.Sessions = None,
    only: Annotated[
        list[str] | None, Option(metavar="NAME", help="Run audits with this prefix, in full.")
    ] = None,
    query: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Run this .sql file of your own.")
    ] = None,
    alerts: Annotated[
        bool, Option("--alerts", help="Show every alert, the most harmful first.")
    ] = False,
    list_only: Annotated[bool, Option("--list", help="List the audits, and run none.")] = False,
    print_only: Annotated[bool, Option("--print", help="Print their SQL, and run none.")] = False,
    check: Annotated[
        bool, Option("--check", help="Exit 1 on a new alert, or any row of an audit you named.")
    ] = False,
    acknowledged: options.Acknowledged = False,
    acks: options.AcksFile = None,
    since: Annotated[
        str | None,
        Option(metavar="WHEN", help="Only what happened since a date, `today` or an age: `7d`."),
    ] = None,
    until: Annotated[
        str | None,
        Option(metavar="WHEN", help="Only what happened by then. A date includes that day."),
    ] = None,
    project: options.Project = None,
    agent: options.AgentFilter = None,
    form: Annotated[Literal["text", "json", "csv", "markdown", "html"], options.FORMAT] = "text",
    output: options.OutputFile = None,
    store: options.StoreFolder = None,
) -> None:
    """Show what in the sessions needs attention."""
    from curt.analysis.saved import saved_actions
    from curt.auditor import audits, database
    from curt.report import markdown
    from curt_cli.views.audit import draw_alerts, draw_dealt_with, draw_in_full, draw_overview

    chosen = audits.choose(only or [], query or [])
    is_named = bool(only or query)
    draw = draw_in_full if is_named else draw_overview
    if alerts:
        chosen = [audit for audit in chosen if audit.what]
        draw = draw_alerts
        if not chosen:
            raise CurtError("none of these audits lists alerts", "leave out --alerts")
    if list_only:
        rows = [(audit.name, audit.level, audit.title) for audit in chosen]
        emit_rows(form, output, ("name", "level", "title"), rows)
        return
    if print_only:
        source = "\n".join(audit.sql for audit in chosen).rstrip()
        emit("text", output, text=lambda: block(source))
        return
    if form == "csv" and len(chosen) > 1:
        raise CurtError("a CSV file holds one audit", "choose it with --only or --query")
    selection = options.select(sessions, store, since, until, project, agent)
    dealt_with = options.acknowledgements(selection.store, acks).read()
    needed = audits.tables_for(chosen)
    problems: list[str] = []

    def note_problem(problem: str) -> None:
        problems.append(problem)
        warn(problem)

    with saved_actions() if form == "html" else nullcontext() as saved:
        with (
            workers() as pool,
            database.tables_of(selection, needed, note_problem, pool, saved) as connection,
        ):
            report = audits.run_audits(connection, chosen, dealt_with, selection.keep)
        page = _page(report, selection, saved) if saved else ""
    options.report_if_empty(report.sessions, selection, is_error=check)
    first = report.audits[0]
    emit(
        form,
        output,
        json=lambda: report,
        text=lambda: [*draw(report), *(draw_dealt_with(report) if acknowledged else ())],
        markdown=lambda: markdown.audit(report, acknowledged, in_full=is_named),
        csv=lambda: (first.columns, [[*row.values()] for row in first.rows]),
        html=lambda: page,
    )
    if check and report.found(*(audits.LEVELS if is_named else ["alert"])):
        raise Exit(1)
    if check and problems:
        _require_whole_bundles(selection, problems)


def _require_whole_bundles(selection: "Selection", problems: list[str]) -> None:
    """A check must not pass because someone's bundle was changed, and so was left out."""
    from curt.sources.bundle import is_bundle
    from curt.sources.locate import locate_files

    for path, *_ in locate_files(selection.names, selection.store):
        if any(problem.startswith(f"skipped: {path}: ") for problem in problems) and is_bundle(
            path
        ):
            raise CurtError(
                f"the check cannot pass: not all of {path} was read", "ask for it again"
            )


def _page(report: "AuditReport", selection: "Selection", saved: "SavedActions") -> str:
    from curt.report import chapters, findings, pages

    wanted = findings.calls_found(report)
    if not wanted:
        return pages.audit(report)
    excerpt = saved.around(partial(chapters.excerpt, wanted))
    with workers() as pool:
        # The audit has already warned of whatever cannot be read.
        found = selection.narrowed(wanted).map("Reading", excerpt, lambda problem: None, pool)
        return pages.audit(report, filter(None, found))
