"""Policies named as git's `REV:PATH`, and the CI recipe that compares with one."""

import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import curt
from curt.policy.load import load_policy_at
from curt.support.limits import POLICY_BYTES
from curt.viewer.replay import ReplayPage
from tests.helpers import ROOT, SAMPLES, bash, session_of

STRICT = 'map run "git push" as push\nblock push\n'
GUTTED = 'map run "git push" as push\nwarn push\n'
TEAM = 'include "base.pr"\n'


def git(*arguments):
    settings = ["user.name=Dev", "user.email=dev@example.com", "protocol.file.allow=always"]
    options = [word for setting in settings for word in ("-c", setting)]
    return subprocess.run(["git", *options, *arguments], check=True, capture_output=True).stdout


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def commit(files, folder="."):
    write({f"{folder}/{name}": text for name, text in files.items()})
    git("-C", folder, "init", "-b", "main")
    git("-C", folder, "add", "-A")
    git("-C", folder, "commit", "--allow-empty", "-m", "Change the policy")


def verdict(name):
    return curt.Gate(curt.load_policy(name)).call("c", "Bash", {"command": "git push"})


@pytest.mark.parametrize(("base", "status"), [(GUTTED, 1), (f"# Pushes\n{STRICT}", 0)])
def test_the_recipe_in_the_manual_fails_only_a_weakened_include(base, status, cli, home):
    Path("sessions").mkdir()
    shutil.copy(SAMPLES / "hasty.curt", "sessions")
    commit({"team.pr": TEAM, "base.pr": STRICT})
    git("clone", ".", home / "job")
    commit({"base.pr": base}, str(home / "job"))
    page = (ROOT / "docs/reference/checking.md").read_text()
    script = re.search(r"- run: \|\n((?:    .*\n)+)", page)[1]
    path = f"{Path(cli.program).parent}:{os.environ['PATH']}"
    job = subprocess.run(
        ["bash", "-e", "-c", textwrap.dedent(script)],
        cwd=home / "job",
        env={**os.environ, "PATH": path, "GITHUB_BASE_REF": "main"},
        capture_output=True,
    )
    assert job.returncode == status, job.stderr
    check, replay = ((home / "job" / name).read_text() for name in ("check.md", "replay.md"))
    assert ("**Looser:** `block-push` at `origin/main:base.pr:2`" in check) == bool(status)
    assert ("| deny | **warn** |" in replay) == bool(status)


def test_each_command_of_review_takes_a_revision(cli):
    commit({"team.pr": TEAM, "base.pr": STRICT})
    write({"base.pr": GUTTED})
    session_of(bash("git push"))
    assert cli.json("check", "main:team.pr")["nets"][0]["at"] == "main:base.pr:2"
    assert "deny" in cli("check", "main:team.pr", "--try", "git push").stdout
    assert cli.json("check", "main:team.pr", "--against", "team.pr")["stricter"]
    assert cli.json("replay", "--rules", "main:team.pr")["summary"]["deny"] == 1
    assert curt.replay("s1", "team.pr", against="main:team.pr").summary.loosened == 1
    new, old = ReplayPage(["team.pr"], ["main:team.pr"])._last_good
    assert [new.rules[0].at, old.rules[0].at] == ["base.pr:2", "main:base.pr:2"]


def test_the_hook_and_init_take_no_revision_and_do_not_load_its_code(cli):
    commit({"team.pr": STRICT})
    with pytest.raises(curt.PolicyError, match="no such policy"):
        load_policy_at("", ["main:team.pr"])
    assert "no such policy" in cli.error("init", "--rules", "main:team.pr")
    code = "import curt, sys; curt.load_policy('team.pr'); print(*sys.modules)"
    assert b"curt.policy.revision" not in subprocess.check_output([sys.executable, "-c", code])


def test_a_path_means_what_it_does_to_git(monkeypatch):
    commit({"team.pr": GUTTED, "a b/team.pr": 'include "../é/x.pr"\n', "é/x.pr": STRICT})
    git("tag", "-a", "v1.0", "-m", "Release")
    monkeypatch.chdir("a b")
    for name in ("main:team.pr", "main:../team.pr", "v1.0:team.pr", "@{2099-01-01 10:30}:team.pr"):
        assert verdict(name).action == "warn"
    for name in ("main:./team.pr", "main:a b/team.pr"):
        assert verdict(name).at == "main:é/x.pr:2"


def test_a_file_and_a_hook_keep_their_meaning():
    commit({"team.pr": STRICT})
    git("branch", "hook")
    write({"main:team.pr": GUTTED})
    write({"draft:team.pr": GUTTED})
    assert verdict("./main:team.pr").action == verdict("draft:team.pr").action == "warn"
    assert curt.load_policy("hook:team.pr").hooks == ["team.pr"]


@pytest.mark.parametrize("name", ["main:team.pr", "origin/main:team.pr"])
def test_a_new_file_cannot_stand_in_for_the_old_policy(cli, name):
    commit({"team.pr": STRICT})
    git("update-ref", "refs/remotes/origin/main", "main")
    write({"team.pr": GUTTED, name: GUTTED})
    assert f"write `./{name}`" in cli.error("check", "team.pr", "--against", name)


