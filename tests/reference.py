"""Print docs/reference.md, made from the commands themselves: `make reference`."""

import inspect

import typer

from curt_cli.app import build_app
from curt_cli.help import EXAMPLES, GROUPS, help_row

HEADING = """# Command reference

`make reference` writes this page from the commands' own help. [Commands](commands.md) explains how
sessions are named, and the exit codes.
"""


def reference():
    commands = typer.main.get_command(build_app()).commands
    parts = [HEADING]
    for title, names in GROUPS.items():
        parts += [f"## {title}\n", *(section(name, commands[name]) for name in names)]
    return "\n".join(parts)


def section(name, command):
    rows = [row(*help_row(each, typer.Context(command))) for each in command.params]
    table = ["", "| Argument | Meaning |", "|---|---|", *rows] if rows else []
    example = ["", "```sh", EXAMPLES[name], "```"]
    return "\n".join([f"### curt {name}", "", inspect.cleandoc(command.help), *example, *table, ""])


def row(spelling, meaning):
    escaped = spelling.replace("|", "\\|")
    return f"| `{escaped}` | {' '.join(meaning.split())} |"


if __name__ == "__main__":
    print(reference(), end="")
