"""The typer app, and the one place where an error becomes a message and an exit code."""

import io
import re
import sys
from importlib import import_module
from typing import Annotated

import typer

from curt.errors import CurtError, describe
from curt.version import __version__
from curt_cli.commands import DeniedError, Extras
from curt_cli.help import EXAMPLES, CommandHelp, GroupedHelp
from curt_cli.terminal import complain


def build_app(only: str = "") -> typer.Typer:
    """The typer app. If `only` names a command, the others are not loaded."""
    app = typer.Typer(
        cls=GroupedHelp,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["--help", "-h"]},
    )
    app.callback()(curt)
    for name in [only] if only in EXAMPLES else EXAMPLES:
        module = import_module(f"curt_cli.commands.{'import_' if name == 'import' else name}")
        app.command(name, cls=CommandHelp)(module.command)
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
    """A flight recorder for coding agents.

    New here? Run `curt demo`. `curt COMMAND --help` shows a command's options and an example.
    """


def run_app(arguments: list[str]) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # recorded text may not fit the locale
    name = arguments[0] if arguments else ""
    failure = 1 if name == "run" else 2  # `curt run` keeps 2 for a denial
    passed_on: list[str] = []
    if name == "run" and "--" in arguments:  # what follows is for the agent
        split = arguments.index("--")
        arguments, passed_on = arguments[:split], arguments[split + 1 :]
    if name == "log" and "--" in arguments:  # as in git, paths follow it and a commit precedes it
        split = arguments.index("--")
        arguments, passed_on = arguments[:split], arguments[split:]
    if name == "sql":  # keep a query that starts with a comment from being read as an option
        arguments = [f" {word}" if re.match(r"--(\s|.*\n)", word) else word for word in arguments]
    try:
        build_app(only=name)(arguments, prog_name="curt", obj=Extras(passed_on, run_app))
    except DeniedError:
        return 2
    except SystemExit as stop:
        if isinstance(stop.__context__, BrokenPipeError):
            return 0
        return failure if stop.code == 2 else int(stop.code or 0)
    except (CurtError, OSError, MemoryError, RecursionError, UnicodeEncodeError) as error:
        complain("error", describe(error))
        return failure
    return 0