def test_links_lead_where_they_did_then():
    write({"v1/base.pr": STRICT, "v2/base.pr": GUTTED})
    os.symlink("v1", "current")
    os.symlink("current/base.pr", "team.pr")
    os.symlink(os.path.abspath("team.pr"), "absolute.pr")
    commit({"outer.pr": f'include "{os.path.abspath("current/base.pr")}"\n'})
    os.remove("current")
    os.symlink("v2", "current")
    for name in ("team.pr", "absolute.pr", "outer.pr"):
        assert (verdict(name).action, verdict(f"main:{name}").action) == ("warn", "deny")


def test_includes_from_outside_the_repository_are_today_s(home):
    write({home / "company.pr": STRICT})
    commit({"team.pr": 'include recommended\ninclude "~/company.pr"\n'})
    assert curt.load_policy("main:team.pr").hash == curt.load_policy("team.pr").hash


def test_a_submodule_is_read_at_the_commit_that_was_recorded(home):
    commit({"rules/base.pr": STRICT}, str(home / "company"))
    commit({"team.pr": 'include "vendor/rules/base.pr"\n'})
    git("submodule", "add", home / "company", "vendor")
    commit({})
    commit({"rules/base.pr": GUTTED}, "vendor")
    assert (verdict("team.pr").action, verdict("main:team.pr").action) == ("warn", "deny")
    git("submodule", "deinit", "-f", "vendor")
    with pytest.raises(curt.PolicyError, match="check out the submodule"):
        verdict("main:team.pr")


def test_a_client_s_own_files(cli):
    settings = {"permissions": {"deny": ["Bash(git push:*)"], "defaultMode": "auto"}}
    rule = 'prefix_rule(pattern=["git", "push"], decision="forbidden")\n'
    files = {".claude/settings.json": json.dumps(settings), ".codex/rules/a.rules": rule}
    commit(files | {".codex/rules/empty.rules": ""})
    for name in files:
        assert verdict(f"main:{name}").action == "deny"
    assert not curt.load_policy("main:.codex/rules/empty.rules").protects_curt
    assert "cannot choose this mode" in cli("check", "main:.claude/settings.json", status=1).stdout


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("mian:team.pr", "mian:team.pr: git knows no revision `mian`"),
        ("--output=x:team.pr", "git knows no revision"),
        (":team.pr", "no revision before the colon"),
        ("main:new.pr", "there is no `new.pr` at the revision `main`"),
        ("main:team.pr", "main:team.pr:1:9: main:base.pr: there is no `base.pr`"),
        ("main:folder.pr", "Is a directory"),
        ("main:../team.pr", "leads out of the repository"),
        ("main:away.pr", "leads out of the repository"),
        ("main:loop.pr", "go round in a circle"),
        ("main:self.pr", "this is a circle"),
        ("main:huge.pr", "limit"),
    ],
)
def test_what_cannot_be_read_is_an_error(name, said, cli):
    os.symlink("../team.pr", "away.pr")
    os.symlink("loop.pr", "loop.pr")
    huge = "#" * (POLICY_BYTES + 1)
    commit({"team.pr": TEAM, "folder.pr/a": "", "self.pr": 'include "self.pr"', "huge.pr": huge})
    write({"new.pr": STRICT, "base.pr": STRICT, "../team.pr": STRICT})
    assert said in cli.error("check", "new.pr", f"--against={name}")


def test_no_repository_and_a_shallow_clone(cli, monkeypatch):
    assert "no git repository" in cli.error("check", "main:team.pr")
    commit({"team.pr": STRICT})
    commit({"team.pr": GUTTED})
    git("clone", "--depth=1", Path.cwd().as_uri(), "job")
    monkeypatch.chdir("job")
    assert verdict("HEAD:team.pr").action == "warn"
    assert "shallow clone" in cli.error("check", "HEAD~:team.pr")


def test_nothing_that_the_repository_configures_is_run(cli, home, monkeypatch):
    commit({"old.pr": GUTTED})
    commit({"old.pr": "", "team.pr": STRICT, ".gitattributes": "* filter=x diff=x\n"})
    git("config", "uploadpack.allowFilter", "true")
    git("clone", "--filter=blob:none", Path.cwd().as_uri(), "job")
    monkeypatch.chdir("job")
    programs = "core.fsmonitor core.pager filter.x.smudge diff.x.textconv remote.origin.uploadpack"
    for setting in programs.split():
        git("config", setting, f"touch {home}/ran; false")
    assert verdict("main:team.pr").action == "deny"
    assert "this clone lacks" in cli.error("check", "main~:old.pr")
    assert not (home / "ran").exists()


def test_policy_text_stays_text_in_markdown(cli):
    name = "[a](b) <img> `@team` |.pr"
    write({name: 'map run "echo [a](b) @team" as x\nblock x\nlimit Read to 9 per session\n'})
    write({"new.pr": "block Write\n"})
    text = cli("check", "new.pr", "--against", name, "-f", "markdown", status=1).stdout
    page = MarkdownIt().enable("table").render(text)
    assert "(9 times)" in page and "Stricter" in page and "&lt;img&gt;" in page
    assert "<img" not in page and "<a " not in page and "@team" not in text
