"""What `--help` shows: the commands in groups, and an example of each."""

from typing import Any

from typer.core import TyperCommand, TyperGroup

# Group, command, example. A command is the function `command` in the module of its name.
GROUPS = {
    "Record": {
        "demo": "curt demo",
        "init": "curt init --rules recommended",
        "import": "curt import ~/.claude/projects",
        "run": 'curt run claude-code "Fix the failing test" --scope src',
        "allow": 'curt allow last --call 12 --reason "Only the docs changed"',
        "record": "curt record --agent claude-code < payload.json",
    },
    "Replay": {
        "replay": "curt replay last --rules recommended",
        "suggest": "curt suggest --since 30d -o team.pr",
        "check": "curt check team.pr",
    },
    "Investigate": {
        "view": "curt view --rules team.pr",
        "ls": "curt ls --since 7d --project .",
        "show": "curt show last --call 3",
        "log": "curt log -p -n 5 src/app.py",
        "restore": "curt restore last --call 7 src/app.py",
        "grep": "curt grep -i 'drop table' --in inputs --since 7d",
        "cost": "curt cost --by week --by model --since 30d",
        "diff": "curt diff before.curt last",
        "audit": "curt audit --since 7d --format html -o audit.html",
        "ack": 'curt ack last --call 8 --note "The branch is restored"',
        "sql": 'curt sql "select tool, count(*) from calls group by tool"',
        "export": "curt export last --to jsonl -o session.jsonl",
    },
    "Maintain": {
        "doctor": "curt doctor",
        "verify": "curt verify --format json -o heads.json",
        "redaction": "curt redaction --add 'ACME-[0-9]{8}'",
        "scrub": "curt scrub --pattern 'ACME-[0-9]{8}'",
        "rm": "curt rm --older-than 90d --dry-run",
    },
}
EXAMPLES = {name: example for group in GROUPS.values() for name, example in group.items()}


class GroupedHelp(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, names in GROUPS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(f"{name:9}", self.commands[name].get_short_help_str(100)) for name in names]
                )


class CommandHelp(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        for title, kind in (("Arguments", "argument"), ("Options", "option")):
            parameters = [param for param in self.get_params(ctx) if param.param_type_name == kind]
            if parameters:
                with formatter.section(title):
                    formatter.write_dl([help_row(param, ctx) for param in parameters])
        with formatter.section("Example"):
            formatter.write_text(EXAMPLES[ctx.info_name])


def help_row(parameter: Any, context: Any) -> tuple[str, str]:
    """A parameter's spelling and meaning, without the Python type that typer adds to arguments."""
    spelling, meaning = parameter.get_help_record(context)
    return parameter.metavar if parameter.param_type_name == "argument" else spelling, meaning
