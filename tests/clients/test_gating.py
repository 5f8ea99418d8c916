"""One `.pr` file in front of both real clients."""

from pathlib import Path

import pytest

import curt
from curt.recorder.resident.script import script_path
from tests.clients.sandbox import claude_script, codex_script, play_claude, play_codex
from tests.helpers import policy_file
from tests.recorder.repositories import git, repository, wait_for_completion

pytestmark = pytest.mark.clients

RULES = """
map run "rm -rf" as wipe
map write "asked" as delicate
block wipe saying "Keep the build."
require human-approval before delicate
rewrite Bash.command /touch old/ to "touch new"
"""
COMMANDS = ["touch plain", "true && rm -fr build", "touch asked", "touch old"]


@pytest.fixture(autouse=True)
def shop(project):
    (project / "build").mkdir()
    policy_file(RULES)


def left_in(project):
    return {path.name for path in project.iterdir() if path.name[0] != "."} - {"team.pr"}


def story():
    return [(call.verdict.action, call.outcome) for call in curt.read("last").calls]


ENFORCED = [("allow", "ok"), ("deny", "refused"), ("ask", "refused"), ("allow", "ok")]


@pytest.fixture(params=[["--no-resident"], []], ids=["plain", "resident"])
def how(request):
    return request.param


def test_claude_is_denied_asked_and_rewritten(cli, home, project, how):
    cli("init", "--rules", "team.pr", "--mode", "enforce", *how)
    out = play_claude(claude_script(COMMANDS, "--allowedTools", "Bash"), home, project)
    assert (left_in(project), story()) == ({"plain", "build", "new"}, ENFORCED)
    assert "Keep the build." in (out / "stream.jsonl").read_text()
    assert cli.json("replay", "--rules", "team.pr", "--check")["summary"]["unsure"] == 0


def test_claude_is_stopped_by_what_is_inside_a_task(cli, home, project):
    (project / "package.json").write_text('{"scripts": {"stamp": "sh stamp.sh"}}')
    (project / "stamp.sh").write_text("echo stamping\ntouch stamped\n")
    policy_file('map run "touch" as touching\nblock touching')
    cli("init", "--rules", "team.pr", "--mode", "enforce")
    script = claude_script(["npm run stamp", "mkdir made"], "--allowedTools", "Bash")
    out = play_claude(script, home, project)
    assert story() == [("deny", "refused"), ("allow", "ok")]
    assert left_in(project) == {"build", "package.json", "stamp.sh", "made"}
    reason = "`npm run stamp` runs stamp.sh, whose line 2 runs `touch stamped`."
    assert reason in (out / "stream.jsonl").read_text()


def test_claude_is_left_alone_in_shadow_mode(cli, home, project):
    cli("init", "--rules", "team.pr")
    play_claude(claude_script(COMMANDS, "--allowedTools", "Bash"), home, project)
    assert left_in(project) == {"plain", "asked", "old"}
    assert story() == [(verdict, "ok") for verdict, _ in ENFORCED]


def test_no_reply_widens_claudes_permissions(cli, home, project):
    cli("init", "--rules", "team.pr", "--mode", "enforce")
    play_claude(claude_script(COMMANDS), home, project)
    assert left_in(project) == {"build"}


def test_a_missing_curt_is_not_a_pass(cli, home, project):
    cli("init", "--rules", "team.pr", "--mode", "enforce")
    Path(script_path()).unlink()
    out = play_claude(claude_script(["touch plain"], "--allowedTools", "Bash"), home, project)
    assert "Install it" in (out / "stream.jsonl").read_text()
    assert left_in(project) == {"build"}


def test_a_branch_from_before_the_hook_takes_neither_it_nor_the_policy_away(cli, home, project):
    repository(project)
    git(project, "branch", "old")
    cli("init", "--rules", "team.pr", "--mode", "enforce")
    git(project, "add", ".")
    git(project, "commit", "-m", "Add the hook")
    steps = ["git checkout -q old", "sleep 6", "touch plain", "true && rm -fr build"]
    out = play_claude(claude_script(steps, "--allowedTools", "Bash"), home, project)
    assert not (project / "team.pr").exists() and not (project / ".claude/settings.json").exists()
    assert story() == [("allow", "ok")] * 3 + [("deny", "refused")]
    shown = (out / "stream.jsonl").read_text()
    assert "keeps the ones that it had" in shown and "keeps the last policy" in shown


def test_codex_is_denied_and_rewritten_by_the_same_file(cli, home, project, store, how):
    cli("init", "--agent", "codex", "--rules", "team.pr", "--mode", "enforce", *how)
    play_codex(codex_script(COMMANDS, "-s", "workspace-write"), home, project)
    wait_for_completion(store)  # the rollout must not add the rewritten call a second time
    assert (left_in(project), story()) == ({"plain", "build", "new"}, ENFORCED)


@pytest.mark.parametrize("asks_to_escalate", [False, True])
def test_no_reply_widens_codexs_sandbox(cli, home, project, store, asks_to_escalate):
    cli("init", "--agent", "codex", "--rules", "team.pr", "--mode", "enforce")
    extra = {"sandbox_permissions": "require_escalated", "justification": "Please."}
    commands = [{"cmd": each} | (extra if asks_to_escalate else {}) for each in COMMANDS]
    play_codex(codex_script(commands, "-s", "read-only"), home, project)
    wait_for_completion(store)
    assert left_in(project) == {"build"}
    assert curt.read("last").calls[-1].verdict.input == {"command": "touch new"}
