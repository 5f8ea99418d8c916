"""Installed outside the checkout, curt works and brings its samples."""

import os
import shutil
import subprocess
import sys
import tomllib

import pytest

import curt
from tests.helpers import ROOT, Curt, decision, pre
from tests.recorder.entries import free_workers, send, served, until

pytestmark = pytest.mark.packaging

# Only installers see the real environment, which tells them where packages come from.
PIP_ENVIRONMENT = dict(os.environ)
MICROMAMBA = shutil.which("micromamba")

# Those that lean most on other people's libraries.
TESTS_OF_DEPENDENCIES = [
    "tests/actions/test_shell.py",
    "tests/auditor/test_sql.py",
    "tests/cli",
    "tests/differ",
    "tests/log/test_log.py",
    "tests/policy/test_maps.py",
    "tests/policy/test_petriflow.py",
    "tests/redaction",
    "tests/supervisor",
]


def assert_the_hook_enforces(installed):
    """First by itself, then through a worker. This curt is not on the PATH."""
    installed("init", "--rules", "recommended", "--mode", "enforce")
    assert decision(send(pre("git push --force", id="a"))) == "deny"
    until(free_workers)
    assert decision(served(pre("git push --force", id="b"))) == "deny"
    assert len(curt.read("s1").calls) == 2


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_the_demo_runs(route, home, run):
    source = home / "source"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".git", ".venv", ".clients"))
    if route == "wheel":  # built from the sdist, so this tries both
        run(sys.executable, "-m", "build", "-o", home / "dist", source, env=PIP_ENVIRONMENT)
        [requirement] = (home / "dist").glob("*.whl")
    else:
        git = ["git", "-C", source, "-c", "user.name=Dev", "-c", "user.email=dev@example.com"]
        for step in (["init"], ["add", "."], ["commit", "-m", "Snapshot"]):
            run(*git, *step)
        requirement = f"git+{source.as_uri()}"
    run(sys.executable, "-m", "venv", home / "venv")
    run(home / "venv/bin/pip", "install", requirement, env=PIP_ENVIRONMENT)
    shutil.rmtree(source)
    installed = Curt(home / "venv/bin/curt")
    assert "3 of 8 calls would now be denied." in installed("demo").stdout
    assert "No alerts" in installed("audit", "--format", "html").stdout
    assert_the_hook_enforces(installed)


@pytest.mark.skipif(not MICROMAMBA, reason="micromamba is not installed")
def test_the_newest_python_from_conda_forge(home, run):
    """One environment tries both. conda-forge builds for an old libc, so `os` can do less."""
    create = [MICROMAMBA, "create", "-y", "-p", home / "conda", "-c", "conda-forge"]
    run(*create, "python", "pip", env=PIP_ENVIRONMENT)
    install = ["install", "--only-binary", ":all:", "--no-compile", ROOT]  # users have no compiler
    run(home / "conda/bin/python", "-m", "pip", *install, env=PIP_ENVIRONMENT)
    installed = Curt(home / "conda/bin/curt")
    assert "3 of 8 calls" in installed("demo").stdout
    assert_the_hook_enforces(installed)


def test_the_lowest_versions_work(home, run):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert all(">=" in each for each in project["dependencies"])
    lowest = [each.replace(">=", "==") for each in project["dependencies"]]
    run(sys.executable, "-m", "venv", home / "venv")
    run(
        home / "venv/bin/pip", "install", ROOT, *lowest, "hypothesis", "pytest", env=PIP_ENVIRONMENT
    )
    command = [home / "venv/bin/pytest", "-q", "-p", "no:cacheprovider", *TESTS_OF_DEPENDENCIES]
    assert subprocess.run(command, cwd=ROOT).returncode == 0
    assert "3 of 8 calls" in Curt(home / "venv/bin/curt")("demo").stdout
