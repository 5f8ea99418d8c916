"""Ask Codex which hooks it would run, and whether it trusts them."""

import json
import subprocess
import threading
from collections.abc import Sequence
from contextlib import suppress

from curt.codec import Json, list_of, object_of, parse_json
from curt.errors import CurtError
from curt.version import __version__

_PATIENCE_SECONDS = 30


def listed_hooks(program: str, flags: Sequence[str], folder: str) -> list[Json]:
    """Each has `key`, `eventName`, `command`, `enabled`, `currentHash` and `trustStatus`."""
    client = {"name": "curt", "version": __version__}
    requests = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": client}},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [folder]}},
    ]
    pipe = subprocess.PIPE
    command = [program, "app-server", *flags]
    with subprocess.Popen(
        command, cwd=folder, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, bufsize=0
    ) as server:
        assert server.stdin and server.stdout
        timer = threading.Timer(_PATIENCE_SECONDS, server.kill)
        timer.start()
        try:
            with suppress(BrokenPipeError):
                server.stdin.write("".join(json.dumps(each) + "\n" for each in requests).encode())
            for line in server.stdout:
                with suppress(ValueError):
                    reply = object_of(parse_json(line))
                    if reply.get("id") == 2 and "result" in reply:
                        folders = map(object_of, list_of(object_of(reply["result"]).get("data")))
                        return [
                            object_of(hook)
                            for each in folders
                            for hook in list_of(each.get("hooks"))
                        ]
                    if reply.get("id") == 2:
                        break
        finally:
            timer.cancel()
            server.terminate()
    raise CurtError(
        f"`{program} app-server` did not list its hooks",
        "check that `codex` starts with these arguments, and is recent enough to have hooks",
    )
