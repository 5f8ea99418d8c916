"""Every part of curt takes the same folders for checkouts."""

import os
import shutil

import pytest

import curt
from curt.support.checkouts import branch_at, other_checkouts
from tests.helpers import PROJECT, policy
from tests.recorder.repositories import git, repository

# Only the installer sees the real environment, which tells it where packages come from.
INSTALLER_ENVIRONMENT = dict(os.environ)
MICROMAMBA = shutil.which("micromamba")


@pytest.mark.parametrize(
    ("folder", "verdict"),
    [
        (".claude/worktrees/a", "deny"),
        (".worktrees/a", "deny"),
        ("api/.worktrees/a", "deny"),
        (".worktrees/a/.claude/worktrees/b", "deny"),
        ("worktrees/a", "allow"),
        ("../other/.worktrees/a", "allow"),
    ],
)
def test_a_relative_glob_holds_in_each_worktree_below_the_project(folder, verdict):
    gate = curt.Gate(policy('map write "src/**" as source\nblock source'), PROJECT)
    assert gate.call("c1", "Write", {"file_path": f"{folder}/src/a.py"}).action == verdict


def test_the_other_checkouts_are_those_that_git_lists(home, project):
    repository(project)
    git(project, "worktree", "add", "-q", home / "tree")
    git(project, "submodule", "add", "-q", repository(home / "library"), "library")
    assert other_checkouts(str(project)) == [str(home / "tree")]
    assert other_checkouts(str(home / "tree")) == [str(project)]
    assert other_checkouts(str(project / "library")) == []


@pytest.mark.packaging
@pytest.mark.skipif(not MICROMAMBA, reason="micromamba is not installed")
def test_the_branch_where_refs_are_in_tables(home, project, run, monkeypatch):
    """That takes git 2.45, so it is installed from conda-forge."""
    create = [MICROMAMBA, "create", "-y", "-p", home / "conda", "-c", "conda-forge", "git"]
    run(*create, env=INSTALLER_ENVIRONMENT)
    monkeypatch.setenv("PATH", f"{home}/conda/bin:/usr/bin:/bin")
    git(project, "init", "-q", "--ref-format=reftable", "-b", "fix/cart")
    git(project, "commit", "-q", "--allow-empty", "-m", "Begin")
    assert branch_at(str(project)) == "fix/cart"
    git(project, "checkout", "-q", "--detach")
    assert branch_at(str(project)) is None
