"""Branches, replaced text and token counts from the real clients, with no `curt import`."""

import pytest

import curt
from tests.clients.sandbox import claude_script, codex_script, play_claude, play_codex
from tests.recorder.repositories import git, repository, wait_for_completion

pytestmark = pytest.mark.clients


def check_facts(session, project):
    assert (session.facts.branch, session.facts.repo) == ("main", "example.com/acme/shop")
    assert session.facts.commit == git(project, "rev-parse", "main")


def test_claude_code(cli, home, project, store):
    repository(project, remote="git@example.com:acme/shop.git")
    repository(project / "vendor", branch="upstream")
    notes = project / "notes.txt"
    notes.write_text("old\n")
    cli("init")
    read = {"name": "Read", "input": {"file_path": str(notes)}}
    write = {"name": "Write", "input": {"file_path": str(notes), "content": "new\n"}}
    calls = [read, write, "git switch -c fix", "sleep 2", "cd vendor", "ls"]
    play_claude(claude_script(calls, "--allowedTools", "Bash,Write"), home, project)
    wait_for_completion(store)
    hooked = curt.read("last")
    check_facts(hooked, project)
    assert [c.event.branch for c in hooked.calls] == ["main"] * 3 + ["fix"] * 2 + ["upstream"]
    assert len(hooked.usage) == len(calls) + 1
    assert [m.text for m in hooked.messages] == ["Do the task.", "All done."]

    written = curt.read(min(home.glob(".claude/projects/*/*.jsonl")))
    assert hooked.calls[1].result.before == written.calls[1].result.before == "old\n"
    assert (written.facts.branch, written.facts.user) == ("main", None)
    assert [c.event.branch for c in written.calls[:3]] == ["main"] * 3
    for told, seen in zip(written.calls, hooked.calls, strict=True):
        assert told.event.branch in (None, seen.event.branch)


def test_codex(cli, home, project, store):
    repository(project, remote="https://example.com/acme/shop")
    cli("init", "--agent", "codex")
    calls = ["ls", "git switch -c fix", "ls -a"]
    out = play_codex(codex_script(calls, "-s", "danger-full-access"), home, project)
    wait_for_completion(store)
    hooked = curt.read("last")
    check_facts(hooked, project)
    assert [call.event.branch for call in hooked.calls] == ["main", "main", "fix"]
    assert [m.text for m in hooked.messages] == ["Do the task.", "All done."]

    written = curt.read(min(out.glob("rollout-*")))
    check_facts(written, project)
    assert written.tokens and hooked.tokens == written.tokens
    assert [call.event.branch for call in written.calls] == ["main", "main", None]
