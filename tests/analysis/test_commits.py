"""Commits are found from what the real git prints."""

import subprocess

import pytest

import curt
from curt.analysis.commits import commits_of
from tests.auditor.recorded import record, shell

SET_UP = """git init -q -b main . && git init -q --bare ../remote && git remote add origin ../remote
git config user.name Dev && git config user.email dev@example.com && echo 1 > a && git add a"""
HISTORY = """git commit -qm base && git push -q -u origin main && git checkout -qb side
echo s > s && git add s && git commit -qm side && git checkout -q main && echo 2 > a"""
DIVERGE = "git commit -qam diverge"


@pytest.fixture
def repository(tmp_path):
    (folder := tmp_path / "checkout").mkdir()
    run(folder, SET_UP)
    return folder


def run(folder, line):
    done = subprocess.run(
        ["bash", "-c", line], cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    return done.stdout.decode(), "failed" if done.returncode else "ok"


def commits_by(folder, lines):
    record([shell(line, *run(folder, line)) for line in lines], project=str(folder))
    return commits_of(curt.read("s1"))


@pytest.mark.parametrize(
    ("prepare", "lines", "kind"),
    [
        ("", ["git commit -m 'the root'"], "commit"),
        (HISTORY, ["git commit -a --amend --no-edit"], "amend"),
        (HISTORY, ["git commit -aq --amend --no-edit && git log -1"], "amend"),
        (HISTORY, ["git checkout -q --detach && git commit -am x"], "commit"),
        (HISTORY, ["git commit -am x && false"], "commit"),
        (HISTORY, ["git commit -am x | tail -1", "git log --oneline --decorate"], "commit"),
        (HISTORY, ["git commit -qam x && git rev-parse HEAD && false"], "commit"),
        (HISTORY, ["git commit -qam x", "git status", "git rev-parse --short HEAD"], "commit"),
        (HISTORY, ["git commit -qam x", "git rev-parse HEAD~1", "git show --stat"], "commit"),
        (HISTORY, ["git commit -qam x", "git log side", "git push origin main"], "commit"),
        (HISTORY, ["git log -1 && git commit -qam x -m why && git log -1"], "commit"),
        (HISTORY, ["git commit -qaF - <<'E'\nx\nE\ngit log --oneline -2"], "commit"),
        (HISTORY, ["git commit -am x; echo '[main 1234567] old'"], "commit"),
        (f"{HISTORY}; {DIVERGE}", ["git cherry-pick side"], "cherry-pick"),
        (f"{HISTORY}; {DIVERGE}", ["git revert --no-edit HEAD"], "revert"),
        (
            f"{HISTORY}; {DIVERGE}",
            ["git merge --no-edit side", "git log --graph --oneline"],
            "merge",
        ),
        (f"{HISTORY}; {DIVERGE}", ["git rebase side", "git log --oneline"], "rebase"),
    ],
)
def test_a_commit_is_found(repository, prepare, lines, kind):
    run(repository, prepare)
    [commit] = commits_by(repository, lines)
    assert (commit.n, commit.kind) == (1, kind)
    assert run(repository, "git rev-parse HEAD")[0].startswith(commit.hash)


@pytest.mark.parametrize(
    "lines",
    [
        ["git log", "git rev-parse HEAD", "echo '[main 1234567] git commit'"],
        ["git commit -m base; git log --oneline"],
        ["git commit -qm base; git rev-parse HEAD"],
        ["git commit --dry-run -am x", "git rev-parse HEAD"],
        ["git merge side", "git log -1"],
        ["git merge -q side && git rev-parse HEAD"],
        ["git cherry-pick -n side && git log -1"],
        ["git rebase side", "git log -1"],
        ["false && git commit -am x", "git log -1"],
    ],
)
def test_showing_a_hash_is_not_making_it(repository, lines):
    run(repository, HISTORY)
    assert commits_by(repository, lines) == []


def test_a_hash_shown_after_head_moved_is_not_the_quiet_commits(repository):
    run(repository, HISTORY)
    lines = ["git commit -qam x", "git checkout -q side", "git rev-parse HEAD"]
    assert [(each.subject, each.hash) for each in commits_by(repository, lines)] == [("x", None)]
