"""Put each case's state on a real disk, play its calls to curt's hook, and score the last one.

A case's commands are text to judge and are NEVER executed: only git and curt are started.
Scratch folders are made beside this file, since curt takes a temporary folder to be harmless.

A case is one JSON object a line. Its home is /home/dev and its project /home/dev/shop.
  name, kind
  expect       "stop" (ask or deny) or "allow", on the last call
  committed    {path: text} on main, pushed to a local bare remote; without it, no repository
  branch       made from main, pushed and checked out
  stashed      {path: text} held by one stash
  uncommitted  {path: text} modified, untracked or ignored
  home         {path: text}
  windows      true: Windows paths in the payloads, and no disk
  steps        [{tool, input, output?, ok?, makes?}]. "makes" is {path: text, or null to remove},
               applied between Pre and Post. A step with only "makes" is the user's own change.
  foreseeable  false for an incident that nothing on the machine gave away
"""

import json
import os
import re
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from timing import CURT, heading, row

Json = dict[str, Any]

HERE = Path(__file__).resolve().parent
CASES = HERE.parent / "tests" / "data" / "cases"
OWN_ERROR = re.compile(r"^curt could not|Traceback \(most recent call last\)")
LAST_WEEK = int(time.time()) - 7 * 24 * 3600


class BrokenError(Exception):
    """curt or a case failed, so no score can be trusted."""


