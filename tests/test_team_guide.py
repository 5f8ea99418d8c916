"""The team guide's story happens as it is told, with the hook that it installs."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

from tests.helpers import bash, payloads_of
from tests.test_docs import TEAM_GUIDE, blocks, output_pattern

SESSIONS = {"shadow": "31a9d6f2-0000-4000-8000", "enforce": "7be04c19-0000-4000-8000"}


class Agent:
    """Sends Claude Code's payloads to the installed hook. It runs no command."""

    def __init__(self, project):
        self.project = str(project)
        self.calls = 0

    def call(self, command):
        """Why the hook objects to a command, if it does."""
        settings = json.loads(Path(".claude/settings.json").read_text())
        entry = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
        session = SESSIONS["enforce" if "enforce" in entry else "shadow"]
        before, after, _ = payloads_of([bash(command)], session, self.project)
        self.calls += 1
        before["tool_use_id"] = after["tool_use_id"] = f"call-{self.calls}"
        if reply := self.send(entry, before):
            return json.loads(reply)["hookSpecificOutput"]["permissionDecisionReason"] + "\n"
        self.send(entry, after)
        return ""

    def send(self, entry, payload):
        env = os.environ | {"CLAUDE_PROJECT_DIR": self.project}
        text = json.dumps(payload)
        return subprocess.check_output(["sh", "-c", entry], input=text, text=True, env=env).strip()


def without_what_varies(text):
    text = re.sub(r"\d{4}-\d\d-\d\d( \d\d:\d\d)?", "TIME", text)
    return re.sub(r"(?<=\S) +", " ", re.sub(r"@[0-9a-f]{6}\b", "@HASH", text))


def test_the_story(cli, home, project, run, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(cli.program).parent}:{os.environ['PATH']}")
    run("git", "init", "-q", "-b", "discount")
    run("git", "config", "user.name", "Dev")
    run("git", "config", "user.email", "dev@example.com")
    (home / ".ssh").mkdir()
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", home / ".ssh/id_ed25519")
    Path("signers").write_text(f"dev@example.com {(home / '.ssh/id_ed25519.pub').read_text()}")
    agent, checks = Agent(project), []
    story = re.split(r"^(agent)?\$ (.*)\n", "".join(blocks(TEAM_GUIDE, "console")), flags=re.M)
    for by_agent, command, shown in zip(story[1::3], story[2::3], story[3::3], strict=True):
        program, *arguments = map(os.path.expanduser, shlex.split(command))
        if by_agent:
            printed = agent.call(command)
            assert bool(printed) == bool(shown), f"{command}\n{printed}"
        elif program == "cat":
            Path(*arguments).write_text(printed := shown)
        elif program == "curt":
            done = cli.execute(arguments, b"")
            printed = (done.stderr + done.stdout).decode()
            if "--check" in arguments:
                checks.append(done.returncode)
            else:
                assert done.returncode == 0, f"{command}\n{printed}"
        else:
            printed = run(program, *arguments)
        pattern = output_pattern(without_what_varies(shown))
        assert re.fullmatch(pattern, without_what_varies(printed)), f"{command}\n{printed}"
    assert checks == [1, 0]
