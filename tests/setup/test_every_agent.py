"""`init`, the entry and `doctor`, for each agent with its own kind of file."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from curt.agents.registry import agents_with, settings_of
from curt.model.profiles import PROFILES
from curt.recorder.entry import hook_groups
from curt.setup.doctor.checkup import doctor
from curt.setup.doctor.trial import trial_payloads
from curt.support.places import state_folder
from tests.helpers import policy_file

AGENTS = agents_with("settings")
UNFROZEN = [agent for agent in AGENTS if not PROFILES[agent].hashes_hooks]
WITH_JSON = [agent for agent in AGENTS if not settings_of(agent).LAYOUT.plugin]


def file_of(agent, scope="project"):
    return Path(settings_of(agent).settings_path(os.getcwd(), scope, os.environ))


def entry_for_a_call(agent, enforces, *flags):
    *_, event = trial_payloads(agent, os.getcwd())
    [item] = hook_groups(agent, flags, enforces)[event]
    layout = settings_of(agent).LAYOUT
    return (item["hooks"][0] if layout.has_groups else item)[layout.command_fields[0]]


@pytest.mark.parametrize("agent", AGENTS)
def test_the_hook_goes_in_works_and_comes_out(cli, project, agent):
    flags = ["--agent", agent, "--rules", policy_file("block Read"), "--mode", "enforce"]
    flags.append("--no-resident")
    cli("init", *flags)
    assert file_of(agent).read_text() == cli("init", *flags, "--print").stdout
    assert "already" in cli("init", *flags).stdout
    findings = doctor(str(project), None, os.environ)
    assert {each.check for each in findings if each.status == "problem"} <= {"trusted"}
    assert "recorded and stopped" in str(findings)
    cli("init", "--agent", agent, "--remove")
    assert [path.name for path in project.iterdir()] == ["team.pr"]


@pytest.mark.parametrize("agent", WITH_JSON)
def test_a_file_as_it_was_typed_comes_back_the_same(cli, agent):
    layout = settings_of(agent).LAYOUT
    theirs = {"type": "command", layout.command_fields[0]: "./lint"}
    event, *_ = settings_of(agent).handlers("", None)
    hooks = json.dumps({event: [{"hooks": [theirs]} if layout.has_groups else theirs]})
    required = "".join(f'"{key}":{value}, ' for key, value in layout.required.items())
    comment = "// see https://example.com, /* really */" if layout.allows_comments else ""
    text = f'{{{required}"description": "\\u00e9",{comment}\r\n\t"hooks": {hooks} {comment}\r\n}}'
    original = text.encode("utf-8-sig" if layout.allows_bom else "utf-8")
    file_of(agent).parent.mkdir(parents=True)
    file_of(agent).write_bytes(original)
    assert cli("init", "--agent", agent).stderr == ""
    assert b"./lint" in file_of(agent).read_bytes() != original
    cli("init", "--agent", agent, "--remove")
    assert file_of(agent).read_bytes() == original


def test_a_byte_order_mark_that_the_agent_cannot_read_is_reported_and_dropped(cli):
    cli("init", "--agent", "codex", "--no-resident")
    clean = file_of("codex").read_text()
    file_of("codex").write_text(clean, encoding="utf-8-sig")
    assert "byte-order mark" in str(cli.json("doctor", status=1))
    cli("init", "--agent", "codex", "--no-resident")
    assert file_of("codex").read_text() == clean


@pytest.mark.parametrize("agent", UNFROZEN)
@pytest.mark.parametrize("crash", ["exit 1", "exit 2", "exit 127", "kill -9 $$"])
def test_a_broken_curt_blocks_a_call_only_where_it_enforces(home, agent, crash):
    (home / "curt").write_text(f"#!/bin/sh\n{crash}")
    (home / "curt").chmod(0o700)

    def send(enforces, **variables):
        variables |= {"HOME": str(home), "PATH": str(home)}
        entry = entry_for_a_call(agent, enforces)
        return subprocess.run(entry, shell=True, env=variables, input=b"{}", capture_output=True)

    assert send(False).returncode == (0 if settings_of(agent).LAYOUT.blocks_on_failure else 1)
    assert send(False, COPILOT_CLI="1").returncode == 0
    assert send(True).returncode == 2 and b"no verdict" in send(True).stderr


@pytest.mark.parametrize("enforces", [False, True])
def test_the_entry_has_no_variable_that_gemini_would_fill_in(home, run, enforces):
    entry = entry_for_a_call("claude-code", enforces, "--rules", "$HOME.pr")
    assert not re.search(r"\$\w|\$\{\w+(:-[^}]*)?\}", entry)
    (home / "curt").write_text('#!/bin/sh\necho "$@"')
    (home / "curt").chmod(0o700)
    assert run("/bin/sh", "-c", entry, env={"PATH": str(home)}).endswith("--rules $HOME.pr\n")


def test_init_names_the_agents_that_lack_the_hook_and_remove_those_that_keep_it(cli, home):
    def said(*flags):
        return " ".join(cli("init", *flags).stdout.split())

    assert "in use" not in said()
    (home / ".codex").mkdir()
    assert "Codex is in use too" in said() and "`--agent codex`" in said()
    cli("init", "--agent", "codex", "--user")
    assert "in use" not in said()
    assert "`curt init --remove --agent codex --user`" in said("--remove")
    assert "still has" not in said("--remove", "--agent", "codex", "--user")


def test_removing_one_agents_hook_leaves_the_others_their_store(cli):
    cli("init")
    cli("init", "--agent", "codex")
    cli("init", "--remove")
    assert os.getcwd() in Path(state_folder(), "stores.json").read_text()


def test_a_damaged_file_is_a_problem_only_if_it_may_hold_the_hook(cli, project):
    cli("init", "--no-resident")
    (project / ".codex").mkdir()
    file_of("codex").write_text('{"hooks": ')
    assert "not valid JSON" in cli("doctor").stdout
    file_of("codex").write_text('{"hooks": "curt record')
    assert "not valid JSON" in cli("doctor", status=1).stdout


def test_a_teammates_agent_needs_trust_only_once_it_is_on_this_machine(cli, home):
    cli("init", "--no-resident")
    cli("init", "--agent", "gemini", "--no-resident")
    assert "if you use Gemini CLI" in cli("doctor").stdout
    (home / ".gemini").mkdir()
    findings = cli.json("doctor", status=1)
    assert [each["check"] for each in findings if each["status"] == "problem"] == ["trusted"]
