"""The table of commands, and the one place where an error becomes a message and an exit code."""

import io
import os
import re
import sys
from typing import Annotated

import typer

from curt.errors import CurtError, describe
from curt.version import __version__
from curt_cli.commands import (
    audit,
    check,
    demo,
    diff,
    doctor,
    export,
    import_,
    init,
    ls,
    record,
    redaction,
    replay,
    rm,
    run,
    scrub,
    show,
    sql,
    suggest,
    verify,
)
from curt_cli.terminal import complain

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["--help", "-h"]},
)

_COMMANDS = {
    "Get started": (demo.demo, init.init, import_.import_, record.record),
    "Look at sessions": (ls.ls, show.show, diff.diff, audit.audit, sql.sql, export.export),
    "Work on policies": (replay.replay, check.check, suggest.suggest, run.run),
    "Keep the store": (doctor.doctor, verify.verify, redaction.redaction, scrub.scrub, rm.rm),
}
for panel, commands in _COMMANDS.items():
    for command in commands:
        app.command(command.__name__.rstrip("_"), rich_help_panel=panel)(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"curt {__version__}")
        raise typer.Exit


@app.callback()
def curt(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """A flight recorder for coding agents. New here? Run `curt demo`."""


def run_app(arguments: list[str]) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # recorded text may not fit the locale
    # `curt run` passes on what follows `--`, and keeps exit status 2 for a denial.
    is_run, passed_on = arguments[:1] == ["run"], list[str]()
    if is_run and "--" in arguments:
        split = arguments.index("--")
        arguments, passed_on = arguments[:split], arguments[split + 1 :]
    if arguments[:1] == ["sql"]:  # a query that opens with a comment is no option
        arguments = [f" {each}" if re.match(r"--(\s|.*\n)", each) else each for each in arguments]
    failure = 1 if is_run else 2
    try:
        app(arguments, prog_name="curt", obj=passed_on)
    except run.DeniedError:
        return 2
    except SystemExit as stop:
        return failure if stop.code == 2 else stop.code if isinstance(stop.code, int) else 0
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (CurtError, OSError, MemoryError, RecursionError, UnicodeEncodeError) as error:
        complain("error", describe(error))
        return failure
    return 0
