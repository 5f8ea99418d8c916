import json
import stat
import subprocess

import pytest

import curt
from tests.helpers import payload

THEIRS = {
    "permissions": {"allow": ["Bash(make é)"]},
    "hooks": {
        "PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "./lint"}]}],
        "Notification": [{"hooks": [{"type": "command", "command": "echo 'curt record'"}]}],
    },
}


@pytest.fixture
def settings(project):
    (project / ".claude").mkdir()
    return project / ".claude" / "settings.json"


def test_the_hook_runs_with_nothing_on_the_path(cli, settings, home):
    assert "record only" in cli("init", "--store", home / "my store").stdout
    [group] = json.loads(settings.read_text())["hooks"]["PreToolUse"]
    stdin = json.dumps(payload("SessionStart")).encode()
    subprocess.run(
        group["hooks"][0]["command"],
        shell=True,
        input=stdin,
        env={"PATH": "", "HOME": home},
        check=True,
    )
    assert curt.read("last", store=home / "my store").id == "s1"


@pytest.mark.parametrize(("indent", "newline"), [(2, "\n"), (4, "\r\n"), ("\t", "\n")])
def test_init_keeps_the_rest_repeats_as_nothing_and_undoes_itself(cli, settings, indent, newline):
    original = (json.dumps(THEIRS, indent=indent, ensure_ascii=False) + "\n").replace("\n", newline)
    settings.write_bytes(original.encode())
    settings.chmod(0o640)
    cli("init")
    merged, written = json.loads(settings.read_bytes()), settings.stat()
    assert merged["hooks"]["PreToolUse"][0] == THEIRS["hooks"]["PreToolUse"][0]
    assert merged["hooks"]["SessionEnd"][0]["hooks"][0]["timeout"] > 2
    assert "already" in cli("init").stdout
    assert settings.stat().st_mtime_ns == written.st_mtime_ns
    cli("init", "--remove")
    assert settings.read_bytes() == original.encode()
    assert stat.S_IMODE(settings.stat().st_mode) == 0o640


def test_remove_leaves_nothing_of_a_file_that_init_made(cli, project):
    cli("init")
    cli("init", "--remove")
    assert list(project.iterdir()) == []
    assert "no curt hook" in cli("init", "--remove").stdout


def test_a_hook_from_another_installation_is_replaced(cli, settings):
    old = {"type": "command", "command": "'/old venv/bin/curt' record"}
    theirs = {"type": "command", "command": "./lint"}
    settings.write_text(json.dumps({"hooks": {"Stop": [{"hooks": [old, theirs]}]}}))
    cli("init")
    [own] = curt.hook_settings(resident=True, portable=True)["hooks"]["Stop"]
    assert json.loads(settings.read_text())["hooks"]["Stop"] == [{"hooks": [theirs]}, own]


def test_only_a_weaker_mode_is_warned_of(cli):
    shadow = ("init", "--rules", "recommended")
    cli(*shadow)
    assert cli(*shadow, "--mode", "enforce").stderr == ""
    assert "--rules recommended --mode enforce" in cli(*shadow).stderr


def test_user_settings_may_be_elsewhere_and_a_link(cli, home):
    (home / "config").mkdir()
    (home / "dotfile").write_text("{}")
    (home / "config" / "settings.json").symlink_to(home / "dotfile")
    cli("init", "--user", env={"CLAUDE_CONFIG_DIR": str(home / "config")})
    assert json.loads((home / "dotfile").read_text()) == curt.hook_settings(
        user=True, resident=True, portable=True
    )


def test_print_changes_nothing(cli, project):
    assert json.loads(cli("init", "--print").stdout) == curt.hook_settings(
        resident=True, portable=True
    )
    assert list(project.iterdir()) == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n  "a": 1,\n}', "not valid JSON"),
        ("[]", "JSON object"),
        ('{"hooks": []}', "`hooks` is not an object"),
        ('{"hooks": {"Stop": {}}}', "`hooks.Stop` is not a list"),
    ],
)
def test_settings_that_cannot_be_understood_are_untouched(cli, settings, text, cause):
    settings.write_text(text)
    assert cause in cli.error("init")
    assert settings.read_text() == text
