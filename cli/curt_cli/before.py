"""`show --before`: recorded text as exact bytes, with all that is said about it on stderr."""

import sys
from pathlib import Path

from curt.auditor.recovery import replaced_by
from curt.errors import CurtError
from curt.model.session import Session
from curt.report.wording import safe
from curt_cli.output import emit
from curt_cli.terminal import warn


def emit_before(
    session: Session, call: int | None, file: str | None, form: str, output: Path | None
) -> None:
    if call is None:
        raise CurtError("this takes both --call N and --before", "`curt log PATH` finds the call")
    if form not in ("text", "json"):
        raise CurtError(f"--before cannot be shown as {form}", "it has text, json")
    found = replaced_by(session, call, file)
    for warning in found.warnings:
        warn(warning)
    is_terminal = sys.stdout.isatty() and (output is None or str(output) == "-")
    text = safe(found.text, keep_tabs=True) if is_terminal else found.text
    emit("exact" if form == "text" else form, output, exact=lambda: text, json=lambda: found)
