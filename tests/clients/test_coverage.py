"""Permission modes, escalations and the person's address, from the real clients."""

import pytest

import curt
from curt.auditor.coverage import guarding, was_missed
from tests.clients.sandbox import claude_script, codex_script, play_claude, play_codex
from tests.recorder.repositories import git, repository, wait_for_completion

pytestmark = pytest.mark.clients


@pytest.fixture(autouse=True)
def _with_address(project):
    repository(project)
    git(project, "config", "user.email", "dev@example.com")


def check(transcript, expected):
    hooked, written = curt.read("last"), curt.read(transcript)
    assert [*guarding(hooked).values()] == [*guarding(written).values()] == expected
    assert (hooked.facts.email, written.facts.email) == ("dev@example.com", None)
    assert not any(was_missed(call, hooked.agent) for call in hooked.calls)


def test_claude_code(cli, home, project, store):
    cli("init")
    fields = {"command": "pwd", "dangerouslyDisableSandbox": True, "description": "Look"}
    calls = ["ls", {"name": "Bash", "input": fields}]
    play_claude(claude_script(calls, "--permission-mode", "acceptEdits"), home, project)
    wait_for_completion(store)
    mode = "acceptEdits", None, False
    check(
        min(home.glob(".claude/projects/*/*.jsonl")), [(*mode, False, None), (*mode, True, "Look")]
    )


@pytest.mark.parametrize("sandbox", ["read-only", "danger-full-access"])
def test_codex(cli, home, project, store, sandbox):
    cli("init", "--agent", "codex")
    asks = {"cmd": "pwd", "sandbox_permissions": "require_escalated", "justification": "Look"}
    out = play_codex(codex_script(["ls", asks], "-s", sandbox), home, project)
    wait_for_completion(store)
    first = curt.read("last").calls[0].event
    assert (first.origin, first.permission_mode) == ("hook", sandbox)
    mode = sandbox, first.approval_policy, sandbox == "danger-full-access"
    check(min(out.glob("rollout-*")), [(*mode, False, None), (*mode, True, "Look")])
