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

    def for_any_event(self, agent: str) -> "HookCommand":
        """The same command with one launcher for all the forms of the portable entry."""
        recording = tuple(portable_launcher(agent, blocks=False))
        return self._replace(launcher=recording) if self.is_portable else self

    def events_needed(self, agent: str) -> set[str]:
        """The events that `curt init` or `hook_settings` would give this command."""
        return {*hook_groups(agent, (), False, None if self.is_portable else self.launcher)}


def curt_commands(agent: str, settings: Json) -> dict[HookCommand, set[str]]:
    """Each of curt's commands in the settings, with the events that run it.

    An enforcing portable entry counts as one command, under the launcher that does not block.
    """
    found: dict[HookCommand, set[str]] = {}
    for event, _, handler in handlers_in(agent, settings):
        if command := curt_command(agent, handler):
            found.setdefault(command.for_any_event(agent), set()).add(event)
    return found


def curt_command(agent: str, handler: object) -> HookCommand | None:
    """The handler's command, or None if it is not curt's."""
    fields = object_of(handler)
    command = _command_of(agent, fields)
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


def _command_of(agent: str, handler: Json) -> str:
    texts = (text_of(handler.get(field)) for field in settings_of(agent).LAYOUT.command_fields)
    return next(filter(None, texts), "")


def merge(agent: str, settings: Json, wanted: Mapping[str, list[object]]) -> Json:
    """The settings with `wanted` as curt's only hooks. Raises ValueError if they are malformed."""
    required = settings_of(agent).LAYOUT.required
    merged = copy.deepcopy(settings)
    if wanted:
        merged |= {key: value for key, value in required.items() if key not in merged}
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
        replaced = _replace_curts(agent, groups, wanted.get(event, []))
        if replaced:
            hooks[event] = replaced
        elif groups:
            del hooks[event]
    if not hooks and (had_hooks or "hooks" not in settings):
        del merged["hooks"]
    return {} if had_hooks and merged == required else merged


def _replace_curts(agent: str, listed: list[object], wanted: list[object]) -> list[object]:
    """The list with curt's part replaced in place, so that a second `init` changes nothing."""
    result: list[object] = []
    for item in listed:
        present = _handlers_of(agent, item)
        others = [handler for handler in present if curt_command(agent, handler) is None]
        if len(others) == len(present):
            result.append(item)
        elif others:
            result.append(object_of(item) | {"hooks": others})
        else:
            result += wanted
            wanted = []
    return result + wanted


def narrowed(agent: str, settings: Json) -> Iterator[str]:
    """Each field that keeps curt's own hook from seeing an event, or from answering it."""
    for event, item, handler in handlers_in(agent, settings):
        if curt_command(agent, handler):
            if item.get("matcher") not in (None, "", "*", ".*"):
                yield f"its {event} hook has a `matcher`"
            yield from (f"its {event} hook has `{f}`" for f in ("if", "async") if handler.get(f))


def other_hooks(agent: str, settings: Json, wanted_event: str) -> list[str]:
    """The hooks that are not curt's, and whose answer to this event counts."""
    return [
        _command_of(agent, handler) or text_of(handler.get("url") or handler.get("type"))
        for event, _, handler in handlers_in(agent, settings)
        if event == wanted_event and not curt_command(agent, handler) and not handler.get("async")
    ]


def handlers_in(agent: str, settings: Json) -> Iterator[tuple[str, Json, Json]]:
    """Each handler, after its event and the item of that event's list: its group, or itself."""
    for event, listed in object_of(settings.get("hooks")).items():
        for item in list_of(listed):
            for handler in _handlers_of(agent, item):
                yield event, object_of(item), object_of(handler)


def _handlers_of(agent: str, item: object) -> list[object]:
    return list_of(object_of(item).get("hooks")) if settings_of(agent).LAYOUT.has_groups else [item]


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
    if any(narrowed(agent, settings)):
        return []
    found = []
    for command, events in curt_commands(agent, settings).items():
        if command.events_needed(agent) & hooks_of(agent).KINDS.keys() <= events:
            with suppress(CurtError):
                found.append(parse_flags(command.arguments))
    return found


def _settings_in(path: str) -> Json:
    with suppress(OSError, ValueError, CurtError):
        return object_of(parse_json(read_text(path).encode()))
    return {}
