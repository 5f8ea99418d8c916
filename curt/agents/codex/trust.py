"""Ask Codex which hooks it would run, and whether it trusts them."""

import json
import os
import shutil
import threading
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from subprocess import DEVNULL, PIPE, Popen

from curt.agents.jsonl import parse_or_none
from curt.errors import CurtError
from curt.support.codec import Json, list_of, object_of, read_text, text_of
from curt.version import __version__

_TIMEOUT_SECONDS = 30
_ENABLE = "switch it on under /hooks in `codex`"
_TRUST = 'start `codex` here, trust the project, and accept the hooks under "Hooks need review"'


def listed_hooks(program: str, flags: Sequence[str], folder: str) -> list[Json]:
    """Codex's hooks, with `key`, `eventName`, `command`, `enabled`, `currentHash` and more."""
    reply = _ask([program, "app-server", *flags], folder)
    if "result" not in reply:
        hint = "check that `codex` starts with these arguments, and is recent enough to have hooks"
        raise CurtError(f"`{program} app-server` did not list its hooks", hint)
    entries = map(object_of, list_of(object_of(reply["result"]).get("data")))
    return [object_of(hook) for entry in entries for hook in list_of(entry.get("hooks"))]


def _ask(command: list[str], folder: str) -> Json:
    """The app server's reply to `hooks/list`, or an empty object if it gives none in time."""
    client = {"name": "curt", "version": __version__}
    requests = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": client}},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [folder]}},
    ]
    with Popen(command, cwd=folder, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, bufsize=0) as server:
        assert server.stdin and server.stdout
        timer = threading.Timer(_TIMEOUT_SECONDS, server.kill)
        timer.start()
        try:
            with suppress(BrokenPipeError):
                server.stdin.write(
                    "".join(json.dumps(request) + "\n" for request in requests).encode()
                )
            replies = (object_of(parse_or_none(line)) for line in server.stdout)
            return next((reply for reply in replies if reply.get("id") == 2), {})
        finally:
            timer.cancel()
            server.terminate()


def managed_findings(paths: Sequence[str]) -> Iterator[tuple[str, str, str]]:
    """What in an administrator's files keeps a user's or a project's hooks from running."""
    fix = "ask your administrator to lift that"
    for path in paths:
        config = _config(path)
        if config.get("allow_managed_hooks_only") is True:
            yield "managed", f"{path} sets allow_managed_hooks_only, so the hook is skipped", fix
        if feature := _switched_off(config):
            yield "managed", f"{path} switches the `{feature}` feature off", fix


def findings(
    project: str, files: Sequence[str], configs: Sequence[str], environment: Mapping[str, str]
) -> Iterator[tuple[str, str, str]]:
    """Why Codex would skip the hooks in `files`. `configs` are its settings, the user's last."""
    loaded = {path: _config(path) for path in configs}
    for path, config in loaded.items():
        if feature := _switched_off(config):
            yield "enabled", f"{path} switches the `{feature}` feature off", "remove that setting"
            return
    program = shutil.which(environment.get("CODEX_PATH") or "codex", path=environment.get("PATH"))
    try:
        listed = listed_hooks(program, [], project) if program else _saved_in(loaded[configs[-1]])
    except CurtError as error:
        yield "trusted", error.message, "check that `codex` starts, and upgrade it"
        return
    for file in files:
        prefixes = (f"{file}:", f"{os.path.realpath(file)}:")
        in_file = (hook for hook in listed if text_of(hook.get("key")).startswith(prefixes))
        ours = [hook for hook in in_file if "command" not in hook or " record " in hook["command"]]
        if any(hook.get("enabled") is False for hook in ours):
            yield "enabled", f"a hook in {file} is switched off", _ENABLE
        elif not ours or any(
            hook.get("trustStatus") not in ("trusted", "managed") for hook in ours
        ):
            yield "trusted", f"the hooks in {file} are not trusted, so they are skipped", _TRUST


def _switched_off(config: Json) -> str | None:
    """The name of the hooks' feature, if it is off. `hooks` overrides the older `codex_hooks`."""
    features = object_of(config.get("features"))
    name = "hooks" if "hooks" in features else "codex_hooks"
    return name if features.get(name) is False else None


def _config(path: str) -> Json:
    with suppress(OSError, ValueError, CurtError):
        return tomllib.loads(read_text(path))
    return {}


def _saved_in(config: Json) -> list[Json]:
    """The hooks that the config says were trusted. It cannot show whether they changed since."""
    states = object_of(object_of(config.get("hooks")).get("state"))
    return [
        {"key": key, "enabled": state.get("enabled"), "trustStatus": "trusted"}
        for key, state in states.items()
        if "trusted_hash" in object_of(state)
    ]
