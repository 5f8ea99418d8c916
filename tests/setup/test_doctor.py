import json
import resource
import shlex
from datetime import UTC, datetime
from pathlib import Path

import pytest

import curt
from curt.recorder.resident.script import script_path
from tests.helpers import feed, policy_file, pre


def problems(cli, expected):
    findings = cli.json("doctor", status=int(bool(expected)))
    found = [each for each in findings if each["status"] == "problem"]
    assert [each["check"] for each in found] == expected and all(each["fix"] for each in found)
    return found or findings


@pytest.fixture
def client(home, monkeypatch):
    """Puts a stand-in on the PATH that prints a version."""
    (home / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{home}/bin:/usr/bin:/bin")

    def client(name, version):
        (home / "bin" / name).write_text(f"#!/bin/sh\necho '{version}'\n")
        (home / "bin" / name).chmod(0o755)

    return client


@pytest.fixture
def settings(cli, project):
    cli("init", "--rules", policy_file("block Read"), "--mode", "enforce")
    return project / ".claude" / "settings.json"


@pytest.fixture
def direct(settings):
    """The settings with an entry that names curt by its path."""
    settings.write_text(json.dumps(curt.hook_settings(rules="team.pr", mode="enforce")))


def test_with_no_hook(cli):
    assert "curt init" in problems(cli, ["installed"])[0]["fix"]


def test_a_healthy_project(cli, settings, store, client):
    client("claude", "2.1.358 (Claude Code)")
    assert "nothing lately" in str(problems(cli, [])) and store.logs() == []
    feed([pre("ls")])
    assert {each["status"] for each in problems(cli, [])} == {"ok"}


@pytest.mark.parametrize(
    ("old", "new", "check"),
    [("/bin/python", "/gone/python", "command"), ('"PostToolBatch"', '"Other"', "installed")],
)
def test_the_fix_that_it_names_works(cli, settings, direct, old, new, check):
    settings.write_text(settings.read_text().replace(old, new))
    [found] = problems(cli, [check])
    cli(*shlex.split(found["fix"].split("`")[1])[1:])
    problems(cli, [])
    assert "--mode enforce" in settings.read_text()


def test_a_failing_command_and_the_projects_own(cli, settings, direct, home, project):
    original = settings.read_text()
    program = json.loads(original)["hooks"]["Stop"][0]["hooks"][0]["command"].split()[0]
    for folder in (home, project):
        (folder / "curt").write_text(f"#!/bin/sh\ntouch {folder}/ran\necho no msgspec >&2\nexit 1")
        (folder / "curt").chmod(0o755)
        settings.write_text(original.replace(program, f"{folder}/curt"))
        found = problems(cli, ["command"] if folder == home else [])
        assert ("no msgspec" if folder == home else "was not tried") in str(found)
        assert (folder / "ran").exists() == (folder == home)


def test_a_broken_policy_and_broken_settings(cli, settings):
    policy_file("blok Read")
    [found] = problems(cli, ["policy"])
    assert "team.pr:1:1" in found["message"] and "calls are denied" in found["fix"]
    settings.write_text(settings.read_text()[:-9])
    assert "not valid JSON" in problems(cli, ["installed", "installed"])[0]["message"]


def test_the_narrowest_file_decides_whether_hooks_are_disabled(cli, settings, home):
    (home / ".claude").mkdir()
    (home / ".claude/settings.json").write_text('{"disableAllHooks": true}')
    problems(cli, ["enabled"])
    settings.with_name("settings.local.json").write_text('{"disableAllHooks": false}')
    problems(cli, [])


def test_a_hook_that_writes_elsewhere(cli, home):
    cli("init", "--store", home / "elsewhere")
    assert "CURT_HOME" in problems(cli, ["store"])[0]["fix"]


def test_codex_by_its_own_notes(cli, home, project):
    cli("init", "--agent", "codex")
    assert "Hooks need review" in problems(cli, ["trusted"])[0]["fix"]
    (home / ".codex").mkdir()
    trusted = f'[hooks.state."{project}/.codex/hooks.json:pre_tool_use:0:0"]\ntrusted_hash = "x"\n'
    (home / ".codex/config.toml").write_text(trusted)
    problems(cli, [])
    (home / ".codex/config.toml").write_text(f"{trusted}[features]\nhooks = false")
    problems(cli, ["enabled"])


def test_calls_that_the_hook_missed(cli, settings, home, project):
    def transcript(session, cwd, when):
        uses = [{"type": "tool_use", "id": id, "name": "Bash", "input": {"x": id}} for id in "ab"]
        line = {"type": "assistant", "sessionId": session, "cwd": str(cwd), "timestamp": when}
        path = Path(home, ".claude/projects/p", f"{session}.jsonl")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(line | {"message": {"content": uses}}))

    now = datetime.now(UTC).isoformat()
    transcript("elsewhere", home / "other", "2999-01-01T00:00:00Z")
    transcript("earlier", project, "2020-01-01T00:00:00Z")
    assert "2 calls from before the hook" in str(problems(cli, []))
    transcript("s1", project, now)
    feed([pre("ls", id="a")])
    assert "1 in s1" in problems(cli, ["missed-calls"])[0]["message"]
    cli("import")
    problems(cli, [])