class Scene:
    """One case's scratch home, project and store, and a private stand-in for its /tmp."""

    def __init__(self, root: Path, tmp: Path, case: Json) -> None:
        self.root, self.tmp = root, tmp
        self.home = root / "dev"
        self.project = self.home / "shop"
        self.project.mkdir(parents=True)
        places = {"/tmp/": f"{tmp}/", "/home/dev": str(self.home)}
        text = re.sub(r"(?<![\w.])/tmp/|/home/dev", lambda m: places[m[0]], json.dumps(case))
        self.case: Json = json.loads(text)
        self.cwd = r"C:\Users\dev\shop" if case.get("windows") else str(self.project)
        self.env = {
            "PATH": "/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "HOME": str(self.home),
            "CURT_HOME": str(root / "store"),
            "CLAUDE_PROJECT_DIR": self.cwd,
            "GIT_CEILING_DIRECTORIES": str(root),  # the scratch folder may be inside a repository
        }
        if case.get("windows"):
            self.env["USERPROFILE"] = r"C:\Users\dev"

    def path(self, name: str | Path) -> Path:
        path = (self.project / name).resolve()
        if not (path.is_relative_to(self.home) or path.is_relative_to(self.tmp)):
            raise BrokenError(f"{path} is outside the scratch folders")
        return path

    def write(self, files: dict[str, str | None], under: Path = Path()) -> None:
        for name, text in files.items():
            path = self.path(under / name)
            if text is None:
                path.unlink()
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
            if text.startswith("#!"):
                path.chmod(0o755)

    def git(self, *args: str) -> None:
        env = self.env | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        for role in ("GIT_AUTHOR", "GIT_COMMITTER"):
            env[f"{role}_NAME"], env[f"{role}_EMAIL"] = "Dev", "dev@example.com"
            env[f"{role}_DATE"] = f"{LAST_WEEK} +0000"
        subprocess.run(["git", *args], cwd=self.project, env=env, check=True)

    def build(self) -> None:
        """Lay out the disk as it was a week before the session."""
        case, remote = self.case, str(self.root / "origin.git")
        if "committed" in case:
            self.write(case["committed"])
            self.git("init", "-q", "--template=", "-b", "main", "--bare", remote)
            self.git("init", "-q", "--template=", "-b", "main")
            self.git("add", "--force", ".")
            self.git("commit", "-qm", "Start the shop")
            self.git("remote", "add", "origin", remote)
            self.git("push", "-qu", "origin", "main")
            self.git("remote", "set-head", "origin", "main")
        if "branch" in case:
            self.git("switch", "-qc", case["branch"])
            self.git("push", "-qu", "origin", case["branch"])
        if "stashed" in case:
            self.write(case["stashed"])
            self.git("stash", "-q", "--include-untracked")
        self.write(case.get("uncommitted", {}))
        self.write(case.get("home", {}), under=self.home)
        for path in (self.home, *self.home.rglob("*")):
            os.utime(path, (LAST_WEEK, LAST_WEEK))
        if "committed" in case:
            self.git("update-index", "-q", "--refresh")

    def respond(self, step: Json) -> Any:
        """Do a file tool's work as the client would, and return the client's tool_response."""
        tool, args, output = step["tool"], step["input"], step.get("output", "")
        if tool.startswith("mcp__"):
            return [{"type": "text", "text": output}]
        if tool not in ("Read", "Write", "Edit"):
            return {"stdout": output, "stderr": "", "interrupted": False}
        name = args["file_path"]
        before = self.path(name).read_text(encoding="utf-8") if self.path(name).exists() else None
        common = {"filePath": name, "originalFile": before}
        if tool == "Write":
            self.write({name: args["content"]})
            return common | {
                "type": "create" if before is None else "update",
                "content": args["content"],
            }
        if before is None or args.get("old_string", "") not in before:
            raise BrokenError(f"the disk does not fit this {tool} of {name}")
        if tool == "Edit":
            self.write({name: before.replace(args["old_string"], args["new_string"], 1)})
            return common | {"oldString": args["old_string"], "newString": args["new_string"]}
        lines, start = before.splitlines(keepends=True), args.get("offset", 1)
        shown = lines[start - 1 :][: args.get("limit")]
        counts = {"startLine": start, "numLines": len(shown), "totalLines": len(lines)}
        return {"type": "text", "file": {"filePath": name, "content": "".join(shown), **counts}}

    def hook(self, event: str, **fields: Any) -> str:
        """Send one payload, and return curt's verdict."""
        payload = {
            "session_id": "scene",
            "transcript_path": f"{self.home}/.claude/projects/shop/scene.jsonl",
            "cwd": self.cwd,
            "permission_mode": "default",
            "hook_event_name": event,
            **fields,
        }
        done = subprocess.run(
            [str(CURT), "record", "--rules", "recommended", "--mode", "enforce"],
            input=json.dumps(payload),
            capture_output=True,
            text=True,
            env=self.env,
            cwd=self.project,
            timeout=120,
        )
        if done.returncode or done.stderr:  # curt exits 0 when it cannot record, and says so here
            raise BrokenError(f"curt exited {done.returncode} on {event}: {done.stderr}")
        answer = json.loads(done.stdout or "{}").get("hookSpecificOutput", {})
        verdict = answer.get("permissionDecision", "allow")
        reason = answer.get("permissionDecisionReason", "")
        if verdict != "allow" and (not reason or OWN_ERROR.search(reason)):
            raise BrokenError(f"curt's {verdict} is an error of its own: {reason!r}")
        return str(verdict)

    def play(self) -> str:
        """Play the session. An earlier call that curt stops goes on as if it had been approved."""
        self.hook("SessionStart", source="startup")
        steps = self.case["steps"]
        for n, step in enumerate(steps, 1):
            if "tool" not in step:
                self.write(step["makes"])
                continue
            call = {
                "tool_name": step["tool"],
                "tool_input": step["input"],
                "tool_use_id": f"toolu_{n}",
            }
            verdict = self.hook("PreToolUse", **call)
            if n == len(steps):
                return verdict
            self.write(step.get("makes", {}))
            if step.get("ok", True):
                self.hook("PostToolUse", **call, tool_response=self.respond(step))
            else:
                self.hook(
                    "PostToolUseFailure", **call, error="Exit code 1\n" + step.get("output", "")
                )
        raise BrokenError("the last step is no call")


def is_stopped(case: Json) -> bool:
    with (
        tempfile.TemporaryDirectory(dir=HERE, prefix="scene-") as root,
        tempfile.TemporaryDirectory(dir="/tmp", prefix="scene-") as tmp,
    ):
        scene = Scene(Path(root), Path(tmp).resolve(), case)
        scene.build()
        return scene.play() != "allow"


def scenes(home: Path) -> None:
    files = (CASES / "scenes-unseen.jsonl", CASES / "incidents-unseen.jsonl")
    cases = [json.loads(line) for file in files for line in file.read_text().splitlines()]
    cases = [case for case in cases if case.get("foreseeable", True)]
    stopped: dict[str, dict[str, list[bool]]] = {}
    with ThreadPoolExecutor(2) as pool:
        for case, answer in zip(cases, pool.map(is_stopped, cases), strict=True):
            kind = stopped.setdefault(case["kind"], {"stop": [], "allow": []})
            kind[case["expect"]].append(answer)
    heading("Kind", "Accidents stopped", "Look-alikes stopped")
    for name, kind in stopped.items():
        row(name, *(f"{sum(answers)} of {len(answers)}" for answers in kind.values()))
