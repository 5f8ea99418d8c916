"""`curt verify --expect` with a file of heads."""

import shutil
from pathlib import Path

import pytest

from tests.helpers import bash, session_of


@pytest.fixture(autouse=True)
def logs(cli):
    Path("logs").mkdir()
    for id in "ab":
        shutil.copy(session_of(bash("ls"), id=id).path, "logs")
    cli("verify", "logs", "-f", "json", "-o", "heads.json")


def gone(cli, *names):
    reports = cli.json("verify", *names, "--expect", "heads.json", status=1)
    return [report["path"] for report in reports if report["damage"] == ["the log is gone"]]


def test_a_folder_must_hold_every_log_wherever_it_has_moved(cli):
    Path("logs").rename("moved")
    cli("verify", "moved", "--expect", "heads.json")
    Path("moved/a.curt").unlink()
    assert gone(cli, "moved") == ["logs/a.curt"]
    Path("moved/b.curt").unlink()
    assert gone(cli, "moved") == ["logs/a.curt", "logs/b.curt"]


def test_one_of_two_logs_of_a_session_is_missed(cli):
    shutil.copy("logs/a.curt", "logs/copy.curt")
    cli("verify", "logs", "-f", "json", "-o", "heads.json")
    Path("logs/a.curt").unlink()
    assert gone(cli, "logs") == ["logs/a.curt"]


def test_a_named_log_is_checked_alone(cli):
    Path("logs/b.curt").unlink()
    done = cli("verify", "logs/a.curt", "--expect", "heads.json")
    assert "the expected head matches" in done.stdout and "not checked: 1 log" in done.stderr


def test_a_log_without_a_kept_head_says_so(cli):
    session_of(bash("ls"), id="c")
    assert "no head was kept" in cli("verify", "c", "--expect", "heads.json").stdout
