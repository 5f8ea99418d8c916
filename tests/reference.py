"""Print docs/reference.md, made from the commands themselves: `make reference`."""

import inspect
import re

import typer

from curt_cli.app import build_app

HEADING = """# Command reference

`make reference` writes this page from the commands' own help. [Commands](commands.md) explains how
sessions are named, and the exit codes.
"""


def reference():
    commands = typer.main.get_command(build_app()).commands
    return "\n".join([HEADING, *(section(*pair) for pair in commands.items())])


def section(name, command):
    rows = [row(*each.get_help_record(typer.Context(command))) for each in command.params]
    table = ["", "| Argument | Meaning |", "|---|---|", *rows] if rows else []
    return "\n".join([f"## curt {name}", "", inspect.cleandoc(command.help), *table, ""])


def row(spelling, meaning):
    plain = re.sub(r" <(str|list\[str\]|bool)>", "", spelling).replace("|", "\\|")
    return f"| `{plain}` | {' '.join(meaning.split())} |"


if __name__ == "__main__":
    print(reference(), end="")
