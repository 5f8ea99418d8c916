from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from curt_cli import options
from curt_cli.output import emit
from curt_cli.terminal import block


def command(
    policies: Annotated[list[str], Argument(metavar="POLICY", help="Files or built-in names.")],
    form: Annotated[Literal["text", "json", "mermaid", "dot"], options.FORMAT] = "text",
    output: options.OutputFile = None,
    against: Annotated[
        list[str] | None,
        Option(metavar="OLD", help="Show where POLICY differs from this one. Exits 1 if looser."),
    ] = None,
) -> None:
    """Verify a policy, or draw its nets. Exits 1 if there is a finding."""
    if against:
        _compare(policies, against, form, output)
        return

    from curt.policy.check import check
    from curt.policy.nets import drawing
    from curt_cli.views.check import draw_check

    report, policy = check(policies)
    if draw := {"mermaid": drawing.mermaid, "dot": drawing.dot}.get(form):
        emit("text", output, text=lambda: block(draw(policy.rules)))
    else:
        emit(form, output, json=lambda: report, text=lambda: draw_check(report))
    if report.findings:
        raise Exit(1)


def _compare(new: list[str], old: list[str], form: str, output: Path | None) -> None:
    from curt.policy.comparison.compare import compare
    from curt.policy.load import load_policy
    from curt_cli.views.comparison import draw_comparison

    report = compare(load_policy(*new), load_policy(*old))
    emit(form, output, json=lambda: report, text=lambda: draw_comparison(report))
    if report.looser:
        raise Exit(1)
