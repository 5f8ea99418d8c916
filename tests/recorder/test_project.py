"""The same policy and protected files, wherever the agent starts and keeps its own folder."""

import json
import shutil
import subprocess

import pytest

import curt
from tests.helpers import hook, long, payload, policy_file, pre
from tests.recorder.repositories import git, repository

RULES = 'map write "migrations/**" as migration\nblock migration'
ENTRIES = {
    "claude-code": (["--local"], ".claude/settings.local.json"),
    "codex": (["--agent", "codex"], ".codex/hooks.json"),
}
ENFORCE = ["--rules", "team.pr", "--mode", "enforce", "--no-resident"]


@pytest.fixture
def tree(home, project):
    """A linked worktree. The policy is not committed, so it lacks that."""
    git(repository(project), "worktree", "add", "-q", home / "tree")
    for top in (project, home / "tree"):
        (top / "src").mkdir()
    policy_file(RULES)
    return home / "tree"


def decision(reply):
    return json.loads(reply or "{}").get("hookSpecificOutput", {}).get("permissionDecision")


def rule_against(command, settings, start, home, **variables):
    """Runs the installed entry as a session begun in `start` would."""
    entry = json.loads(settings.read_text())["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    call = pre(command, id=command) | {"cwd": str(start)}
    env = {"HOME": home, "CURT_HOME": home / "store", "CLAUDE_PROJECT_DIR": start} | variables
    stdin = json.dumps(call).encode()
    subprocess.run(entry, shell=True, input=stdin, cwd=start, env=env, check=True)
    return curt.read("last").calls[-1].verdict.rule


@pytest.mark.parametrize(
    ("agent", "start"),
    [
        ("claude-code", "tree/src"),
        ("codex", "shop/src"),
        long("claude-code", "shop/src"),
        long("claude-code", "tree"),
        long("codex", "tree"),
        long("codex", "tree/src"),
    ],
)
def test_from_a_subfolder_and_a_worktree(cli, home, project, tree, agent, start):
    flags, name = ENTRIES[agent]
    cli("init", *flags, *ENFORCE)
    top = home / start.partition("/")[0]
    expected = {
        "touch plain": None,
        f"touch {top}/migrations/1.sql": "block-migration",
        f"touch {project}/team.pr": "protect-curt",
        f"touch {top}/team.pr": "protect-curt",
        f"rm {project}/{name}": "protect-curt",
        f"touch {top}/src/{name}": "protect-curt",
    }
    got = {each: rule_against(each, project / name, home / start, home) for each in expected}
    assert got == expected
    replayed = cli.json("replay", "--rules", "team.pr", "--check")
    assert replayed["summary"]["unsure"] == 0


def test_a_policy_planted_in_a_subfolder_is_not_read(cli, home, project, tree):
    cli("init", "--local", *ENFORCE)
    (project / "src/team.pr").write_text("block Read")
    settings = project / ".claude/settings.local.json"
    assert rule_against("touch ../migrations/1", settings, project / "src", home)


def test_curt_run_keeps_its_folder_as_the_project(cli, home, project, tree):
    cli("init", "--local", *ENFORCE)
    settings, start = project / ".claude/settings.local.json", project / "src"
    assert rule_against("ls", settings, start, home, CURT_RUN_FOLDER=start) is None
    assert curt.read("last").project == str(start)


def test_a_worktrees_copy_is_protected_but_the_worktree_may_go(cli, home, project, tree):
    cli("init", "--local", *ENFORCE)
    settings = project / ".claude/settings.local.json"
    assert rule_against(f"touch {tree}/team.pr", settings, project, home) == "protect-curt"
    assert rule_against(f"rm -r {tree}", settings, project, home) is None


@pytest.mark.parametrize(("agent", "start"), [("claude-code", "tree/src"), ("codex", "tree")])
def test_init_writes_to_the_main_checkout(cli, home, project, tree, agent, start):
    flags, name = ENTRIES[agent]
    shutil.copy(project / "team.pr", tree)
    cli("init", *flags, "--rules", tree / "team.pr", cwd=home / start)
    assert "--rules team.pr" in (project / name).read_text()
    found = cli.json("doctor", cwd=home / start, status=int(agent == "codex"))
    assert "recorded and judged" in str(found)
    cli("init", *flags, "--remove", cwd=home / start)
    assert not (project / name).exists()


def test_a_home_folder_in_git_is_no_project(cli, home, project):
    repository(home)
    cli("init", "--local")
    assert (project / ".claude/settings.local.json").exists()


MOVED = {"CLAUDE_CONFIG_DIR": "/srv/claude", "CODEX_HOME": "/srv/codex"}


@pytest.mark.parametrize(
    ("rules", "command", "usually", "moved"),
    [
        ("guardrails", "touch /srv/claude/plans/a.md", "deny", None),
        ("guardrails", "touch /srv/claude/projects/p/memory/a.md", "deny", None),
        ("guardrails", "touch /srv/claude-x/plans/a.md", "deny", "deny"),
        ("recommended", "cat /srv/claude/.credentials.json", None, "stopped"),
        ("recommended", "cat /srv/codex/auth.json", None, "stopped"),
        ("recommended", "touch /srv/codex/config.toml", None, "stopped"),
    ],
)
def test_guards_follow_a_moved_folder(cli, rules, command, usually, moved):
    for session, env, expected in [("a", {}, usually), ("b", MOVED, moved)]:
        call = pre(command) | {"session_id": session}
        reply = cli.warm("record", "--rules", rules, "--mode", "enforce", stdin=call, env=env)
        assert bool(decision(reply.stdout)) == bool(expected)
    cli("replay", "b", "--rules", rules, "--check")


def test_audits_follow_a_moved_folder(cli):
    paths = ["/srv/claude/plans/a.md", "/srv/claude/settings.json"]
    for path in paths:
        call = {"tool_name": "Write", "tool_input": {"file_path": path}, "tool_use_id": path}
        cli.warm("record", stdin=payload("PostToolUse", **call), env=MOVED)
    shown = str(cli.json("audit", "--only", "outside-writes"))
    assert paths[1] in shown and paths[0] not in shown
    assert "protect-curt" in cli("sql", "select rule from objections").stdout


def test_an_import_notes_the_moved_folder(cli, home):
    line = {"type": "user", "sessionId": "s", "cwd": "/p", "message": {"content": "Hello"}}
    (file := home / "work/projects/p/s.jsonl").parent.mkdir(parents=True)
    file.write_text(json.dumps(line))
    cli("import", env={"CLAUDE_CONFIG_DIR": home / "work"})
    assert curt.read("s").header.moved == {".claude": str(home / "work")}


def test_an_entry_copied_to_the_other_agent_answers_that_agent():
    rules = policy_file('require human-approval before Read\nrewrite Bash.command /old/ to "new"')
    read = pre("x") | {"tool_name": "Read", "turn_id": "t", "model": "m"}
    assert decision(hook(read, rules, agent="claude-code").stdout) == "deny"
    reply = hook(pre("ls old") | {"prompt_id": "p", "session_id": "s2"}, rules, agent="codex")
    assert "ls new" in reply.stdout and decision(reply.stdout) is None


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("block Read", None),
        (RULES, "deny"),
        ("blok", "deny"),
        ('rewrite Bash.command /touch/ to "ls"', "deny"),
    ],
)
def test_a_skills_command_is_judged(rules, expected):
    call = pre("touch migrations/1") | {"hook_event_name": "PreSkillShellCommand"}
    reply = hook(call, policy_file(rules)).stdout
    assert decision(reply) == expected and "PreToolUse" not in reply
    assert [each.command for each in curt.read("last").calls] == ["touch migrations/1"]
