"""`-o` behaves the same in every command."""

import os
import resource
import shlex
import stat
import subprocess
from functools import partial
from pathlib import Path

import pytest

import curt
from tests.helpers import SAMPLES, bash, session_of

HASTY = SAMPLES / "hasty.curt"


@pytest.fixture(params=["show --format json", "export --to jsonl"])
def words(request):
    return [*request.param.split(), HASTY]


def test_a_recording_is_never_overwritten(cli, words):
    log = session_of(bash("ls")).path
    Path("link.txt").symlink_to(log)
    for name in (log, "link.txt"):
        assert "is a recording" in cli.error(*words, "-o", name)
    assert curt.read(log).problems == []


@pytest.mark.parametrize("name", ["keep.pr", "link.txt"])
def test_a_policy_is_copied_first(cli, words, name):
    Path("keep.pr").write_text("block Read")
    Path("link.txt").symlink_to("keep.pr")
    assert f"{name}.1.bak" in cli(*words, "-o", name).stderr
    assert f"{name}.2.bak" in cli(*words, "-o", name).stderr
    assert Path(f"{name}.1.bak").read_text() == "block Read"


@pytest.mark.parametrize("name", ["old.txt", "new.txt"])
def test_a_failed_write_changes_nothing(cli, words, name, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # or Python would leave half-written ones

    def full_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    Path("old.txt").write_text("before")
    assert "too large" in cli.error(*words, "-o", name, before=full_disk)
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"old.txt": "before"}


def test_a_link_stays_a_link_and_its_target_becomes_private(cli, words):
    target = Path("target.txt")
    target.touch()
    target.chmod(0o640)
    Path("link.txt").symlink_to(target)
    cli(*words, "-o", "link.txt")
    assert Path("link.txt").is_symlink() and stat.S_IMODE(target.stat().st_mode) == 0o600
    assert target.read_text() == cli(*words).stdout


@pytest.mark.parametrize(
    "line",
    [
        "show last --format html -o out.html",
        "show last -o shared/old.txt",
        "grep ls --format csv -o out.csv",
        "audit --format json -o out.json",
        "suggest -o out.pr",
        "export --to jsonl -o shared/old.txt",
        "export --to jsonl -o new/deep/out.zip",
        "export --to conversation -o new/deep",
        "export --to parquet -o new/deep",
        "export --to parquet -o shared/empty",
        "sql \"copy calls to 'out.csv'\"",
    ],
)
def test_all_that_is_written_is_private(cli, request, line):
    session_of(bash("ls"))
    folders = [Path("shared"), Path("shared/empty")]
    for folder in folders:
        folder.mkdir()
        folder.chmod(0o755)
    if "old.txt" in line:
        Path("shared/old.txt").touch()
        Path("shared/old.txt").chmod(0o666)
    request.addfinalizer(partial(os.umask, os.umask(0)))
    cli(*shlex.split(line))
    written = set(Path().rglob("*")) - set(folders)
    assert written and not [path for path in written if path.stat().st_mode & 0o077]
    assert all(stat.S_IMODE(folder.stat().st_mode) == 0o755 for folder in folders)


def test_empty_output_gives_an_empty_file(cli):
    cli("ls", "-o", "none.txt")
    assert Path("none.txt").read_text() == ""


def test_dev_stdout_as_a_pipe_and_as_a_file(cli, words):
    expected = cli(*words).stdout
    assert cli.process(*words, "-o", "/dev/stdout").stdout == expected
    Path("all.txt").write_text("before\n")
    with open("all.txt", "a") as file:
        subprocess.run([cli.program, *words, "-o", "/dev/stdout"], stdout=file, check=True)
    assert Path("all.txt").read_text() == "before\n" + expected


def test_a_named_pipe(cli, words):
    os.mkfifo("pipe")
    with subprocess.Popen(["timeout", "60", "cat", "pipe"], stdout=subprocess.PIPE) as reader:
        cli(*words, "-o", "pipe")
        assert reader.stdout.read().decode() == cli(*words).stdout
