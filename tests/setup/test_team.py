"""An entry that one person commits works for the next."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

import curt
from curt.recorder.resident import lifecycle
from curt.recorder.resident.script import script_path
from curt.support.places import state_folder
from tests.helpers import DATA, decision, payload, policy_file, pre
from tests.recorder.entries import command_for, free_workers, send, served, shells, until

ENFORCE = ["--rules", "team.pr", "--mode", "enforce"]


@pytest.fixture
def cloned(cli, project, monkeypatch):
    """An enforcing project, on a machine where curt has never run."""
    policy_file("block Bash")
    cli("init", *ENFORCE)
    shutil.rmtree(state_folder())
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project))


@pytest.fixture
def no_other_curt():
    if shutil.which("curt", path="/usr/bin:/bin:/opt/homebrew/bin:/usr/local/bin"):
        pytest.skip("curt is installed for the whole machine")


def link(cli, folder):
    folder.mkdir(parents=True)
    (folder / "curt").symlink_to(cli.program)


@pytest.mark.parametrize("agent", ["claude-code", "codex"])
def test_the_entry_is_the_same_on_every_machine(cli, home, agent):
    def printed(**environment):
        return cli("init", "--agent", agent, *ENFORCE, "--print", env=environment).stdout

    policy_file("block Bash")
    assert printed() == printed(HOME=home / "other", CURT_HOME="", XDG_DATA_HOME="/data")
    assert not any(path in printed() for path in (str(home), sys.prefix, cli.program))


@pytest.mark.parametrize("folder", ["on-the-path", ".local/bin"])
def test_installing_curt_is_enough(cli, cloned, home, folder):
    link(cli, home / folder)
    assert decision(send(pre("ls"), PATH=f"{home}/on-the-path")) == "deny"
    until(free_workers)
    assert decision(served(pre("ls", id="c2"), PATH="")) == "deny"


def test_the_very_first_event_runs_no_module_of_the_project(cli, cloned, home, project):
    link(cli, home / ".local/bin")
    (project / "sitecustomize.py").write_text("open('ran', 'w')")
    assert decision(send(pre("ls"), PYTHONPATH=str(project))) == "deny"
    assert not (project / "ran").exists()


def test_codex_need_not_trust_its_entry_again(cli):
    printed = cli(
        "init", "--agent", "codex", "--rules", "recommended", "--mode", "enforce", "--print"
    )
    assert printed.stdout == (DATA / "golden" / "codex-hooks.json").read_text()


def test_a_curt_anywhere_else_is_found_once_doctor_has_run(cli, cloned):
    cli("doctor")
    assert decision(send(pre("ls"))) == "deny"


def test_without_curt_only_an_enforced_call_is_blocked(cloned, no_other_curt):
    blocked, silent = send(pre("ls")), send(payload("UserPromptSubmit", prompt="x" * 100_000))
    assert blocked.returncode == 2 and "Install it (pipx install" in blocked.stderr
    assert (silent.returncode, silent.stdout, silent.stderr) == (0, "", "")


def test_without_curt_a_shadow_entry_is_silent(cli, cloned, no_other_curt):
    cli("init", "--rules", "team.pr")
    shutil.rmtree(state_folder())
    done = send(pre("ls"))
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_curt_that_crashes_is_not_a_pass(cloned, home):
    (home / "curt").write_text("#!/bin/sh\nexit 1")
    (home / "curt").chmod(0o700)
    assert send(pre("ls"), PATH=str(home)).returncode == 2
    assert send(payload("Stop"), PATH=str(home)).returncode == 1


@shells
@pytest.mark.parametrize("damage", ["moved", "empty", "cut"])
def test_the_script_heals_itself(cli, cloned, home, damage, shell):
    cli("init", *ENFORCE)
    link(cli, home / ".local/bin")
    script = Path(script_path())
    whole = script.read_text()
    moved, cut = whole.replace(sys.prefix, "/gone"), whole[: whole.index("    set -C")]
    script.write_text({"moved": moved, "empty": "", "cut": cut}[damage])
    assert decision(send(pre("ls"), shell=shell)) == "deny"
    assert script.read_text() == whole


def test_the_shells_store_reaches_an_agent_that_lacks_it(cli, store, home):
    assert cli("init").stderr == ""
    send(pre("ls"), CURT_HOME="")
    until(free_workers)
    served(pre("ls", id="c2"), CURT_HOME="")
    assert len(curt.read("s1", store.root).calls) == 2
    served(pre("ls", "elsewhere"), CURT_HOME="", CLAUDE_PROJECT_DIR=str(home))
    assert curt.read("elsewhere", home / ".local/share/curt").calls


@pytest.mark.parametrize("flag", ["--store", "--rules"])
def test_init_points_out_a_local_path_in_a_shared_file(cli, home, flag):
    path = policy_file("block Bash", home / "mine.pr") if flag == "--rules" else home / "logs"
    assert "use --local" in cli("init", flag, path).stderr.replace("\n", " ")
    assert "use --user" in cli("init", flag, path, "--agent", "codex").stderr.replace("\n", " ")
    assert cli("init", flag, path, "--local").stderr == ""


@pytest.mark.parametrize("resident", ["", " --resident"])
@pytest.mark.parametrize("start", ["{curt}", "{python} -P -m curt_cli"])
def test_a_released_entry_works_until_init_replaces_or_removes_it(cli, run, start, resident):
    launcher = start.format(curt=cli.program, python=sys.executable)
    command = f"{launcher} record --agent claude-code --rules team.pr --mode enforce{resident}"
    old = {"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": command}]}]}}
    settings = Path(".claude/settings.json")
    settings.parent.mkdir()
    settings.write_text(json.dumps(old))
    policy_file("block Bash")
    call = json.dumps(pre("ls") | {"cwd": os.getcwd()})
    assert "Bash is" in run("sh", "-c", command, input=call)
    assert cli("init", *ENFORCE).stderr == ""
    assert launcher not in command_for("PreToolUse")
    settings.write_text(json.dumps(old))
    cli("init", "--remove")
    assert not settings.exists() and lifecycle.health().running == 0


def test_hook_settings_names_this_curt_so_it_needs_no_init(run):
    [group] = curt.hook_settings()["hooks"]["PreToolUse"]
    run("/bin/sh", "-c", group["hooks"][0]["command"], input=json.dumps(pre("ls")), env={})
    assert len(curt.read("s1").calls) == 1