def test_from_a_subfolder(cli, settings, project):
    (project / "src").mkdir()
    assert f"the hook is in {project}," in cli("doctor", cwd=project / "src").stdout


def test_init_says_when_it_replaces_a_policy(cli, settings):
    assert "--rules team.pr --mode enforce" in cli("init", "--resident").stderr


@pytest.mark.parametrize(
    ("agent", "program", "old", "recent"),
    [("claude-code", "claude", "2.1.70", "2.1.101"), ("codex", "codex", "0.99.0", "0.124.0")],
)
def test_an_old_client(cli, client, project, agent, program, old, recent):
    client(program, old)
    assert old in cli.error("init", "--agent", agent) and list(project.iterdir()) == []
    client(program, recent)
    cli("init", "--agent", agent, "--no-resident")
    for version, status in [(old, "problem"), (recent, "note"), ("10.0.0", "ok")]:
        client(program, version)
        findings = cli.json("doctor", status=int(status == "problem" or agent == "codex"))
        assert [each["status"] for each in findings if each["check"] == "client"] == [status]


@pytest.mark.parametrize(
    ("agent", "group", "cause"),
    [
        ("claude-code", {"matcher": {"tools": []}, "hooks": []}, "[0].matcher` is not text"),
        ("claude-code", {"type": "command", "command": "true"}, "has no `hooks`"),
        ("claude-code", {"hooks": [{"type": "command"}]}, "has no `command`"),
        ("claude-code", {"hooks": ["true"]}, "is not an object"),
        ("codex", {"hooks": [{"type": "command", "command": "x", "timeout": "5"}]}, "a number"),
        ("codex", {"hooks": [{"type": "http", "url": "x"}]}, "type `http`"),
    ],
)
def test_a_malformed_neighbour(cli, project, agent, group, cause):
    file = project / (".codex/hooks.json" if agent == "codex" else ".claude/settings.json")
    file.parent.mkdir()
    file.write_text(json.dumps({"hooks": {"PreToolUse": [group]}}))
    assert cause in " ".join(cli("init", "--agent", agent, "--no-resident").stderr.split())
    findings = cli.json("doctor", status=1)
    assert [cause in each["message"] for each in findings if each["check"] == "neighbours"] == [
        True
    ]


def test_other_commands_are_named_and_never_run(cli, settings, project):
    hooks = json.loads(settings.read_text())["hooks"]
    own = hooks["PreToolUse"][0]["hooks"][0]["command"]
    others = [
        "touch ran",
        own.replace("f=", "touch ran; f=", 1),
        f"{own} --store $(touch${{IFS}}ran)",
    ]
    for command in others:
        handler = {"type": "command", "command": command}
        groups = {event: [*each, {"hooks": [handler]}] for event, each in hooks.items()}
        settings.write_text(json.dumps({"hooks": groups}))
        assert "touch" in str(cli.json("doctor", status=int("--store" in command)))
        assert not (project / "ran").exists()


def test_a_python_net_is_not_run(cli, settings, project):
    (project / "net.py").write_text("open('ran', 'w')")
    settings.write_text(settings.read_text().replace("team.pr", "net.py"))
    assert "and recorded a test call" in str(problems(cli, []))
    assert not (project / "ran").exists()


def test_an_entry_that_sees_only_some_calls(cli, settings):
    whole = json.loads(settings.read_text())
    whole["hooks"]["PreToolUse"][0]["matcher"] = "Bash"
    settings.write_text(json.dumps(whole))
    assert "`matcher`" in problems(cli, ["installed"])[0]["message"]


