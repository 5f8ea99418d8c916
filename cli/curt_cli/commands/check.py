from enum import StrEnum
from typing import Annotated

from typer import Argument, Exit, Option

from curt_cli import options
from curt_cli.output import emit
from curt_cli.terminal import block


class Form(StrEnum):
    text = "text"
    json = "json"
    mermaid = "mermaid"
    dot = "dot"


def check(
    policies: Annotated[list[str], Argument(metavar="POLICY", help="Files or built-in names.")],
    form: Annotated[Form, Option("--format", "-f", help="A report, or a drawing.")] = Form.text,
    output: options.OutputFile = None,
) -> None:
    """Verify a policy, or draw its nets. Exits 1 if there is a finding."""
    from curt.policy import check as job
    from curt.policy.nets import drawing
    from curt_cli.views.check import draw_check

    report, policy = job.check(policies)
    if draw := {"mermaid": drawing.mermaid, "dot": drawing.dot}.get(form):
        emit("text", output, text=lambda: block(draw(policy.rules)))
    else:
        emit(form, output, json=lambda: report, text=lambda: draw_check(report))
    if report.findings:
        raise Exit(1)
