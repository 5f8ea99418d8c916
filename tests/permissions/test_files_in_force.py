"""The files that a client's name stands for, and what the hook loads to refuse them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import curt
from curt.agents.registry import settings_of
from tests.helpers import policy_file, pre

ONLY_MANAGED = "allowManagedPermissionRulesOnly"


@pytest.fixture
def managed():
    files = settings_of("claude-code").files_read(os.getcwd(), os.environ)
    return next(Path(path).parent for path, scope in files.items() if scope == "managed")


def write(path, more=None, **permissions):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"permissions": permissions, **(more or {})}))


def verdict(command, rules="claude-code"):
    return curt.Gate(rules, os.getcwd()).call("1", "Bash", {"command": command}).action


def test_replay_reads_the_files_that_doctor_does(managed):
    write(managed / "managed-settings.d/10-git.json", deny=["Bash(git push *)"])
    write(managed / "managed-settings.d/notes.txt", deny=["Bash(ls *)"])
    for path in (managed / "managed-settings.json", ".claude/settings.local.json"):
        write(path)
    write(".claude/settings.json", allow=["Bash(git *)"])
    write(Path.home() / ".claude/settings.json")
    in_force = {source.name for source in curt.load_policy("claude-code").sources}
    assert in_force == {*settings_of("claude-code").files_read(os.getcwd(), os.environ)}
    assert [*map(verdict, ["git push", "git fetch", "ls -l"])] == ["deny", "allow", "allow"]


def test_the_managed_files_are_merged_and_the_last_one_wins(managed):
    write(".claude/settings.json", allow=["Bash(make *)"], defaultMode="acceptEdits")
    write(managed / "managed-settings.json", allow=["Bash(npm *)"], defaultMode="plan")
    write(managed / "managed-settings.d/10.json", {ONLY_MANAGED: True}, defaultMode="dontAsk")
    assert (verdict("make all"), verdict("npm test")) == ("deny", "allow")
    write(managed / "managed-settings.d/20.json", {ONLY_MANAGED: False})
    assert (verdict("make all"), verdict("npm test")) == ("allow", "allow")


def test_codex_s_system_rules(home):
    rules = Path(os.environ["CURT_SYSTEM_ROOT"], "etc/codex/rules/a.rules")
    rules.parent.mkdir(parents=True)
    rules.write_text('prefix_rule(pattern=["git", "push"], decision="forbidden")')
    assert verdict("git push", "codex") == "deny"


@pytest.mark.parametrize("name", ["claude-code", "codex", "a.json", "a.rules", "hook:true"])
def test_the_hook_refuses_them_and_loads_none_of_the_package(cli, name):
    policy_file('{"permissions": {}}', "a.json")
    policy_file('prefix_rule(pattern=["ls"])', "a.rules")
    flags = ["--rules", name, "--mode", "enforce"]
    command = [sys.executable, "-X", "importtime", cli.program, "record", *flags]
    payload = pre("ls") | {"cwd": os.getcwd()}
    done = subprocess.run(command, input=json.dumps(payload), capture_output=True, text=True)
    assert '"deny"' in done.stdout and "only replay" in done.stdout
    assert "curt.policy.load" in done.stderr and "curt.permissions" not in done.stderr
