"""What can keep a client from running the hook: its version, or a flaw in the settings file."""

import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import suppress

from curt.agents.registry import settings_of
from curt.support.codec import Json, list_of, object_of
from curt.support.places import path_outside

_TIMEOUT_SECONDS = 10
_TYPE_NAMES = {str: "text", list: "a list", bool: "true or false", (int, float): "a number"}
_GROUP_FIELDS = {"matcher": str, "hooks": list}
_HANDLER_FIELDS = {
    "type": str,
    "command": str,
    "args": list,
    "timeout": (int, float),
    "async": bool,
}


def client_version(agent: str, project: str, environment: Mapping[str, str]) -> str | None:
    """The version of the client on the PATH. None if there is none, or it does not say."""
    name = settings_of(agent).VERSIONS.program
    program = name and shutil.which(name, path=path_outside(project, environment))
    if not program:
        return None
    with suppress(OSError, subprocess.SubprocessError):
        printed = subprocess.check_output(
            [program, "--version"],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env=environment,
            timeout=_TIMEOUT_SECONDS,
        )
        if found := re.search(rb"\d{1,9}\.\d{1,9}\.\d{1,9}", printed):
            return found[0].decode()
    return None


def is_before(version: str, other: str) -> bool:
    return [*map(int, version.split("."))] < [*map(int, other.split("."))]


def too_old(agent: str, version: str | None) -> str | None:
    """Why this version cannot have the hook, if it cannot."""
    versions = settings_of(agent).VERSIONS
    if version and is_before(version, versions.oldest):
        return f"{agent} is {version}, and before {versions.oldest} it {versions.trouble}"
    return None


def malformed(agent: str, settings: Json) -> Iterator[str]:
    """Each thing for which the agent may drop the file's hooks, all of them and without a word."""
    yield from settings_of(agent).rejected(settings)
    layout = settings_of(agent).LAYOUT
    yield from (f"it has no `{key}`" for key in layout.required if key not in settings)
    for event, listed in object_of(settings.get("hooks")).items():
        if event in layout.not_events:
            continue
        if not isinstance(listed, list):
            yield f"`hooks.{event}` is not a list"
        for position, item in enumerate(list_of(listed)):
            where = f"hooks.{event}[{position}]"
            if layout.has_groups:
                yield from _group_misfits(where, item)
            else:
                yield from _misfits(where, item, _HANDLER_FIELDS, required=[])


def _group_misfits(where: str, group: object) -> Iterator[str]:
    yield from _misfits(where, group, _GROUP_FIELDS, required=["hooks"])
    for number, handler in enumerate(list_of(object_of(group).get("hooks"))):
        required = ["command"] if object_of(handler).get("type") == "command" else ["type"]
        yield from _misfits(f"{where}.hooks[{number}]", handler, _HANDLER_FIELDS, required)


def _misfits(where: str, value: object, fields: Json, required: list[str]) -> Iterator[str]:
    if not isinstance(value, dict):
        yield f"`{where}` is not an object"
        return
    yield from (f"`{where}` has no `{name}`" for name in required if value.get(name) is None)
    for name, kind in fields.items():
        if value.get(name) is not None and not isinstance(value[name], kind):
            yield f"`{where}.{name}` is not {_TYPE_NAMES[kind]}"
