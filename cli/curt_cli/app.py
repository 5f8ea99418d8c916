"""The table of commands, and the one place where an error becomes a message and an exit code."""

import io
import re
import sys
from importlib import import_module
from typing import Annotated

import typer

from curt.errors import CurtError, describe
from curt.version import __version__
from curt_cli.commands import DeniedError
from curt_cli.terminal import complain

# Each is the function of that name in the module of that name.
COMMANDS = (
    *("demo", "init", "import_", "record"),
    *("ls", "show", "diff", "audit", "sql", "export"),
    *("replay", "check", "suggest", "run"),
    *("doctor", "verify", "redaction", "scrub", "rm"),
)


def build_app(only: str = "") -> typer.Typer:
    """If `only` names a command, the others are not loaded."""
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["--help", "-h"]},
    )
    app.callback()(curt)
    for name in [name for name in COMMANDS if name.rstrip("_") == only] or COMMANDS:
        app.command(name.rstrip("_"))(getattr(import_module(f"curt_cli.commands.{name}"), name))
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"curt {__version__}")
        raise typer.Exit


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
        build_app(only="".join(arguments[:1]))(arguments, prog_name="curt", obj=passed_on)
    except DeniedError:
        return 2
    except SystemExit as stop:
        if isinstance(stop.__context__, BrokenPipeError):
            return 0
        return failure if stop.code == 2 else stop.code if isinstance(stop.code, int) else 0
    except (CurtError, OSError, MemoryError, RecursionError, UnicodeEncodeError) as error:
        complain("error", describe(error))
        return failure
    return 0
