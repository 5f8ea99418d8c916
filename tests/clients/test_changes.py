"""The real clients' failed, background and file calls each get the changes that they made."""

import os

import pytest

import curt
from tests.clients.sandbox import claude_script, codex_script, play_claude, play_codex
from tests.recorder.repositories import repository, wait_for_completion
from tests.recorder.scenes import write

pytestmark = pytest.mark.clients

FAILS = "rm a.txt; exit 3"
SLOW = "sleep 1; rm b.txt"


@pytest.fixture(autouse=True)
def work(project):
    write(repository(project), {"a.txt": "a\n", "b.txt": "b\n"})


def changes(call):
    return [(change.kind, os.path.basename(change.path)) for change in call.real_changes]


def test_claude_code(cli, home, project, store):
    cli("init")
    create = {"name": "Write", "input": {"file_path": f"{project}/c.txt", "content": "c\n"}}
    slow = {"name": "Bash", "input": {"command": SLOW, "run_in_background": True}}
    calls = [FAILS, create, slow, "sleep 1.9", "ls"]
    play_claude(claude_script(calls, "--allowedTools", "Bash,Write"), home, project)
    wait_for_completion(store)
    failed, created, in_background, *reads = curt.read("last").calls
    assert failed.outcome == "failed" and changes(failed) == [("vanished", "a.txt")]
    assert changes(created) == [("appeared", "c.txt")]
    assert changes(in_background) == [("vanished", "b.txt")]
    assert not any(call.kept for call in reads)


def test_codex(cli, home, project, store):
    cli("init", "--agent", "codex")
    create = "*** Begin Patch\n*** Add File: c.txt\n+c\n*** End Patch"
    calls = [FAILS, create, {"cmd": SLOW, "yield_time_ms": 250}, "sleep 2"]
    play_codex(codex_script(calls, "-s", "danger-full-access"), home, project)
    wait_for_completion(store)
    failed, created, never_polled, _ = curt.read("last").calls
    assert failed.outcome == "failed" and changes(failed) == [("vanished", "a.txt")]
    assert changes(created) == [("appeared", "c.txt")]
    assert changes(never_polled) == [("vanished", "b.txt")]
