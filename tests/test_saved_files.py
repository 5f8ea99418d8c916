"""Files as editors and other systems save them give the same result as clean ones."""

import json
import os
import tomllib
from pathlib import Path

import pytest

import curt
from tests.helpers import DATA, ROOT, SAMPLES, decision, long, policy_file, pre

FORMS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n \n")).encode(),
}
NET = (ROOT / "curt/policy/builtin/safe-coding.toml").read_text()
POLICIES = {
    "pr": (SAMPLES / "team.pr").read_text(),
    "rules": (SAMPLES / "petriflow.rules").read_text(),
    "toml": NET,
    "json": json.dumps(tomllib.loads(NET), indent=1),
    "py": "import curt\nn = curt.Net('é', ['p'], {}, [curt.Transition('t', ['p'], [], ['Read'])])",
}


def saved(text, form, suffix):
    path = Path(f"équipe {form}", f"la règle.{suffix}")
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(FORMS[form](text) if form in FORMS else text.encode())
    return path


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", POLICIES)
def test_a_policy(kind, form):
    def verdicts(form):
        policy = curt.load_policy(saved(POLICIES[kind], form, kind))
        return [(c.n, c.rule) for c in curt.replay(curt.read(SAMPLES / "hasty.curt"), policy).calls]

    assert verdicts(form) == verdicts("clean") != []


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("pattern", ["claude/bugfix/**/*-*.jsonl", "codex/**/rollout-*.jsonl"])
def test_a_transcript(pattern, form):
    clean = min(DATA.glob(pattern))
    session = curt.read(saved(clean.read_text("utf-8"), form, "jsonl"))
    assert session.calls and not session.problems
    assert curt.diff(session, curt.read(clean), outputs=True).same


@pytest.mark.parametrize("form", FORMS)
def test_settings(cli, form):
    Path(".claude").mkdir()
    Path(".claude/settings.json").write_bytes(FORMS[form]('{\n  "model": "é"\n}\n'))
    cli("init")
    assert json.loads(Path(".claude/settings.json").read_bytes())["model"] == "é"


def test_curly_quotes_work_in_a_policy_and_are_named_elsewhere(cli):
    curled = curt.load_policy(policy_file("map run \u201cgit push\u201d as p\nblock p"))
    assert curt.Gate(curled).call("1", "Bash", {"command": "git push"}).action == "deny"
    assert "curly quotes" in cli.error("check", policy_file("name = \u201cx\u201d", "a.toml"))
    Path(".claude").mkdir()
    policy_file("{\u201cmodel\u201d: 1}", ".claude/settings.json")
    assert "curly quotes" in cli.error("init")
    Path("bare.pr").write_bytes("block Bash".encode("utf-16-le"))
    assert "UTF-16" in cli.error("check", "bare.pr")


@pytest.mark.parametrize(
    "place",
    [
        {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "TZ": "Pacific/Kiritimati"},
        long({"LC_ALL": "tr_TR.ISO-8859-9", "TZ": "Asia/Kathmandu"}),
    ],
)
def test_any_locale_and_time_zone(cli, home, place):
    folder = home / "équipe 1"
    folder.mkdir()
    rules = policy_file('map run "écho" as e\nblock e saying "Non, déjà vu."', folder / "règle.pr")
    own = {
        "CURT_HOME": str(folder / "store"),
        "HOME": str(folder),
        "CLAUDE_PROJECT_DIR": str(folder),
    }
    sent = pre("écho 日本")
    done = cli("record", "--rules", rules, "--mode", "enforce", stdin=sent, env=own | place)
    assert decision(done) == "deny" and "règle.pr:2" in done.stdout and "déjà" in done.stdout
    commands = [
        ["replay", "--rules", rules],
        ["show", "last"],
        ["sql", "select *, 'é' from sessions, calls"],
        ["audit"],
        ["verify"],
    ]
    for command in commands:
        assert cli.json(*command, env=own | place) == cli.json(*command, env=own)
    cli("init", "--rules", rules, env=own | place)
    assert os.fspath(rules) in Path(".claude/settings.json").read_text("utf-8")
