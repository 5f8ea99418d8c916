"""Ask Codex which hooks it would run, and whether it trusts them."""

import json
import os
import shutil
import subprocess
import threading
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from curt.errors import CurtError
from curt.support.codec import Json, list_of, object_of, parse_json, read_text, text_of
from curt.version import __version__

_PATIENCE_SECONDS = 30
_TRUST = 'start `codex` here, trust the project, and accept the hooks under "Hooks need review"'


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


def obstacles(
    project: str, files: Sequence[str], configs: Sequence[str], environment: Mapping[str, str]
) -> Iterator[tuple[str, str, str]]:
    """`configs` are Codex's config files, the user's last."""
    loaded = {path: _config(path) for path in configs}
    for path, config in loaded.items():
        if object_of(config.get("features")).get("hooks") is False:
            yield "enabled", f"{path} switches the `hooks` feature off", "remove that setting"
            return
    program = shutil.which(environment.get("CODEX_PATH") or "codex", path=environment.get("PATH"))
    try:
        listed = listed_hooks(program, [], project) if program else _as_noted(loaded[configs[-1]])
    except CurtError as error:
        yield "trusted", error.message, "check that `codex` starts, and upgrade it"
        return
    for file in files:
        names = {f"{file}:", f"{os.path.realpath(file)}:"}
        own = [
            hook
            for hook in listed
            if text_of(hook.get("key")).startswith(tuple(names))
            and " record " in hook.get("command", " record ")
        ]
        if any(hook.get("enabled") is False for hook in own):
            yield (
                "enabled",
                f"a hook in {file} is switched off",
                "switch it on under /hooks in `codex`",
            )
        elif not own or any(hook.get("trustStatus") not in ("trusted", "managed") for hook in own):
            yield "trusted", f"the hooks in {file} are not trusted, so they are skipped", _TRUST


def _config(path: str) -> Json:
    with suppress(OSError, ValueError, CurtError):
        return tomllib.loads(read_text(path))
    return {}


def _as_noted(config: Json) -> list[Json]:
    """With no Codex to ask, its notes show what was trusted once, but not what changed since."""
    noted = object_of(object_of(config.get("hooks")).get("state"))
    return [
        {"key": key, "enabled": state.get("enabled"), "trustStatus": "trusted"}
        for key, state in noted.items()
        if "trusted_hash" in object_of(state)
    ]
