"""An agent that really runs its commands in a scratch project, with the hook around each."""

import io
import json
import os
import stat
import subprocess
from pathlib import Path

from curt.recorder.handler import record
from curt.recorder.options import Context, HookOptions
from tests.helpers import payload
from tests.recorder.repositories import git


class Agent:
    def __init__(self, project, store, session="s1"):
        self.project, self.store, self.session = project, store, session
        self.calls = 0
        self.tell("SessionStart", source="startup")

    def tell(self, event, **fields):
        sent = payload(event, self.session, cwd=str(self.project), **fields)
        options = HookOptions("claude-code", store=self.store.root)
        reply = record(io.BytesIO(json.dumps(sent).encode()), options, Context(dict(os.environ)))
        assert not reply.stderr

    def run(self, command, reports_end=True, instead=None):
        """Returns the call's number. `instead` is a function that acts for an unseen program."""
        self.calls += 1
        call = {"tool_name": "Bash", "tool_input": {"command": command}}
        call["tool_use_id"] = f"c{self.calls}"
        self.tell("PreToolUse", **call)
        if instead:
            instead()
        else:
            subprocess.run(["bash", "-c", command], cwd=self.project, check=True)
        if reports_end:
            self.tell("PostToolUse", **call, tool_response={"stdout": ""})
        return self.calls


def put(folder, files):
    for name, data in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data if isinstance(data, bytes) else data.encode())


def commit(project, files):
    put(project, files)
    git(project, "add", "-A")
    git(project, "commit", "-qm", "Add files")


def tree(folder):
    """Each file's bytes and permissions, or a link's target. git's own folder is left out."""
    found = {}
    for parent, folders, names in os.walk(folder):
        if ".git" in folders:
            folders.remove(".git")
        for path in (Path(parent, name) for name in (*folders, *names)):
            name = str(path.relative_to(folder))
            if path.is_symlink():
                found[name] = os.readlink(path)
            elif path.is_file():
                found[name] = path.read_bytes(), stat.S_IMODE(path.stat().st_mode)
    return found
