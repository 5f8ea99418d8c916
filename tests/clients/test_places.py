"""The real clients, begun in a subfolder or a worktree, and a skill's shell command."""

import shutil

import pytest

import curt
from tests.clients.sandbox import claude_script, codex_script, play_claude, play_codex
from tests.helpers import policy_file
from tests.recorder.repositories import git, repository

pytestmark = pytest.mark.clients

RULES = """
map write "src/denied" as denied
map write "src/asked" as delicate
block denied
require human-approval before delicate
"""
ENFORCE = ["--rules", "team.pr", "--mode", "enforce"]


@pytest.fixture(autouse=True)
def checkouts(home, project):
    git(repository(project), "worktree", "add", "-q", home / "tree")
    shutil.copy(policy_file(RULES), home / "tree")
    for top in (project, home / "tree"):
        (top / "src").mkdir()


def names_in(folder):
    return {path.name for path in folder.iterdir()}


@pytest.mark.parametrize("top", ["shop", "tree"])
@pytest.mark.parametrize("agent", ["claude-code", "codex"])
def test_a_session_begun_in_a_subfolder(cli, home, project, agent, top):
    start, calls = home / top / "src", ["touch plain", "touch denied"]
    if agent == "codex":
        cli("init", "--agent", agent, *ENFORCE, cwd=home / top)
        play_codex(codex_script(calls, "-s", "workspace-write", "-C", str(start)), home, project)
    else:
        cli("init", "--local", *ENFORCE, cwd=home / top)
        play_claude(claude_script(calls, "--allowedTools", "Bash"), home, start)
    assert names_in(start) == {"plain"}
    assert curt.read("last").project == str(home / top)


def test_a_skills_commands(cli, home, project):
    cli("init", *ENFORCE)
    names = ["plain", "denied", "asked"]
    calls = [{"name": "Skill", "input": {"skill": name}} for name in names]
    files = {f".claude/skills/{name}/SKILL.md": f"See !`touch src/{name}`\n" for name in names}
    script = claude_script(calls, "--allowedTools", "Bash,Skill") | {"files": files}
    play_claude(script, home, project)
    assert names_in(project / "src") == {"plain"}
    commands = [call for call in curt.read("last").calls if call.tool == "Bash"]
    assert [call.verdict.action for call in commands] == ["allow", "deny", "ask"]
