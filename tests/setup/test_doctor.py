import json
import shlex
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.helpers import feed, policy_file, pre


def problems(cli, expected):
    findings = cli.json("doctor", status=int(bool(expected)))
    found = [each for each in findings if each["status"] == "problem"]
    assert [each["check"] for each in found] == expected and all(each["fix"] for each in found)
    return found or findings


@pytest.fixture
def settings(cli, project):
    cli("init", "--rules", policy_file("block Read"), "--mode", "enforce")
    return project / ".claude" / "settings.json"


def test_with_no_hook(cli):
    assert "curt init" in problems(cli, ["installed"])[0]["fix"]


def test_a_healthy_project(cli, settings, store):
    assert "nothing lately" in str(problems(cli, [])) and store.logs() == []
    feed([pre("ls")])
    assert {each["status"] for each in problems(cli, [])} == {"ok"}


@pytest.mark.parametrize(
    ("old", "new", "check"),
    [("/bin/curt", "/gone/curt", "command"), ('"PostToolBatch"', '"Other"', "installed")],
)
def test_the_fix_that_it_names_works(cli, settings, old, new, check):
    settings.write_text(settings.read_text().replace(old, new))
    [found] = problems(cli, [check])
    cli(*shlex.split(found["fix"].split("`")[1])[1:])
    problems(cli, [])
    assert "--mode enforce" in settings.read_text()


def test_a_command_that_fails_and_one_that_is_the_projects_own(cli, settings, home, project):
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
    assert "team.pr:1:1" in found["message"] and "every call is denied" in found["fix"]
    settings.write_text("{")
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
