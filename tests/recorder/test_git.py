"""Asking git runs nothing that a repository configures, and writes nothing."""

import os
import subprocess
from contextlib import nullcontext

import pytest

from curt.support.git import Git, GitError
from tests.recorder.repositories import git, repository
from tests.recorder.scenes import write


def asker(top, seconds=20):
    return Git(str(top), str(top), os.environ, lambda: seconds)


def committed(top):
    repository(top)
    write(top, {"a.txt": "one\n" * 20})
    git(top, "add", ".")
    git(top, "commit", "-qm", "Add")
    os.utime(top / "a.txt", (1, 1))  # so that git has to read it
    return top


def set_filter(top, marker, key="clean", name="x", file=".gitattributes"):
    write(top, {file: f"a.txt filter={name}\n"})
    git(top, "config", f"filter.{name}.{key}", marker)
    git(top, "config", f"filter.{name}.required", "true")


def included_filter(top, marker):
    write(top, {".gitattributes": "a.txt filter=x\n", "more": f'[filter "x"]\nclean = {marker}\n'})
    git(top, "config", "include.path", "../more")


def filter_in_submodule(top, marker):
    git(top, "submodule", "add", "-q", str(committed(top.parent / "inner")), "inner")
    set_filter(top / "inner", marker)
    os.utime(top / "inner/a.txt", (1, 1))


def index_hook(top, marker):
    (top / ".git/hooks").mkdir(exist_ok=True)
    (top / ".git/hooks/post-index-change").symlink_to(marker)


def partial_clone(top, marker):
    tree = git(top, "rev-parse", "HEAD^{tree}")
    git(top, "read-tree", "--empty")
    (top / ".git/objects" / tree[:2] / tree[2:]).unlink()
    settings = {"url": str(top.parent), "promisor": "true", "uploadpack": marker}
    for key, value in settings.items():
        git(top, "config", f"remote.origin.{key}", value)


TRAPS = {
    "fsmonitor": lambda top, marker: git(top, "config", "core.fsmonitor", marker),
    "clean": set_filter,
    "process": lambda top, marker: set_filter(top, marker, key="process"),
    "odd name": lambda top, marker: set_filter(top, marker, name="a=b.C"),
    "info": lambda top, marker: set_filter(top, marker, file=".git/info/attributes"),
    "include": included_filter,
    "submodule": filter_in_submodule,
    "hook": index_hook,
    "uploadpack": partial_clone,
}


@pytest.mark.parametrize("trap", TRAPS)
def test_it_runs_nothing_that_a_plain_status_would(trap, project, home):
    write(home, {"marker": f"#!/bin/sh\ntouch {home}/ran\nexit 1\n"})
    (home / "marker").chmod(0o755)
    TRAPS[trap](committed(project), str(home / "marker"))
    before = {path: path.stat().st_mtime_ns for path in project.rglob("*")}
    with pytest.raises(GitError) if trap == "uploadpack" else nullcontext():
        asker(project).unwatched(str(project))
        asker(project).status()
    assert not (home / "ran").exists()
    assert before == {path: path.stat().st_mtime_ns for path in project.rglob("*")}
    subprocess.run(["git", "status"], cwd=project, capture_output=True, check=False)
    assert (home / "ran").exists()


def test_a_repository_cannot_point_it_at_another_folder(project, home):
    write(home, {"elsewhere/other.txt": "x"})
    git(committed(project), "config", "core.worktree", str(home / "elsewhere"))
    write(project, {"new name\n.txt": "x"})
    assert list(asker(project).status().entries) == [f"{project}/new name\n.txt"]


def test_it_gives_up_at_its_deadline(project):
    os.mkfifo(committed(project) / "pipe")
    git(project, "config", "include.path", "../pipe")
    with pytest.raises(GitError, match="too long"):
        asker(project, seconds=0.1).status()
