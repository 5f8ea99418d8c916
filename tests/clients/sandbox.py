"""Run a real client against the scripted model, in a network namespace with only loopback.

As a program, this exits 0 if that is possible here, and otherwise prints why not.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.clients.drivers import DRIVERS, MODULES

HERE = Path(__file__).parent
NODE = shutil.which("node")  # found now, since a test has a bare PATH
CLIENTS = ("claude-code", "codex", *DRIVERS)
SYSTEM_PATH = "/usr/bin:/bin:/usr/sbin:/sbin"
UNSHARE = ["unshare", "-n" if os.geteuid() == 0 else "-rn"]


def obstacle():
    if not shutil.which("npm"):
        return "npm is not installed"
    if not shutil.which("rg", path=SYSTEM_PATH):
        return "ripgrep, which OpenCode needs, is not installed"
    for program in ("unshare", "ip"):
        if not shutil.which(program, path=SYSTEM_PATH):
            return f"no network namespace can be made: `{program}` is not installed"
    probe = [*UNSHARE, "ip", "link", "set", "lo", "up"]
    done = subprocess.run(probe, env={"PATH": SYSTEM_PATH}, capture_output=True, text=True)
    return f"no network namespace can be made: {done.stderr.strip()}" if done.returncode else None


def claude_binary():
    """The client itself, which npm delivers in a package for this platform."""
    return min(MODULES.glob("@anthropic-ai/claude-code-linux-*/claude"))


def codex_binary():
    return min(MODULES.glob("@openai/codex-linux-*/vendor/*/bin/codex"))


def scenario(name):
    return json.loads((HERE / "scenarios" / f"{name}.json").read_text())


PROMPT = "Do the task."


def script(client, calls, *arguments):
    """A scenario of one call a turn, for any client. A string is a shell command.

    With no arguments for the client, it may run any command. For those of harness.py, a list of
    calls is one turn.
    """
    if client == "claude-code":
        return claude_script(calls, *(arguments or ("--allowedTools", "Bash,Write,Edit")))
    if client == "codex":
        return codex_script(calls, *(arguments or ("-s", "danger-full-access")))
    driver = DRIVERS[client]

    def block(call):
        fields = {"command": call, "description": "A step"}
        return {"name": driver.shell_tool, "input": fields} if isinstance(call, str) else call

    turns = [[*map(block, turn if isinstance(turn, list) else [turn])] for turn in calls]
    run = {"prompt": PROMPT, "args": arguments or driver.permit_all}
    return {"runs": [run], "scripts": {PROMPT: [*turns, ["All done."]]}}


def play(client, scenario, home, project, exits=0):
    """Play a scenario on any client. Returns the folder with what the client produced."""
    if client not in DRIVERS:
        return {"claude-code": play_claude, "codex": play_codex}[client](scenario, home, project)
    out = home / f"played-{len(list(home.glob('played-*')))}"
    out.mkdir()
    (out / "scenario.json").write_text(json.dumps(scenario))
    command = [*UNSHARE, sys.executable, "-m", "tests.clients.harness", client, home, project, out]
    path = f"{client_path(home)}:{SYSTEM_PATH}"
    subprocess.run(command, env={"PATH": path}, cwd=HERE.parents[1], check=True)
    *_, last = json.loads((out / "runs.json").read_text())
    assert last["exit"] == exits, (out / "stderr.txt").read_text()
    return out


def claude_script(calls, *arguments):
    """A scenario of one call a turn. A string is a shell command."""
    blocks = [{"name": "Bash", "input": {"command": c}} if isinstance(c, str) else c for c in calls]
    turns = [[block] for block in blocks] + [["All done."]]
    return {"runs": [{"prompt": PROMPT, "args": arguments}], "scripts": {PROMPT: turns}}


def codex_script(calls, *arguments):
    """The same for Codex in code mode. A string is a shell command or a patch."""

    def code(call):
        if isinstance(call, str) and call.startswith("*** Begin Patch"):
            return f"text(await tools.apply_patch({json.dumps(call)}));"
        fields = {"cmd": call} if isinstance(call, str) else call
        return f"text(await tools.exec_command({json.dumps(fields)}));"

    responses = [[{"tool": "exec", "input": code(call)}] for call in calls] + [
        [{"say": "All done."}]
    ]
    run = ["--json", "--dangerously-bypass-hook-trust", *arguments, PROMPT]
    return {"model": "gpt-6.3-astra", "runs": [run], "responses": responses}


def play_codex(scenario, home, project):
    """Play a scenario in a trusted project. Returns the folder with what the client produced."""
    out = home / f"played-{len(list(home.glob('played-*')))}"
    trust = f'[projects."{project}"]\ntrust_level = "trusted"\n'
    script = home / f"{out.name}.json"
    script.write_text(json.dumps(scenario | {"config": scenario.get("config", "") + trust}))
    command = [sys.executable, HERE / "scripted_codex.py", "run", script]
    command += ["--client", codex_binary(), "--project", project, "--home", home, "--out", out]
    done = subprocess.run(command, env={"PATH": SYSTEM_PATH}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return out


def play_claude(scenario, home, project):
    """Play a scenario. Returns the folder with the client's stream, payloads and transcripts."""
    out = home / f"played-{len(list(home.glob('played-*')))}"
    out.mkdir()
    (out / "scenario.json").write_text(json.dumps(scenario))
    command = [sys.executable, HERE / "scripted_claude.py", "run", out / "scenario.json"]
    command += ["--client", claude_binary(), "--project", project, "--home", home, "--out", out]
    command += ["--path", client_path(home)]
    done = subprocess.run(command, env={"PATH": SYSTEM_PATH}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return out


def client_path(home):
    """A PATH with Python and Node on it, and without curt."""
    folder = home / "bin"
    if not folder.exists():
        folder.mkdir()
        (folder / "python3").symlink_to(Path(sys.executable).resolve())
        (folder / "node").symlink_to(NODE)
    return f"{folder}:/usr/bin:/bin"


if __name__ == "__main__":
    if reason := obstacle():
        print(reason)
        sys.exit(1)
