"""Naming sessions, `ls`, `show`, `demo`, and what all commands share."""

import json
import os
import pty
import re
import shlex
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
import typer
import zstandard
from rich.text import Text

import curt
from curt_cli.app import build_app
from curt_cli.help import EXAMPLES
from tests.helpers import ROOT, SAMPLES, bash, capture, feed, payload, policy_file, session_of


def on_a_terminal(command, stream, columns=200):
    """What a command writes to a stream that is a terminal."""
    reader, writer = pty.openpty()
    shown = b""
    environment = {**os.environ, "COLUMNS": str(columns)}
    with subprocess.Popen(command, env=environment, **{stream: writer}):
        os.close(writer)
        with suppress(OSError):  # how Linux ends a terminal
            while chunk := os.read(reader, 4096):
                shown += chunk
    os.close(reader)
    return shown.decode()


def test_an_audit_too_wide_for_the_terminal_names_its_values(cli):
    session_of(bash("ls"), project="/w/a-repository-with-a-long-name")
    shown = on_a_terminal([cli.program, "audit", "--only", "coverage"], "stdout", columns=80)
    text = Text.from_ansi(shown.replace("\r", "")).plain
    assert max(map(len, text.splitlines())) <= 80
    assert "repository: a-repository-with-a-long-name" in text and "missed: 0" in text


def test_every_public_name_loads():
    assert all(getattr(curt, name) for name in curt.__all__)


def test_ls_puts_the_latest_first_and_narrows(cli):
    session_of(bash("ls", "failed"), id="first", project="/w/api")
    session_of(bash("ls"), bash("rm", "refused"), id="second", project="/w/web")

    def ids(*options):
        return [row["id"] for row in cli.json("ls", *options)]

    rows = cli.json("ls")
    assert [(r["id"], r["calls"], r["failed"], r["refused"]) for r in rows] == [
        ("second", 2, 0, 1),
        ("first", 1, 1, 0),
    ]
    assert ids("--project", "api") == ids("--project", "/w/api/") == ["first"]
    assert ids("--since", "1h", "--until", "today", "--agent", "claude-code") == ["second", "first"]
    assert ids("--until", "2020-01-01") == ids("--since", "2999-01-01") == []
    assert "not a time" in cli.error("ls", "--since", "soon")


@pytest.mark.parametrize(
    "command", ["ls", "audit", "verify", "scrub", "replay --rules recommended", "sql 'from calls'"]
)
def test_an_empty_store_says_how_to_fill_it(cli, store, command):
    done = cli(*shlex.split(command), "--format", "json")
    assert "curt import" in done.stderr and "curt init" in done.stderr
    assert isinstance(json.loads(done.stdout), list | dict)
    assert command != "ls" or not os.path.exists(store.root)


def test_a_session_by_prefix_path_folder_or_last(cli, store, home):
    for id in ("abc1", "abc2", "abd"):
        session_of(bash("ls"), id=id)
    os.utime(store.log_path("abc2"), (2**32, 2**32))
    assert [curt.read(name).id for name in ("abd", "abc1", "last")] == ["abd", "abc1", "abc2"]
    assert len(cli.json("ls", store.sessions, "abd")) == 3
    assert "start of 2 session ids" in cli.error("show", "abc")
    assert cli.json("--store", home / "other", "ls") == []


def test_show(cli):
    feed(capture("decisions"))
    text = cli("show", "last").stdout
    for part in (
        "11 calls",
        "Clean up the build",
        "Bash rm -rf build",
        "ran as: git log --oneline",
    ):
        assert part in text
    assert "52ec29a Add cart" in cli("show", "last", "--call", "4").stdout
    assert cli.json("show", "last")["calls"][3]["output"] == "52ec29a Add cart"
    assert "has 11 calls" in cli.error("show", "last", "--call", "12")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"hello", "not a"),
        (zstandard.compress(b"{}\n"), "not a session"),
        (None, "no such file"),
    ],
)
def test_a_missing_or_foreign_file(cli, content, cause):
    if content is not None:
        Path("x.curt").write_bytes(content)
    message = cli.error("replay", "x.curt", "--rules", "safe-coding")
    assert "x.curt" in message and cause in message


