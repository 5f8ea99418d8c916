from typing import Annotated, Literal

from typer import Argument, Exit

from curt_cli import options
from curt_cli.output import emit
from curt_cli.terminal import block


def command(
    policies: Annotated[list[str], Argument(metavar="POLICY", help="Files or built-in names.")],
    form: Annotated[Literal["text", "json", "mermaid", "dot"], options.FORMAT] = "text",
    output: options.OutputFile = None,
) -> None:
    """Verify a policy, or draw its nets. Exits 1 if there is a finding."""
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
