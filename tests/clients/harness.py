"""Play a scenario on Copilot CLI, Gemini CLI or OpenCode. `sandbox.play` starts this.

    python -m tests.clients.harness CLIENT HOME PROJECT OUT

It runs only in a network namespace that has nothing but loopback, and plays OUT/scenario.json:

  scripts   {trigger: [turn, ...]}. The trigger seen last in the user's text picks the script, and
            the number of replies since then picks the turn. A turn is a list of strings (text) and
            {"name", "input"} objects (calls), or a number (an HTTP error).
  runs      [{"prompt", "args", "env", "cwd", "limit"}], one headless run each. "{session}" in an
            argument is the id of the run before. After `limit` seconds the client is killed.
  settings  added to the client's user settings.
  model     the model's name, by which some clients choose their tools.
  trusted   false leaves the project untrusted.
  mcp       true adds an MCP server `stock` with the tools `count` and `fail`.

"{project}", "{home}" and "{url}" in it are filled in. OUT gets stream.jsonl and stderr.txt from the
client, requests.jsonl from the model, and each run's exit status in runs.json.
"""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.clients.drivers import DRIVERS, Stage
from tests.clients.scripted_models import failure


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        is_page = self.path == "/page"  # for the tools that fetch
        self.answer(*((200, "text/plain", "Prices.\n") if is_page else failure(404)))

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with self.server.requests.open("ab", buffering=0) as file:
            file.write(raw + b"\n")
        self.answer(*self.server.model(self.server.scripts, self.path, json.loads(raw)))

    def answer(self, status, kind, body):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, format, *args):
        pass


def set_stage(driver, home, project, out):
    """Start the scripted model, and read the scenario."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    url, text = f"http://127.0.0.1:{server.server_port}", (out / "scenario.json").read_text()
    for name, value in {"project": project, "home": home, "url": url}.items():
        text = text.replace(f"{{{name}}}", json.dumps(str(value))[1:-1])
    scenario = json.loads(text)
    server.model, server.scripts = driver.model, scenario["scripts"]
    server.requests = out / "requests.jsonl"
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return Stage(scenario, home, project, url)


def run_client(command, folder, environment, out, seconds):
    """Returns the exit status, which is negative if the time ran out."""
    with (out / "stream.jsonl").open("ab") as stream, (out / "stderr.txt").open("ab") as errors:
        client = subprocess.Popen(
            command,
            cwd=folder,
            env=environment | {"PWD": str(folder)},
            stdin=subprocess.DEVNULL,
            stdout=stream,
            stderr=errors,
            start_new_session=True,
        )
    with suppress(subprocess.TimeoutExpired):
        return client.wait(seconds)
    os.killpg(client.pid, signal.SIGKILL)
    return client.wait()


def play(driver, home, project, out):
    stage = set_stage(driver, home, project, out)
    (home / "tmp").mkdir(exist_ok=True)
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "TMPDIR": str(home / "tmp")}
    environment |= {"LANG": "C.UTF-8", "SHELL": "/bin/bash", "CURT_HOME": str(home / "store")}
    if not (project / ".git").exists():
        subprocess.run(["git", "init", "-qb", "main"], cwd=project, env=environment, check=True)
    environment |= driver.configure(stage)
    session, runs = "", []
    for run in stage.scenario["runs"]:
        extra = [argument.replace("{session}", session) for argument in run.get("args", [])]
        command = [*map(str, driver.command(run["prompt"])), *extra]
        folder, variables = project / run.get("cwd", ""), environment | run.get("env", {})
        runs.append({"exit": run_client(command, folder, variables, out, run.get("limit", 180))})
        stream = (out / "stream.jsonl").read_text()
        *_, session = [session, *re.findall(r'"session(?:_id|Id|ID)": ?"([^"]+)"', stream)]
    (out / "runs.json").write_text(json.dumps(runs))


if __name__ == "__main__":
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("refusing to run: this network namespace has more than loopback")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    play(DRIVERS[sys.argv[1]], *map(Path, sys.argv[2:]))
