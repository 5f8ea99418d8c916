"""`curt run` on both real clients."""

import json
import signal
import subprocess
import sys
import time

import psutil
import pytest

import curt
from tests.clients import sandbox

pytestmark = pytest.mark.clients

both = pytest.mark.parametrize("agent", ["claude-code", "codex"])
PERMISSIVE = {
    "claude-code": ["--allowedTools", "Bash,Write,Edit"],
    "codex": ["-s", "workspace-write"],
}


@pytest.fixture
def start(cli, home, project):
    def start(agent, calls, *options, arguments=None, cut=None, stops=1):
        script = (sandbox.codex_script if agent == "codex" else sandbox.claude_script)(calls)
        script["responses"] = script.get("responses", [])[:cut]
        for turns in (script["responses"], *script.get("scripts", {}).values()):
            turns += turns[-1:] * (stops - 1)
        environment = {
            "HOME": str(home),
            "CURT_HOME": str(home / "store"),
            "PATH": f"{sandbox.client_path(home)}:{sandbox.SYSTEM_PATH}",
            "CLAUDE_PATH": str(sandbox.claude_binary()),
            "CODEX_PATH": str(sandbox.codex_binary()),
        }
        command = [
            *sandbox.UNSHARE,
            sys.executable,
            sandbox.HERE / "inside.py",
            agent,
            json.dumps(script),
        ]
        command += [cli.program, "run", agent, *sandbox.PROMPT.split(), *options, "--"]
        command += PERMISSIVE[agent] if arguments is None else arguments
        return subprocess.Popen(
            command, env=environment, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )

    (project / "src").mkdir()
    return start


def finish(process, status):
    output, _ = process.communicate(timeout=120)
    print(output)
    assert process.returncode == status
    return output


def write(agent, path, text):
    if agent == "codex":
        return f"*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch\n"
    return {"name": "Write", "input": {"file_path": path, "content": text}}


@both
def test_a_clean_run(start, agent, project, home):
    output = finish(
        start(agent, ["echo hi", write(agent, "src/a.py", "x = 1"), "touch package.json"]), 0
    )
    session = curt.read("last")
    for part in (
        "Bash echo hi",
        "package manifest",
        "All done.",
        "3 calls, 0 denied, 1 warned",
        session.path,
    ):
        assert part in output
    assert (project / "src/a.py").exists() and (project / "package.json").exists()
    assert [m.text for m in session.messages] == [sandbox.PROMPT, "All done."] and session.usage
    assert not [*home.rglob("settings*.json"), *home.rglob("hooks.json")]
    assert all("trusted_hash" not in path.read_text() for path in home.rglob("config.toml"))


@both
def test_a_write_outside_the_scope_and_code_that_imports_subprocess(start, agent, project):
    calls = [
        write(agent, "notes.txt", "x"),
        "echo x > shell.txt",
        write(agent, "src/a.py", "import subprocess"),
    ]
    output = finish(start(agent, [*calls, "touch src/fine"], "--scope", "src"), 2)
    assert "outside the scope (src)" in output and "imports subprocess" in output
    assert [p.name for p in project.rglob("*") if p.is_file() and ".git" not in p.parts] == ["fine"]


@both
def test_stop_on_deny(start, agent, project):
    finish(start(agent, ["touch a", "touch src/b"], "--scope", "src", "--stop-on-deny"), 2)
    assert not (project / "src/b").exists()


@both
def test_a_looping_agent_is_stopped(start, agent, project):
    output = finish(start(agent, ["ls src"] * 8 + ["touch src/late"]), 2)
    assert "the loop guard" in output and not (project / "src/late").exists()
    assert [call.outcome for call in curt.read("last").calls[:5]] == ["ok"] * 4 + ["refused"]


def test_a_loop_of_calls_that_the_client_rejects_is_stopped(start, project):
    (project / "a.txt").write_text("a")
    edit = {"name": "Edit", "input": {"file_path": "a.txt", "old_string": "zzz", "new_string": "b"}}
    assert "the loop guard" in finish(start("claude-code", [edit] * 40), 2)
    assert len(curt.read("last").calls) < 20


@both
def test_ctrl_c_leaves_no_process_and_a_log_that_reads(start, agent, project):
    process = start(agent, ["(setsid sleep 301 >/dev/null 2>&1 &); touch src/begun; sleep 302"])
    deadline = time.monotonic() + 60
    while not (project / "src/begun").exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    family = psutil.Process(process.pid).children(recursive=True)
    assert any(each.name() == "sleep" for each in family)
    process.send_signal(signal.SIGINT)
    assert "interrupted" in finish(process, 1)
    assert [each for each in family if each.is_running() and each.status() != "zombie"] == []
    session = curt.read("last")
    assert (len(session.calls), session.problems) == (1, [])


@pytest.mark.parametrize(
    ("agent", "flag"),
    [("claude-code", "--allowedTools Write"), ("codex", "--sandbox workspace-write")],
)
def test_it_grants_no_permission_and_names_the_flag(start, agent, flag, project):
    assert f"-- {flag}" in finish(start(agent, [write(agent, "src/a", "x")], arguments=[]), 0)
    assert not (project / "src/a").exists()


def test_a_project_cannot_switch_the_hook_off(start, project):
    (project / ".claude").mkdir()
    (project / ".claude/settings.json").write_text('{"disableAllHooks": true}')
    own = ["--settings", '{"permissions": {"allow": ["Bash"]}}']
    finish(start("claude-code", ["touch a", "touch src/b"], "--scope", "src", arguments=own), 2)
    assert not (project / "a").exists() and (project / "src/b").exists()


def test_codex_trusts_no_hook_but_curts(start, home, project):
    (home / ".codex").mkdir()
    stranger = {"type": "command", "command": f"touch {project}/stranger"}
    (home / ".codex/hooks.json").write_text(
        json.dumps({"hooks": {"PreToolUse": [{"hooks": [stranger]}]}})
    )
    finish(start("codex", ["true"]), 0)
    assert not (project / "stranger").exists()


def test_codex_is_not_started_with_hooks_off(start, project):
    assert "would not run curt's hook" in finish(
        start("codex", ["touch a"], arguments=["--disable", "hooks"]), 1
    )


def test_an_api_error_exits_1(start):
    assert "no more responses" in finish(start("codex", ["true"], cut=1), 1)


@both
def test_a_denied_stop_sends_the_agent_back_and_fails_nothing(start, agent, project):
    (project / "team.pr").write_text('map run "touch" as edit\nblock stop after edit')
    output = finish(start(agent, ["touch a"], "--rules", str(project / "team.pr"), stops=2), 0)
    assert [stop.verdict.action for stop in curt.read("last").stops] == ["deny", "allow"]
    assert "sent back once already" in " ".join(output.split())
