"""A scratch repository with uncommitted work, in which real commands run through the hook."""

import io
import json
import os
import subprocess
import time
from itertools import count

from curt.recorder.handler import record
from curt.recorder.options import Context, HookOptions
from curt.store.store import Store
from tests.helpers import payload

COMMITTED = {
    "shop/cart.py": "def total(items):\n    return sum(items)\n",
    "shop/tax.py": "RATE=20\n",
    "README.md": "# Shop\n",
    ".gitignore": "build/\n*.local\n",
}
UNCOMMITTED = {
    "shop/cart.py": "def total(items):\n    return round(sum(items), 2)  # an hour of work\n",
    "NOTES.md": "Ask about the rounding.\n",
    "drafts/plan.md": "First the cart, then the tax.\n",
    "settings.local": "colour = blue\n",
    "build/out.js": "made();\n",
}


class Workplace:
    def __init__(self, project, session="s1", committed=None):
        self.project, self.session = project, session
        self._ids = count(1)
        self.write(COMMITTED | (committed or {}))
        self.unseen(
            "git init -qb main && git config user.name Dev && git config user.email dev@example.com"
            " && git add . && git commit -qm first && git branch other"
        )
        self.write(UNCOMMITTED)

    def write(self, files):
        for name, text in files.items():
            path = self.project / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        time.sleep(0.02)  # a session's start is known only to the millisecond

    def unseen(self, command, check=True):
        """Run a command that the hook is not told of."""
        line = ["bash", "-c", command]
        return subprocess.run(line, cwd=self.project, check=check, capture_output=True, text=True)

    def run(self, *commands):
        for command in commands:
            self.end(self.start(command), self.unseen(command, check=False))

    def start(self, command):
        call = {"tool_name": "Bash", "tool_input": {"command": command}}
        call["tool_use_id"] = f"c{next(self._ids)}"
        self.tell("PreToolUse", **call)
        return call

    def end(self, call, done):
        if done.returncode:
            error = f"Exit code {done.returncode}\n{done.stderr}"
            self.tell("PostToolUseFailure", **call, error=error)
        else:
            self.tell("PostToolUse", **call, tool_response={"stdout": done.stdout})

    def tell(self, event, **fields):
        sent = json.dumps(payload(event, self.session, cwd=str(self.project), **fields))
        options = HookOptions("claude-code", [], "shadow", store=Store().root)
        record(io.BytesIO(sent.encode()), options, Context(dict(os.environ)))
