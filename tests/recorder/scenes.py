"""A real project on the disk, and a session in it whose calls go through the hook.

No command is run. A step says which files it `makes`, and the scene writes those itself.
"""

import io
import json
import os
import time
from pathlib import Path

from curt.recorder.handler import record
from curt.recorder.options import Context, HookOptions
from tests.recorder.repositories import git

LAST_WEEK = time.time() - 7 * 24 * 3600
TICK = 0.012  # a file's times come from a coarse clock


def write(folder, files):
    """A text of None removes its file."""
    for name, text in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            path.unlink()
        else:
            path.write_text(text)


class Scene:
    allows_warnings = False

    def __init__(self, home, committed=None, uncommitted=None, **more):
        self.home, self.project, self.calls = home, home / "shop", 0
        self.rules = ["recommended"]
        if committed:
            write(self.project, committed)
            git(self.project, "init", "-q", "--template=", "-b", "main")
            git(self.project, "add", "--force", ".")
            git(self.project, "commit", "-qm", "Begin")
            git(self.project, "update-ref", "refs/remotes/origin/main", "HEAD")
        if "branch" in more:
            git(self.project, "switch", "-qc", more["branch"])
        if "stashed" in more:
            write(self.project, more["stashed"])
            git(self.project, "stash", "-qu")
        write(self.project, uncommitted or {})
        write(home, more.get("at_home", {}))
        for path in [self.project / name for name in uncommitted or {}]:
            os.utime(path, (LAST_WEEK, LAST_WEEK))

    def send(self, event, **fields):
        """The hook's answer."""
        payload = {"session_id": "s1", "cwd": str(self.project), "hook_event_name": event, **fields}
        options = HookOptions("claude-code", self.rules, "enforce" if self.rules else "shadow")
        reply = record(io.BytesIO(json.dumps(payload).encode()), options, Context(dict(os.environ)))
        self.warning = reply.stderr
        assert self.allows_warnings or not reply.stderr
        return json.loads(reply.stdout or "{}").get("hookSpecificOutput", {})

    def start(self):
        time.sleep(TICK)
        self.send("SessionStart", source="startup")
        return self

    def ask(self, tool, given=None):
        """The decision on a call, or on a command alone."""
        if given is None:
            tool, given = "Bash", {"command": tool}
        self.calls += 1
        self.call = {"tool_name": tool, "tool_input": given, "tool_use_id": f"c{self.calls}"}
        answer = self.send("PreToolUse", **self.call)
        self.reason = answer.get("permissionDecisionReason", "")
        assert "could not" not in self.reason
        return answer.get("permissionDecision", "allow")

    def play(self, step):
        """One step that happens. With no tool, it is the person's own change."""
        if "tool" in step:
            self.ask(step["tool"], step["input"])
        time.sleep(TICK)
        write(self.project, step.get("makes", {}))
        response = self._respond(step) if "tool" in step else None
        time.sleep(0.002)
        if response:
            self.send("PostToolUse", **self.call, tool_response=response)

    def _respond(self, step):
        given = step["input"]
        if "file_path" not in given:
            return {"stdout": step.get("output", ""), "stderr": ""}
        path = Path(given["file_path"])
        if step["tool"] == "Read":
            shown = "".join(path.read_text().splitlines(keepends=True)[: given.get("limit")])
            return {"type": "text", "file": {"filePath": str(path), "content": shown}}
        if step["tool"] == "Edit":
            write(
                "/", {path: path.read_text().replace(given["old_string"], given["new_string"], 1)}
            )
        else:
            write("/", {path: given["content"]})
        return {"filePath": str(path)}
