"""Keep the hook in a running session whose settings change, as they do with `git checkout`."""

from collections.abc import Mapping
from contextlib import suppress

from curt.agents.registry import hooks_of, settings_of
from curt.errors import CurtError
from curt.recorder import hookfile
from curt.recorder.options import HookOptions, parse_flags
from curt.support.codec import Json, object_of, parse_json, read_text


def would_lose_hook(
    agent: str, folder: str, running: HookOptions, environment: Mapping[str, str]
) -> bool:
    """Whether the settings that are now on disk have no hook as strict as the running one."""
    adapter = settings_of(agent)
    for path in adapter.files_read(folder, environment):
        stands_in = any(_stands_in_for(found, running) for found in _hooks_in(path, agent))
        if stands_in and not any(adapter.findings(folder, [path], environment)):
            return False
    return True


def _stands_in_for(found: HookOptions, running: HookOptions) -> bool:
    return not running.enforces or (found.enforces and {*running.rules} <= {*found.rules})


def _hooks_in(path: str, agent: str) -> list[HookOptions]:
    """The options of each complete hook in a file: no call or change of settings escapes it."""
    settings = _read(path)
    if any(hookfile.narrowed(settings)):
        return []
    found = []
    for command, events in hookfile.curt_commands(settings).items():
        if command.events_needed(agent) & hooks_of(agent).KINDS.keys() <= events:
            with suppress(CurtError):
                found.append(parse_flags(command.arguments))
    return found


def _read(path: str) -> Json:
    with suppress(OSError, ValueError, CurtError):
        return object_of(parse_json(read_text(path).encode()))
    return {}
