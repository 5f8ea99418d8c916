import os

from typer import Exit

from curt_cli import options
from curt_cli.options import Brief
from curt_cli.output import emit


def doctor(form: options.BriefOption = Brief.text, store: options.StoreFolder = None) -> None:
    """Check that recording works in this project. Exits 1 if there is a problem."""
    from curt.setup.doctor import checkup as job
    from curt_cli.views.upkeep import draw_findings

    findings = job.doctor(os.getcwd(), store, os.environ)
    emit(form, None, json=lambda: findings, text=lambda: draw_findings(findings))
    if any(each.status == "problem" for each in findings):
        raise Exit(1)
