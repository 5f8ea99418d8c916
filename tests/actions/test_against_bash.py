"""What real bash runs, and what it does to files, is among curt's actions."""

import re
import shutil
import subprocess
from random import Random

import pytest

from curt.actions.action import Trait
from curt.actions.request import Request
from curt.model.observations import TEXT, Observation, Observer
from curt.model.site import Site
from tests.actions.scripts import REDIRECTIONS, random_dispatch, random_file_script, random_script

BASH = shutil.which("bash")
# One write for each run, so that the stages of a pipeline do not mix their lines.
STUB = """#!/bin/sh
line="$(pwd -P)\037${0##*/}"
for word in "$@"; do line="$line\037$word"; done
printf '%s\036' "$line" >> "$LOG"
exit STATUS
"""


@pytest.fixture
def root(tmp_path):
    if subprocess.run([BASH, "-c", "((BASH_VERSINFO >= 4))"]).returncode:
        pytest.skip("needs bash 4 or later")
    for folder in ("bin", "home", "one", "two"):
        (tmp_path / folder).mkdir()
    for name, status in (("ok", "0"), ("no", "1")):
        (tmp_path / "bin" / name).write_text(STUB.replace("STATUS", status))
        (tmp_path / "bin" / name).chmod(0o755)
    (tmp_path / "bin" / "bash").symlink_to(BASH)
    return tmp_path.resolve()


def run_by_bash(script, root):
    """The folder and the words of each stub that ran."""
    log = root / "log"
    log.write_text("")
    subprocess.run(
        [BASH, "--norc", "-c", script],
        cwd=root,
        env={"PATH": str(root / "bin"), "HOME": str(root / "home"), "LOG": str(log)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=60,
    )
    return [run.split("\x1f") for run in log.read_text(errors="replace").split("\x1e")[:-1]]


def describes(action, folder, words, home):
    """A computed word or a glob may be any number of words. Any other must be exact."""
    pattern = "".join(
        "(?:\x1f.*)?"
        if word.computed or word.is_glob
        else "\x1f" + re.escape(re.sub("^~", home, word.text))
        for word in action.command.words
    )
    line = "".join(f"\x1f{word}" for word in words)
    return action.folder in (None, folder) and re.fullmatch(pattern, line, re.DOTALL)


def in_a_file(script, root, arguments=""):
    """Save the script. Returns the line that runs it, and that line's actions."""
    (root / "x.sh").write_text(script)
    line, site = f"bash x.sh {arguments}", Site.of(str(root), str(root / "home"))
    observer = Observer([Observation(TEXT, str(root / "x.sh"), script)])
    return line, Request("Bash", {"command": line}, site, observer=observer).actions


def test_a_script_takes_the_branches_that_bash_takes(root, scale):
    count, compared = scale(60, 3000), 0
    for seed in range(count):
        script, arguments = random_dispatch(Random(seed))
        line, actions = in_a_file(script, root, arguments)
        ran = [" ".join(words) for _, *words in run_by_bash(line, root)]
        found = [str(action) for action in actions if str(action).startswith("ok ")]
        assert found == ran, f"seed {seed}: {line}\n{script}"
        compared += len(ran)
    assert compared > count / 2


@pytest.mark.parametrize("is_saved", [False, True], ids=["spelt out", "in a file"])
def test_no_command_is_lost(root, scale, is_saved):
    count, opaque, compared = scale(50 if is_saved else 120, 5000), 0, 0
    site = Site.of(str(root), str(root / "home"))
    for seed in range(count):
        script = random_script(Random(seed), root)
        line, actions = script, Request("Bash", {"command": script}, site).actions
        if is_saved:
            line, actions = in_a_file(script, root)
        if any("opaque" in action.names for action in actions):
            opaque += 1
            continue
        for folder, *words in run_by_bash(line, root):
            compared += 1
            same = [each for each in actions if str(each).split()[:2] == words[:2]]
            assert any(describes(each, folder, words, site.home) for each in same), (
                f"seed {seed}: {words} ran in {folder}, not {list(map(str, same))}\n{script}"
            )
    assert compared > 5 * count
    assert opaque <= count * 0.02


OLD = "old text\n"
FILES = [f"{folder}{name}" for folder in ("", "sub/") for name in ("a", "b", "c d")]


def done_by_bash(script, folder):
    """What bash does to the files of a new folder, as pairs of an effect and a path."""
    (folder / "sub").mkdir(parents=True)
    for name in FILES:
        (folder / name).write_text(OLD)
    subprocess.run(
        [BASH, "--norc", "-c", script], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True
    )
    before = {str(folder / name) for name in FILES}
    after = {str(path): path.read_text() for path in folder.rglob("*") if path.is_file()}
    return (
        {("delete", path) for path in before - after.keys()}
        | {("write", path) for path, text in after.items() if path not in before or text != OLD}
        | {("overwrite", path) for path in before & after.keys() if "text" not in after[path]}
    )


def foreseen(script, folder):
    actions = Request("Bash", {"command": script}, Site.of(str(folder), "/home/dev")).actions
    effects = {(action.op, action.path) for action in actions if action.op}
    return effects | {("overwrite", a.path) for a in actions if Trait.OVERWRITE in a.traits}


@pytest.mark.parametrize("redirection", REDIRECTIONS)
def test_a_redirection_does_to_its_file_what_bash_does(root, redirection):
    script = f"{{ echo x; echo y >&2; }} {redirection} a"
    done = done_by_bash(script, root / "files")
    assert done
    assert {pair for pair in foreseen(script, root / "files") if pair[0] != "read"} == done


@pytest.mark.parametrize("redirection", ["< a", "3< a", "<<< a", ">&2", "2>&1", ">&-", "<&0"])
def test_a_redirection_that_writes_no_file(root, redirection):
    script = f"echo x {redirection}"
    assert done_by_bash(script, root / "files") == set()
    reads = {("read", str(root / "files/a"))} if redirection in ("< a", "3< a") else set()
    assert foreseen(script, root / "files") == reads


def test_no_change_to_a_file_is_lost(root, scale):
    count, compared = scale(100, 3000), 0
    for seed in range(count):
        script, folder = random_file_script(Random(seed)), root / f"files{seed}"
        done, expected = done_by_bash(script, folder), foreseen(script, folder)
        # A file that was deleted and then made again has lost its text without an overwrite.
        expected |= {("overwrite", path) for effect, path in expected if effect == "delete"}
        assert done <= expected, f"seed {seed}:\n{script}"
        compared += len(done)
    assert compared > 2 * count
