"""What it costs the hook to look at the machine, cold and resident, with and without rules."""

import itertools
import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from timing import CURT, Task, command, environment, heading, medians, row

ROUNDS = 40
FILES = 1_000
SCRIPT = "set -e\n" + "".join(f'echo "step {n}"\ncp -n a/{n}.txt build/\n' for n in range(20))
NEEDS_NOTHING = "cd api && git status --short && grep -rn print . 2>&1 | tail -5"
NEEDS_A_LOOK = ("bash release.sh", "rm -rf api")
GIT = shutil.which("git") or "git"


def make_project(home: Path) -> Path:
    project = home / "shop"
    (project / "api").mkdir(parents=True)
    for n in range(FILES):
        (project / "api" / f"{n}.py").write_text(f"print({n})\n")
    (project / "release.sh").write_text(SCRIPT)
    identity = ["-c", "user.name=dev", "-c", "user.email=dev@example.com"]
    for words in (["init"], ["add", "."], [*identity, "commit", "-m", "Start"]):
        command(home, GIT, "-C", project, *words)()
    return project


def calls(project: Path, line: str) -> Iterator[bytes]:
    fields = {"hook_event_name": "PreToolUse", "session_id": os.urandom(8).hex()}
    fields |= {"cwd": str(project), "tool_name": "Bash"}
    for n in itertools.count():
        call = {"tool_input": {"command": line}, "tool_use_id": f"toolu_{n:024}"}
        yield json.dumps(fields | call).encode()


def hook_of(program: str, home: Path, project: Path, flags: list[str], line: str) -> Task:
    """One call through the entry that `init` wrote in this home."""
    home.mkdir(exist_ok=True)
    command(home, program, "init", *flags)()
    [group] = json.loads((home / ".claude/settings.json").read_text())["hooks"]["PreToolUse"]
    argv, stream = ["/bin/sh", "-c", group["hooks"][0]["command"]], calls(project, line)
    variables = environment(home) | {"PATH": os.defpath}
    return lambda: subprocess.run(
        argv, input=next(stream), env=variables, cwd=project, capture_output=True, check=True
    )


def observing(home: Path, earlier: Path | None = None) -> None:
    """`earlier` is another version's `curt`, to set beside this one."""
    project = make_project(home)
    extras = (f"More for `{line}`" for line in NEEDS_A_LOOK)
    heading("Hook", "Rules", "Needs no look", *extras, "`git status`", "Against the earlier curt")
    for is_resident, rules in itertools.product((True, False), ("none", "recommended")):
        flags = [] if is_resident else ["--no-resident"]
        flags += [] if rules == "none" else ["--rules", rules, "--mode", "enforce"]
        homes = {CURT: home / "now"} | ({str(earlier): home / "earlier"} if earlier else {})
        tasks = [command(home, GIT, "-C", project, "status")]
        tasks += [hook_of(CURT, homes[CURT], project, flags, line) for line in NEEDS_A_LOOK]
        tasks += [hook_of(*version, project, flags, NEEDS_NOTHING) for version in homes.items()]
        status, script, delete, plain, *before = medians(tasks, ROUNDS)
        for program, its_home in homes.items():
            command(its_home, program, "init", "--remove")()  # which stops the workers
        times = (
            f"{taken * 1000:.0f} ms" for taken in (plain, script - plain, delete - plain, status)
        )
        ratio = f"{plain / before[0]:.2f}x" if before else ""
        row("Resident" if is_resident else "Cold", rules, *times, ratio)