def test_one_bad_file_in_the_store_costs_only_itself(cli, store):
    log = Path(session_of(bash("ls"), bash("pwd")).path)
    log.write_bytes(log.read_bytes()[:-80])
    Path(store.sessions, "junk.curt").write_text("junk")
    done = cli("ls")
    assert "s1" in done.stdout and "junk.curt" in done.stderr and "torn" in done.stderr


@pytest.mark.parametrize(
    "command",
    [
        ["ls"],
        ["show", "last"],
        ["show", "last", "--call", "1"],
        ["show", "last", "--format", "json"],
        ["replay", "--rules", "safe-coding"],
        ["diff", "last", str(SAMPLES / "loop.curt")],
        ["sql", "select command from calls"],
    ],
    ids=" ".join,
)
def test_recorded_text_stays_text_on_a_terminal(cli, command):
    hostile = "[/b][red]x\x1b]0;title\x07\x9b2J\u202e"
    feed([payload("UserPromptSubmit", prompt=hostile)])
    session_of(bash(hostile))
    shown = on_a_terminal([cli.program, *command], "stdout")
    assert "[/b][red]x" in shown
    assert not any(bad in shown for bad in ("\x1b]", "\x07", "\x9b", "\u202e"))


def test_a_warning_takes_the_place_of_the_progress_bar(cli, store):
    for id in "ac":
        session_of(bash("ls"), id=id)
    Path(store.sessions, "b.curt").write_text("junk")
    shown = on_a_terminal([cli.program, "ls"], "stderr")
    erase_line, show_cursor = "\x1b[2K", "\x1b[?25h"
    before, _, after = shown.partition("warning")
    assert "Reading" in before and "Reading" not in before.rpartition(erase_line)[2]
    assert "b.curt" in after and show_cursor in after and after.endswith(erase_line)


def test_the_demo_runs_the_main_job_and_leaves_nothing(cli, home):
    text = cli("demo").stdout
    assert "3 of 8 calls would now be denied." in text and "$ curt sql" in text
    assert "not run after the last edit" in text and "+return subtotal * (1 - discount)" in text
    assert "create  NOTES.md  from a copy" in text and "Ask finance" in text
    assert [path.name for path in home.rglob("*")] == ["shop"]


@pytest.mark.parametrize(
    ("command", "status"),
    [("ls", 0), ("export --to jsonl", 0), ("replay --rules safe-coding --check", 1)],
)
def test_a_closed_pipe_does_not_change_the_exit_status(cli, command, status):
    reader, writer = os.pipe()
    os.close(reader)
    words = [cli.program, *command.split(), SAMPLES]
    done = subprocess.run(words, stdout=writer, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (status, b"")


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_command_has_plain_help_with_an_example_that_parses(cli, name):
    text = cli(name, "-h").stdout
    assert f"Example:\n  {EXAMPLES[name]}\n" in text
    assert not re.search(r"<(list|str|path|int)", text, re.I)
    _, typed, *arguments = shlex.split(EXAMPLES[name].partition(" < ")[0])
    command = typer.main.get_command(build_app(name)).commands[typed]
    assert command.make_context(name, arguments).args == []


def test_the_help_lists_every_command_in_a_group(cli):
    text = cli("--help").stdout
    groups = re.findall(r"^(\w+):$", text, re.M)
    assert groups == ["Options", "Record", "Replay", "Investigate", "Maintain"]
    modules = (ROOT / "cli" / "curt_cli" / "commands").glob("[a-z]*.py")
    assert {*re.findall(r"^  ([a-z]+)  ", text, re.M)} == {m.stem.rstrip("_") for m in modules}


def test_the_store_may_come_before_the_command(cli, home):
    other = home / "other"
    cli(f"--store={other}", "record", stdin=payload("SessionStart"))
    for store in ([f"--store={other}"], ["--store", other]):
        assert [row["id"] for row in cli.process.json(*store, "ls")] == ["s1"]
    assert cli.json("ls") == []


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["--rules", SAMPLES / "team.pr"], 1),
        (["--rules", "none.pr"], 0),
        (["--rules", "none.pr", "--against", SAMPLES / "team.pr"], 1),
    ],
)
def test_explaining_a_call_does_not_change_the_result_of_a_check(cli, arguments, status):
    policy_file("block WebFetch", "none.pr")
    words = ["replay", SAMPLES / "hasty.curt", *arguments]
    cli(*words, "--check", status=status)
    assert cli.json(*words, "--check", "--explain", 1, status=status)["n"] == 1
    cli(*words, "--explain", 1)
