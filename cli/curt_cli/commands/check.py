import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option

from curt.errors import CurtError
from curt_cli import options
from curt_cli.output import emit
from curt_cli.terminal import block, warn

if TYPE_CHECKING:
    from curt.policy.policy import Policy
    from curt.replayer.examples import ExampleReport


def command(
    policies: Annotated[
        list[str], Argument(metavar="POLICY", help="Files, built-in names, or git's `REV:PATH`.")
    ],
    commands: Annotated[
        list[str] | None,
        Option("--try", metavar="COMMAND", help="Judge a shell command. Repeat it for a sequence."),
    ] = None,
    tests: Annotated[
        list[str] | None,
        Option("--test", metavar="FILE", help="Run examples. Exit 1 if one is wrong. Repeatable."),
    ] = None,
    branch: Annotated[
        str | None, Option(metavar="NAME", help="The branch that --try and --test start on.")
    ] = None,
    here: Annotated[
        bool, Option("--here", help="Let --try look at this folder, as the hook would.")
    ] = False,
    form: Annotated[Literal["text", "json", "markdown", "mermaid", "dot"], options.FORMAT] = "text",
    output: options.OutputFile = None,
    against: Annotated[
        list[str] | None,
        Option(metavar="OLD", help="Show where POLICY differs from this one. Exits 1 if looser."),
    ] = None,
) -> None:
    """Verify, test, compare or draw a policy. Exits 1 if there is a finding."""
    if here and not commands:
        raise CurtError(
            "--here goes only with --try", "--test gives the same result on any machine"
        )
    has_examples = commands or tests or branch
    if has_examples and against:
        raise CurtError("--against cannot go with --try, --test or --branch")
    if has_examples:
        _judge_examples(policies, commands or [], tests or [], branch, here, form, output)
        return
    if against:
        _compare(policies, against, form, output)
        return

    from curt.permissions.check import check
    from curt.policy.file import HOOK
    from curt.policy.nets import drawing
    from curt_cli.views.check import draw_check

    report, policy = check(policies)
    if any(name.startswith(f"{HOOK}:") for name in policies):
        warn("a hook is not checked without running it: add --try or --test")
    if draw := {"mermaid": drawing.mermaid, "dot": drawing.dot}.get(form):
        emit("text", output, text=lambda: block(draw(policy.rules)))
    else:
        emit(form, output, json=lambda: report, text=lambda: draw_check(report))
    if report.findings:
        raise Exit(1)


def _judge_examples(
    policies: list[str],
    commands: list[str],
    tests: list[str],
    branch: str | None,
    here: bool,
    form: str,
    output: Path | None,
) -> None:
    from curt.permissions.load import load_policy
    from curt.replayer.examples import run_files, try_commands
    from curt_cli.views.explain import draw_examples

    if bool(commands) == bool(tests):
        raise CurtError("give either --try or --test")
    policy = load_policy(*policies)
    if tests:
        report = run_files(policy, tests, branch)
    elif here:
        report = _try_here(policy, policies, commands, branch)
    else:
        report = try_commands(policy, commands, branch)
    for warning in (*policy.warnings, *report.warnings):
        warn(str(warning))
    emit(form, output, json=lambda: report, text=lambda: draw_examples(report))
    if report.failed:
        raise Exit(1)


def _try_here(
    policy: "Policy", names: list[str], commands: list[str], branch: str | None
) -> "ExampleReport":
    """Judge commands as the hook would in a session that starts in the current folder."""
    from curt.model.site import Site
    from curt.recorder.observe import MachineObserver, observe
    from curt.recorder.project import project_of
    from curt.replayer.examples import Place, try_commands
    from curt.support.checkouts import branch_at

    folder = os.getcwd()
    site = Site.of(project_of(folder, names, os.environ), os.environ.get("HOME", ""))
    place = Place(
        site.project,
        site.home,
        folder,
        lambda call: observe(call, MachineObserver(site, os.environ), policy),
    )
    return try_commands(policy, commands, branch or branch_at(folder), place)


def _compare(new: list[str], old: list[str], form: str, output: Path | None) -> None:
    from curt.permissions.load import load_policy
    from curt.policy.comparison.compare import compare
    from curt.report import markdown
    from curt_cli.views.check import draw_comparison

    report = compare(load_policy(*new), load_policy(*old))
    emit(
        form,
        output,
        json=lambda: report,
        text=lambda: draw_comparison(report),
        markdown=lambda: markdown.comparison(report),
    )
    if report.looser:
        raise Exit(1)
