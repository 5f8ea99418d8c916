"""curt finds the same commands and arguments as PowerShell's own parser, which runs nothing."""

import json
import os
import shutil
import subprocess

import pytest
from msgspec import Struct
from msgspec.structs import astuple

from curt.actions.windows import syntax
from curt.actions.windows.parse import parse
from curt.model.events import Call
from tests.helpers import DATA, read_jsonl

PWSH = shutil.which("pwsh")
ANSWERS = read_jsonl(DATA / "powershell" / "parsed.jsonl")
needs_pwsh = pytest.mark.skipif(not PWSH, reason="needs pwsh")


def parsed_by_pwsh(texts, home):
    done = subprocess.run(
        [PWSH, "-NoProfile", "-NonInteractive", "-File", DATA / "powershell" / "oracle.ps1"],
        input=json.dumps(texts).encode(),
        env={
            "HOME": str(home),
            "PATH": os.defpath,
            "POWERSHELL_TELEMETRY_OPTOUT": "1",
            "POWERSHELL_UPDATECHECK": "Off",
            "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
        },
        capture_output=True,
        check=True,
        timeout=600,
    )
    return [json.loads(line) for line in done.stdout.splitlines()]


def nodes_in(node):
    if isinstance(node, Struct):
        yield node
        node = astuple(node)
    if isinstance(node, list | tuple):
        for child in node:
            yield from nodes_in(child)


def words_of(node):
    match node:
        case syntax.Option(text, value):
            return [text, *(words_of(value) if value else [])]
        case syntax.Array(items):
            return [word for item in items for word in words_of(item)]
        case syntax.Literal(text):
            return [text]
    return ["?"]


def agrees(answer):
    nodes = list(nodes_in(parse(answer["text"])))
    commands = [
        [word for part in (node.name, *node.arguments) for word in words_of(part)]
        for node in nodes
        if isinstance(node, syntax.Command)
    ]
    is_read = not any(isinstance(node, syntax.Unreadable) for node in nodes)
    return is_read and sorted(commands) == sorted(answer["commands"])


def test_it_agrees_with_the_stored_answers():
    assert [answer for answer in ANSWERS if not agrees(answer)] == []


@needs_pwsh
@pytest.mark.long
def test_the_stored_answers_are_those_of_pwsh(tmp_path):
    assert parsed_by_pwsh([answer["text"] for answer in ANSWERS], tmp_path) == ANSWERS


@needs_pwsh
def test_it_agrees_on_the_commands_of_real_sessions(public_sessions, tmp_path):
    calls = (event for session in public_sessions for event in session.events)
    inputs = (call.input or {} for call in calls if isinstance(call, Call) and call.tool == "Bash")
    lines = sorted({input["command"] for input in inputs if "command" in input})
    valid = [answer for answer in parsed_by_pwsh(lines, tmp_path) if answer["valid"]]
    assert sum(map(agrees, valid)) >= 0.99 * len(valid) > 0
