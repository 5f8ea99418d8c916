"""Run a command beside the scripted model: inside.py AGENT SCENARIO COMMAND...

Start it in a network namespace of its own. It passes signals on, and exits as the command does.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

import scripted_claude
import scripted_codex


def start_model(agent, scenario):
    """Returns the variables that point the client at it."""
    if agent == "claude-code":
        return scripted_claude.start_server(scenario["scripts"])
    server = scripted_codex.stand_in(scenario, 0)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    scripted_codex.prepare(scenario, Path(os.environ["HOME"]), Path.cwd(), server.server_port)
    return {"SCRIPTED_KEY": "dummy"}


if __name__ == "__main__":
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("refusing to run: this network namespace has more than loopback")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    agent, scenario, *command = sys.argv[1:]
    child = subprocess.Popen(command, env=os.environ | start_model(agent, json.loads(scenario)))
    signal.signal(signal.SIGINT, lambda number, _: child.send_signal(number))
    sys.exit(child.wait())
