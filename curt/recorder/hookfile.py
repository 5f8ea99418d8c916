"""Put curt's handlers into an agent's settings, or take them out. No I/O."""

import copy
import os
import shlex
from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

from curt.recorder.entry import is_portable, portable_launcher
from curt.support.codec import Json, list_of, object_of, text_of

_LAUNCHERS = ("curt", "curt_cli")


class HookCommand(NamedTuple):
    """A hook's command line, split into the words before `record` and those after it."""

    launcher: tuple[str, ...]
    arguments: tuple[str, ...]

    @property
    def is_portable(self) -> bool:
        return is_portable(self.launcher)

    @property
    def for_any_event(self) -> "HookCommand":
        silent = tuple(portable_launcher(blocks=False))
        return self._replace(launcher=silent) if self.is_portable else self


def curt_commands(settings: Json) -> dict[HookCommand, set[str]]:
    """Each of curt's commands in the settings, with the events that run it.

    An enforcing portable entry counts as one command, under the launcher that does not block.
    """
    found: dict[HookCommand, set[str]] = {}
    for event, groups in object_of(settings.get("hooks")).items():
        for group in list_of(groups):
            for handler in list_of(object_of(group).get("hooks")):
                if command := curt_command(handler):
                    found.setdefault(command.for_any_event, set()).add(event)
    return found


def curt_command(handler: object) -> HookCommand | None:
    """The handler's command, or None if it is not curt's."""
    fields = object_of(handler)
    command = text_of(fields.get("command"))
    try:
        words = [command, *map(str, fields["args"])] if "args" in fields else shlex.split(command)
    except (ValueError, TypeError):
        return None
    if any(word in ("&&", "||", ";", "|") for word in words):
        return None  # somebody's own pipeline, even if curt is part of it
    for position, (program, verb) in enumerate(pairwise(words)):
        if os.path.basename(program) in _LAUNCHERS and verb == "record":
            return HookCommand(tuple(words[: position + 1]), tuple(words[position + 2 :]))
    return None


def merge(settings: Json, own: Mapping[str, list[object]]) -> Json:
    """The settings with `own` as curt's only groups. Raises ValueError if they are malformed."""
    merged = copy.deepcopy(settings)
    hooks = merged.setdefault("hooks", {})
    if not isinstance(hooks, dict):
        raise ValueError("`hooks` is not an object")
    had_hooks = bool(hooks)
    for event in dict.fromkeys([*hooks, *own]):
        groups = hooks.get(event, [])
        if not isinstance(groups, list):
            if event in own:
                raise ValueError(f"`hooks.{event}` is not a list")
            continue
        replaced = _replace_own(groups, own.get(event, []))
        if replaced:
            hooks[event] = replaced
        elif groups:
            del hooks[event]
    if not hooks and (had_hooks or "hooks" not in settings):
        del merged["hooks"]
    return merged


def _replace_own(groups: list[object], wanted: list[object]) -> list[object]:
    """The groups with curt's replaced in place, so that a second `init` changes nothing."""
    result: list[object] = []
    for group in groups:
        present = list_of(object_of(group).get("hooks"))
        others = [each for each in present if curt_command(each) is None]
        if len(others) == len(present):
            result.append(group)
        elif others:
            result.append(object_of(group) | {"hooks": others})
        else:
            result += wanted
            wanted = []
    return result + wanted
