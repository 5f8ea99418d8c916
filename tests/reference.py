"""Print docs/reference/commands.md, made from the commands themselves: `make reference`."""

import inspect

import typer

from curt_cli.app import build_app
from curt_cli.help import EXAMPLES, GROUPS, help_row

HEADING = """# Commands and options

`make reference` writes this page from the commands' own help. [Conventions](conventions.md)
explains how to name sessions and policies, and the exit codes. [JSON output](json.md) has the
fields that each command prints.
"""


def reference():
    commands = typer.main.get_command(build_app()).commands
    parts = [HEADING]
    for title, names in GROUPS.items():
        parts += [f"## {title}\n", *(section(name, commands[name]) for name in names)]
    return "\n".join(parts)


def section(name, command):
    rows = [row(*help_row(param, typer.Context(command))) for param in command.params]
    table = ["", "| Argument | Meaning |", "|---|---|", *rows] if rows else []
    example = ["", "```sh", EXAMPLES[name], "```"]
    return "\n".join([f"### curt {name}", "", inspect.cleandoc(command.help), *example, *table, ""])


def row(spelling, meaning):
    escaped = spelling.replace("|", "\\|")
    return f"| `{escaped}` | {' '.join(meaning.split())} |"


if __name__ == "__main__":
    print(reference(), end="")
