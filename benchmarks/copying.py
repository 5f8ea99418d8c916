"""What keeping copies adds to the hook's processor time, beside that of `git status`."""

import io
import json
import os
import resource
import statistics
import time
from functools import partial
from pathlib import Path

from observing import GIT
from timing import Task, command, environment, heading, row

from curt.recorder.handler import record
from curt.recorder.options import Context, HookOptions
from curt.redaction.redactor import Redaction
from curt.store.store import Store

ROUNDS = 15
SIZES = (1_000, 100_000)
READS, CHANGES = "git status --short && grep -rn print . | tail -5", "python -m pytest"


def make_project(home: Path, files: int) -> Path:
    """It has 20 files in a folder, 15 of them modified, and 5 more that are untracked."""
    project = home / f"shop-{files}"
    paths = [project / f"part{n // 20}" / f"{n}.py" for n in range(files)]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"print({path.name!r})\n")
    settings = ["-c", "user.name=dev", "-c", "user.email=dev@example.com", "-c", "gc.auto=0"]
    for words in (["init"], ["add", "."], [*settings, "commit", "-qm", "Start"]):
        command(home, GIT, "-C", project, *words)()
    for path in [*paths[:15], *(project / f"new{n}.py" for n in range(5))]:
        path.write_text(f"print({path.name!r})\n" * 1_000)
    time.sleep(2)  # until then, neither git nor curt trusts a file's times
    return project


def event(store: Store, project: Path, line: str, name: str, call: int) -> None:
    """In this process, as in a resident worker."""
    payload = {"hook_event_name": name, "session_id": project.name, "cwd": str(project)}
    payload |= {"tool_name": "Bash", "tool_use_id": f"{len(line)}-{call}"}
    data = json.dumps(payload | {"tool_input": {"command": line}, "tool_response": {}})
    context = Context(environment(project.parent) | {"PATH": os.defpath}, is_warm=True)
    reply = record(io.BytesIO(data.encode()), HookOptions(store=store.root), context)
    assert not reply.stderr, reply.stderr


def processor_seconds(task: Task) -> float:
    def so_far() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start = so_far()
    task()
    return so_far() - start


def copying(home: Path) -> None:
    on, off = Store(home / "on"), Store(home / "off")
    off.set_redaction(Redaction(copies=False))
    events = [(line, name) for line in (READS, CHANGES) for name in ("PreToolUse", "PostToolUse")]
    heading("Files", "`git status`", "A read, before", "After", "Any other call, before", "After")
    for size in SIZES:
        project = make_project(home, size)
        rounds = []
        for call in range(ROUNDS + 1):
            taken = [processor_seconds(command(home, GIT, "-C", project, "status"))]
            for line, name in events:
                with_copies, without = (
                    processor_seconds(partial(event, store, project, line, name, call))
                    for store in (on, off)
                )
                taken.append(with_copies - without)
            rounds.append(taken)
        status, *extras = map(statistics.median, zip(*rounds[1:], strict=True))
        cells = (f"{extra * 1000:+.1f} ms ({extra / status:.2f}x)" for extra in extras)
        row(f"{size:,}", f"{status * 1000:.0f} ms", *cells)
