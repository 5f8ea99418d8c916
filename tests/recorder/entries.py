"""Run the entry that `curt init` wrote, as an agent would, and watch its workers."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import time
import venv
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from curt.recorder.resident.script import script_path, workers_folder
from tests.helpers import Curt, payload

SETTINGS = ".claude/settings.json"
# What /bin/sh is on Debian, and on Fedora and macOS.
shells = pytest.mark.parametrize("shell", [*filter(None, map(shutil.which, ["dash", "bash"]))])


def command_for(event, settings=SETTINGS):
    [group] = json.loads(Path(settings).read_text())["hooks"][event]
    return group["hooks"][0]["command"]


def begin(event, shell="/bin/sh", before=None, settings=SETTINGS, **environment):
    """Start the event's hook. `shell` stands for what /bin/sh is on other systems."""
    _, *words = shlex.split(command_for(event, settings))
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return psutil.Popen(
        ["sh", *words], executable=shell, env=os.environ | environment, preexec_fn=before, **pipes
    )


def send(fields, **options):
    data = json.dumps(fields, ensure_ascii=False).encode()
    with begin(fields["hook_event_name"], **options) as hook:
        stdout, stderr = hook.communicate(data, timeout=120)
    return subprocess.CompletedProcess(hook.args, hook.returncode, stdout.decode(), stderr.decode())


def served(fields, **options):
    """The reply, which must have come from a worker: the script cannot start Python meanwhile."""
    script = Path(script_path())
    whole = script.read_text()
    assert "curt_run() {" in whole
    script.write_text(whole.replace("curt_run() {", "curt_run() { echo no worker >&2; exit 1;"))
    done = send(fields, **options)
    script.write_text(whole)
    assert "no worker" not in done.stderr
    return done


def another_installation(folder, *first_on_its_path):
    """A Python environment that has curt and its libraries, and that a test may change.

    Returns its `curt` command, and the folder of its packages.
    """
    venv.create(folder, symlinks=True)
    [packages] = folder.glob("lib/*/site-packages")
    paths = [*first_on_its_path, *filter(os.path.isabs, sys.path)]
    (packages / "curt.pth").write_text("\n".join(map(str, paths)))
    program = folder / "bin" / "curt"
    program.write_text(f"#!{folder}/bin/python\nimport curt_cli\nexit(curt_cli.main())\n")
    program.chmod(0o700)
    return Curt(program), packages


def start_worker(**options):
    known = {worker.pid for worker in free_workers()}
    assert send(payload("SessionStart", "other"), **options).returncode == 0
    return until(lambda: [worker for worker in free_workers() if worker.pid not in known])[0]


def free_workers():
    slots = (fifo.parent for fifo in Path(workers_folder()).glob("[0-9]*/request"))
    pids = {int(slot.name.split("-")[1]) for slot in slots if not (slot / "taken").exists()}
    return [psutil.Process(pid) for pid in pids if not has_ended(pid)]


def has_ended(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


def until(condition):
    for _ in range(3000):
        if result := condition():
            return result
        time.sleep(0.02)
    pytest.fail("it never happened")
