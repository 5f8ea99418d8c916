import os

from typer import Exit

from curt_cli import options
from curt_cli.output import emit


def command(form: options.TextOrJson = "text", store: options.StoreFolder = None) -> None:
    """Check that recording works in this project. Exits 1 if there is a problem."""
    from curt.setup.doctor.checkup import doctor
    from curt_cli.views.maintenance import draw_findings

    findings = doctor(os.getcwd(), store, os.environ)
    emit(form, None, json=lambda: findings, text=lambda: draw_findings(findings))
    if any(finding.status == "problem" for finding in findings):
        raise Exit(1)
