"""Whatever real bash runs is among curt's actions, or else the call is opaque."""

import re
import shutil
import subprocess
from random import Random

import pytest

from curt.actions.request import Request
from curt.model.site import Site
from tests.actions.scripts import random_script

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


def test_no_command_is_lost(root, scale):
    count, opaque, compared = scale(120, 5000), 0, 0
    site = Site.of(str(root), str(root / "home"))
    for seed in range(count):
        script = random_script(Random(seed), root)
        actions = Request("Bash", {"command": script}, site).actions
        if any("opaque" in action.names for action in actions):
            opaque += 1
            continue
        for folder, *words in run_by_bash(script, root):
            compared += 1
            same = [each for each in actions if str(each).split()[:2] == words[:2]]
            assert any(describes(each, folder, words, site.home) for each in same), (
                f"seed {seed}: {words} ran in {folder}, not {list(map(str, same))}\n{script}"
            )
    assert compared > 5 * count
    assert opaque <= count * 0.02