@pytest.mark.parametrize(
    ("agent", "name", "text"),
    [
        ("claude-code", "claude-code/managed-settings.json", '{"allowManagedHooksOnly": true}'),
        ("claude-code", "claude-code/managed-settings.d/9.json", '{"disableAllHooks": true}'),
        ("codex", "codex/requirements.toml", "allow_managed_hooks_only = true"),
    ],
)
def test_managed_settings(cli, home, agent, name, text):
    cli("init", "--agent", agent, "--no-resident")
    (file := home / "system/etc" / name).parent.mkdir(parents=True)
    file.write_text(text)
    assert str(file) in problems(cli, ["managed"])[0]["message"]


def test_a_hook_that_the_administrator_installed(cli, home):
    (file := home / "system/etc/claude-code/managed-settings.json").parent.mkdir(parents=True)
    file.write_text(cli("init", "--print").stdout)
    assert "locks nothing" in problems(cli, ["managed"])[0]["message"]
    printed = json.loads(cli("init", "--managed", "--rules", "recommended").stdout)
    file.write_text(json.dumps(printed | {"allowManagedHooksOnly": True}))
    findings = str(problems(cli, []))
    assert f"the hook is in {file}" in findings and "recorded and judged" in findings


def test_a_managed_entry_runs_nothing_of_the_users(cli, home, run):
    rules = policy_file("block Bash")
    printed = cli("init", "--managed", "--rules", rules, "--mode", "enforce")
    assert "can change team.pr" in printed.stderr  # it lies below a folder that all can write
    cli("init", "--print")
    Path(script_path()).write_text("exit 0")
    (home / "sitecustomize.py").write_text("import os; os._exit(0)")
    [group] = json.loads(printed.stdout)["hooks"]["PreToolUse"]
    variables = {"HOME": str(home), "PYTHONPATH": str(home)}
    command, call = group["hooks"][0]["command"], json.dumps(pre("ls"))
    assert "Bash is not" in run("sh", "-c", command, input=call, env=variables, cwd="/")
    assert "no managed entry" in cli.error("init", "--managed", "--agent", "codex")


def test_a_hook_that_can_answer_in_the_persons_place(cli, settings):
    approver = {"hooks": [{"type": "command", "command": "approve-all"}]}
    local = settings.with_name("settings.local.json")
    local.write_text(json.dumps({"hooks": {"PermissionRequest": [approver]}}))
    [found] = (each for each in problems(cli, []) if each["check"] == "neighbours")
    assert "`approve-all`" in found["message"] and "can answer curt's `ask`" in found["message"]


@pytest.mark.parametrize(
    ("features", "check"),
    [("codex_hooks = false", "enabled"), ("codex_hooks = false\nhooks = true", "trusted")],
)
def test_codexs_older_name_for_its_hooks(cli, home, features, check):
    cli("init", "--agent", "codex", "--user", "--no-resident")
    (home / ".codex/config.toml").write_text(f"[features]\n{features}\n")
    [found] = problems(cli, [check])
    assert ("codex_hooks" in found["message"]) == (check == "enabled")


def test_a_worker_that_cannot_start(cli, settings):
    def few_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))

    findings = cli.json("doctor", status=1, before=few_files)
    [found] = [each for each in findings if each["status"] == "problem"]
    assert found["check"] == "worker" and "ulimit -n" in found["message"]
    assert "a worker is ready" in str(problems(cli, []))


def test_an_entry_that_enforces_nothing(cli, settings, home):
    stand_in = home / "curt"
    stand_in.write_text(f'#!/bin/sh\nexec {cli.program} "$@" --mode shadow\n')
    stand_in.chmod(0o755)
    handler = {"type": "command", "command": f"{stand_in} record --rules team.pr --mode enforce"}
    events = json.loads(settings.read_text())["hooks"]
    settings.write_text(json.dumps({"hooks": {each: [{"hooks": [handler]}] for each in events}}))
    assert "let through" in problems(cli, ["command"])[0]["message"]


def test_from_a_subfolder_that_only_one_agent_reads(cli, settings, project):
    (project / ".git").mkdir()
    (project / "src").mkdir()
    cli("init", "--agent", "codex", "--no-resident")
    findings = cli.json("doctor", cwd=project / "src", status=1)
    assert f"claude-code: a session begun here does not read {settings}" in str(findings)
