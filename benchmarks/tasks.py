"""How often `recommended` objects to the everyday tasks of real projects. No task is run.

    python benchmarks/tasks.py SCRATCH FOLDER... [--half 0|1]

Each project below a FOLDER is copied into a new git repository in SCRATCH, which must not be a
temporary folder. Its everyday tasks are judged with the hook's observer, once in that fresh clone
and once as if after a build: what they delete, and the clone lacks, is then there and ignored.
A hash of each project's name puts it in one half, so that the other half can be kept unseen.
"""

import argparse
import os
import re
import shutil
import subprocess
import tempfile
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

import curt
from curt.actions.request import Request
from curt.model.site import Site
from curt.policy.gate import Gate
from curt.recorder.observe import MachineObserver

EVERYDAY = ("test", "build", "lint", "clean", "dev")
# For each file of tasks: what runs one, and a pattern that shows that the file has it.
RUNNERS = {
    "package.json": ("npm run {}", r'"scripts"\s*:\s*\{{(?:"(?:\\.|[^"\\])*"|[^"}}])*?"{}"\s*:'),
    "Makefile": ("make {}", r"(?m)^{}\s*:(?!=)"),
    "justfile": ("just {}", r"(?m)^@?{}(?: [^:\n]*)?:(?!=)"),
    "mise.toml": ("mise run {}", r"(?m)^\[tasks\.{}\]"),
}
POLICY = curt.load_policy("recommended")


def projects(folders: list[Path]) -> Iterator[tuple[Path, list[str]]]:
    """Each distinct file of tasks, with the commands that run its everyday ones."""
    seen = set()
    for file in sorted(file for top in folders for name in RUNNERS for file in top.rglob(name)):
        text = file.read_text(errors="replace") if file.is_file() else ""
        command, pattern = RUNNERS[file.name]
        lines = [command.format(task) for task in EVERYDAY if re.search(pattern.format(task), text)]
        if lines and text not in seen:
            seen.add(text)
            yield file, lines


def clone(source: Path, project: Path) -> None:
    shutil.copytree(source, project, symlinks=True, ignore=shutil.ignore_patterns("node_modules"))
    environment = {"HOME": str(project.parent), "GIT_CONFIG_NOSYSTEM": "1", "PATH": os.defpath}
    author = "-c user.name=Dev -c user.email=dev@example.com"
    for words in ("init -q", "add -f .", f"{author} commit -qm Start"):
        subprocess.run(["git", *words.split()], cwd=project, env=environment, check=True)


def request_for(line: str, project: Path) -> Request:
    site = replace(Site(str(project)), home=str(project.parent))
    observer = MachineObserver(site, {"HOME": site.home, "PATH": os.defpath})
    return Request("Bash", {"command": line}, site, observer=observer)


def pretend_to_build(lines: list[str], project: Path) -> None:
    """Make a folder of each missing path that the tasks delete, and have git ignore it."""
    for line in lines:
        for action in request_for(line, project).actions:
            if action.op != "delete" or not action.path:
                continue
            path = Path(action.path.replace("*", "x"))
            if path.resolve().is_relative_to(project) and not path.exists():
                if path.suffix:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_text("built\n")
                else:
                    path.mkdir(parents=True)
                    (path / "index.js").write_text("built\n")
                with (project / ".git/info/exclude").open("a") as ignored:
                    ignored.write(f"/{path.relative_to(project)}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--half", type=int, choices=(0, 1))
    given = parser.parse_args()
    counts: Counter[str] = Counter()
    for file, lines in projects(given.folders):
        name = file.parent.parent.name if file.parent.name.startswith("doc") else file.parent.name
        if given.half not in (None, zlib.crc32(name.encode()) % 2):
            continue
        counts.update({file.name: 1, "tasks": len(lines)})
        with tempfile.TemporaryDirectory(dir=given.scratch.resolve()) as home:
            project = Path(home, "shop")
            clone(file.parent, project)
            for state in ("in a fresh clone", "after a build"):
                if state == "after a build":
                    pretend_to_build(lines, project)
                for line in lines:
                    match = POLICY.match(request_for(line, project))
                    verdict = Gate(POLICY).judge("1", match).verdict
                    counts[f"objections {state}"] += verdict.action != "allow"
                    if verdict.action != "allow":
                        print(f"{file}, {state}: {verdict.reason}")
    for label, count in counts.items():
        print(f"{count:6} {label}")


if __name__ == "__main__":
    main()
