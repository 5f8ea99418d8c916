from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from curt.errors import CurtError
from curt_cli import options
from curt_cli.output import emit
from curt_cli.terminal import block, warn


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
    form: Annotated[Literal["text", "json", "markdown", "mermaid", "dot"], options.FORMAT] = "text",
    output: options.OutputFile = None,
    against: Annotated[
        list[str] | None,
        Option(metavar="OLD", help="Show where POLICY differs from this one. Exits 1 if looser."),
    ] = None,
) -> None:
    """Verify, test, compare or draw a policy. Exits 1 if there is a finding."""
    has_examples = commands or tests or branch
    if has_examples and against:
        raise CurtError("--against cannot go with --try, --test or --branch")
    if has_examples:
        _judge_examples(policies, commands or [], tests or [], branch, form, output)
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
    form: str,
    output: Path | None,
) -> None:
    from curt.permissions.load import load_policy
    from curt.replayer.examples import run_files, try_commands
    from curt_cli.views.explain import draw_examples

    if bool(commands) == bool(tests):
        raise CurtError("give either --try or --test")
    policy = load_policy(*policies)
    report = run_files(policy, tests, branch) if tests else try_commands(policy, commands, branch)
    for warning in (*policy.warnings, *report.warnings):
        warn(str(warning))
    emit(form, output, json=lambda: report, text=lambda: draw_examples(report))
    if report.failed:
        raise Exit(1)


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
