"""Print curt's public interface as JSON, to pin a release: `python -m tests.interface`."""

import inspect
import json
import os
import re
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

import curt
from curt_cli.app import build_app

SAMPLES = Path(__file__).parents[1] / "samples"
HASTY, CAREFUL, TEAM = (str(SAMPLES / name) for name in ("hasty.curt", "careful.curt", "team.pr"))
STRICT, EXAMPLES = str(SAMPLES / "strict.pr"), str(SAMPLES / "team.test")

# Each runs in a scratch project, in this order. Together they show every key.
JSON_COMMANDS = {
    "import": ["import", str(SAMPLES)],
    "ls": ["ls"],
    "show": ["show", HASTY],
    "show --call": ["show", HASTY, "--call", "1"],
    "show --summary": ["show", HASTY, "--summary"],
    "log": ["log", "-p", "/home/dev/shop"],
    "grep": ["grep", "push"],
    "cost": ["cost"],
    "diff": ["diff", CAREFUL, HASTY],
    "audit": ["audit"],
    "audit --list": ["audit", "--list"],
    "sql --schema": ["sql", "--schema"],
    "replay": ["replay", "--rules", TEAM],
    "replay --explain": ["replay", HASTY, "--rules", TEAM, "--explain", "6"],
    "replay --against": ["replay", "--rules", STRICT, "--against", TEAM],
    "check": ["check", str(SAMPLES / "petriflow.rules")],
    "check --try": ["check", TEAM, "--try", "git push"],
    "check --test": ["check", TEAM, "--test", EXAMPLES],
    "check --against": ["check", STRICT, "--against", TEAM],
    "suggest": ["suggest"],
    "suggest --for": ["suggest", "--for", "claude-code"],
    "doctor": ["doctor"],
    "verify": ["verify"],
    "redaction": ["redaction"],
    "scrub": ["scrub"],
}
# The keys below these are data: a tool's own fields, a net's places, a query's columns.
OPEN_KEYS = {"input", "ran_as", "rewritten", "before", "after", "fields", "rows", "unknown_types"}


def interface(execute):
    """Each part is a list of facts, to which a later release may only add.

    `execute` runs curt with some arguments and variables, and returns what it printed.
    """
    with TemporaryDirectory() as home, chdir(home):
        variables = {"HOME": home, "PATH": os.defpath}
        printed = {
            name: json.loads(execute([*words, "--format", "json"], variables))
            for name, words in JSON_COMMANDS.items()
        }
    return {
        "flags": list(flags()),
        "json": sorted({key for name, value in printed.items() for key in keys(name, value)}),
        "sql": [" ".join(column.values()) for column in printed["sql --schema"]],
        "audits": [
            f"{audit['name']} {column}"
            for audit in printed["audit"]["audits"]
            for column in audit["columns"]
        ],
        "python": list(python()),
        "log": list(log_fields()),
    }


def in_a_process(arguments, variables):
    command = [sys.executable, "-m", "curt_cli", *arguments]
    return subprocess.run(command, env=variables, capture_output=True).stdout


def flags():
    for name, command in typer.main.get_command(build_app()).commands.items():
        yield name
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        yield from (f"{name} argument {n}: {each.metavar}" for n, each in enumerate(arguments, 1))
        for parameter in command.params:
            spellings = [each for each in parameter.opts + parameter.secondary_opts if "-" in each]
            yield from (f"{name} {each}" for each in spellings)
            shown, _ = parameter.get_help_record(typer.Context(command))
            for choices in re.findall(r"[\w-]+(?:\|[\w-]+)+", shown):
                yield from (f"{name} {parameter.opts[0]} {each}" for each in choices.split("|"))


def keys(path, value):
    if isinstance(value, list):
        for item in value:
            yield from keys(f"{path}[]", item)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            if key not in OPEN_KEYS:
                yield from keys(f"{path}.{key}", item)


def python():
    for name in curt.__all__:
        yield name
        if callable(value := getattr(curt, name)):
            yield from parameters(name, value)
    for method in ("call", "result", "prompt", "stop", "markings"):
        yield from parameters(f"Gate.{method}", getattr(curt.Gate, method))


def parameters(name, function):
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        where = "keyword" if each.kind is each.KEYWORD_ONLY else position
        default = "" if each.default is each.empty else f"={each.default!r}"
        yield f"{name}({where}: {each.name}{default})"


def log_fields():
    golden = map(curt.read, sorted((Path(__file__).parent / "data" / "golden").glob("*.curt")))
    events = (event for log in golden for event in (log.header, *log.events))
    for kind in dict.fromkeys(map(type, events)):
        if kind.__struct_config__.tag != "unknown":
            yield from (f"{kind.__struct_config__.tag}.{name}" for name in kind.__struct_fields__)


if __name__ == "__main__":
    print(json.dumps(interface(in_a_process), indent=1))
