"""curt's handlers in an agent's settings: finding them, putting them in and taking them out."""

import copy
import os
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from curt.agents.registry import hooks_of, settings_of
from curt.errors import CurtError
from curt.recorder.entry import hook_groups, is_portable, portable_launcher
from curt.recorder.options import HookOptions, parse_flags
from curt.support.codec import Json, list_of, object_of, parse_json, read_text, text_of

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
        """The same command with one launcher for all the forms of the portable entry."""
        silent = tuple(portable_launcher(blocks=False))
        return self._replace(launcher=silent) if self.is_portable else self

    def events_needed(self, agent: str) -> set[str]:
        """The events that `curt init` or `hook_settings` would give this command."""
        return {*hook_groups(agent, (), False, None if self.is_portable else self.launcher)}


def curt_commands(settings: Json) -> dict[HookCommand, set[str]]:
    """Each of curt's commands in the settings, with the events that run it.

    An enforcing portable entry counts as one command, under the launcher that does not block.
    """
    found: dict[HookCommand, set[str]] = {}
    for event, _, handler in handlers_in(settings):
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


def merge(settings: Json, wanted: Mapping[str, list[object]]) -> Json:
    """The settings with `wanted` as curt's only groups. Raises ValueError if they are malformed."""
    merged = copy.deepcopy(settings)
    hooks = merged.setdefault("hooks", {})
    if not isinstance(hooks, dict):
        raise ValueError("`hooks` is not an object")
    had_hooks = bool(hooks)
    for event in dict.fromkeys([*hooks, *wanted]):
        groups = hooks.get(event, [])
        if not isinstance(groups, list):
            if event in wanted:
                raise ValueError(f"`hooks.{event}` is not a list")
            continue
        replaced = _replace_curts(groups, wanted.get(event, []))
        if replaced:
            hooks[event] = replaced
        elif groups:
            del hooks[event]
    if not hooks and (had_hooks or "hooks" not in settings):
        del merged["hooks"]
    return merged


def _replace_curts(groups: list[object], wanted: list[object]) -> list[object]:
    """The groups with curt's replaced in place, so that a second `init` changes nothing."""
    result: list[object] = []
    for group in groups:
        present = list_of(object_of(group).get("hooks"))
        others = [handler for handler in present if curt_command(handler) is None]
        if len(others) == len(present):
            result.append(group)
        elif others:
            result.append(object_of(group) | {"hooks": others})
        else:
            result += wanted
            wanted = []
    return result + wanted


def narrowed(settings: Json) -> Iterator[str]:
    """Each field that keeps curt's own hook from seeing an event, or from answering it."""
    for event, group, handler in handlers_in(settings):
        if curt_command(handler):
            if group.get("matcher") not in (None, "", "*", ".*"):
                yield f"its {event} hook has a `matcher`"
            yield from (f"its {event} hook has `{f}`" for f in ("if", "async") if handler.get(f))


def other_hooks(settings: Json, wanted_event: str) -> list[str]:
    """The hooks that are not curt's, and whose answer to this event counts."""
    return [
        text_of(handler.get("command") or handler.get("url") or handler.get("type"))
        for event, _, handler in handlers_in(settings)
        if event == wanted_event and not curt_command(handler) and not handler.get("async")
    ]


def handlers_in(settings: Json) -> Iterator[tuple[str, Json, Json]]:
    """Each handler, after its event and its group."""
    for event, groups in object_of(settings.get("hooks")).items():
        for group in map(object_of, list_of(groups)):
            for handler in list_of(group.get("hooks")):
                yield event, group, object_of(handler)


def would_lose_hook(
    agent: str, folder: str, running: HookOptions, environment: Mapping[str, str]
) -> bool:
    """Whether the settings that are now on disk have no hook as strict as the running one.

    A client that reloads its settings would otherwise lose the hook at a `git checkout`.
    """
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
    settings = _settings_in(path)
    if any(narrowed(settings)):
        return []
    found = []
    for command, events in curt_commands(settings).items():
        if command.events_needed(agent) & hooks_of(agent).KINDS.keys() <= events:
            with suppress(CurtError):
                found.append(parse_flags(command.arguments))
    return found


def _settings_in(path: str) -> Json:
    with suppress(OSError, ValueError, CurtError):
        return object_of(parse_json(read_text(path).encode()))
    return {}
