"""The `permissions` of one settings file, and those of several pooled."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, cast

from msgspec import Struct
from msgspec.structs import replace

from curt.agents.claude.settings import scope_by_name, settings_path
from curt.errors import PolicyError, did_you_mean
from curt.model.events import PolicySource
from curt.permissions.claude.entries import ANSWERS, Answer, ListEntry, Scope, parse_entry
from curt.support.codec import Json

# What `PolicySource.scopes` can say of a file, where its path does not.
USER, UNTRUSTED = "user", "untrusted"

MODES = ("default", "acceptEdits", "plan", "dontAsk", "auto", "bypassPermissions")
_PRECEDENCE: tuple[Scope, ...] = ("user", "project", "local", "managed")
_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')


class Permissions(Struct, frozen=True, eq=False, dict=True):
    """The `permissions` of all the settings files in force.

    `entries` include those that do nothing. `folders` are the `additionalDirectories`.
    """

    entries: tuple[ListEntry, ...] = ()
    folders: tuple[str, ...] = ()
    mode: str = "default"

    def bare(self, answer: Answer, tool: str) -> ListEntry | None:
        """The first entry that names the whole tool."""
        return next((entry for entry in self._working[answer, None] if entry.names(tool)), None)

    def specific(self, answer: Answer, tool: str) -> Sequence[ListEntry]:
        return self._working.get((answer, tool), ())

    @cached_property
    def _working(self) -> dict[tuple[Answer, str | None], list[ListEntry]]:
        found: dict[tuple[Answer, str | None], list[ListEntry]] = {
            (answer, None): [] for answer in ANSWERS
        }
        for entry in self.entries:
            if not entry.defect:
                tool = entry.tool if entry.specifier else None
                found.setdefault((entry.answer, tool), []).append(entry)
        return found


def pooled(sources: Sequence[PolicySource]) -> Permissions:
    """The permissions of several files together.

    Lists add up. The mode is that of the highest scope, and in it of the last file.
    """
    files = [_File(source) for source in sources]
    managed = [file for file in files if file.scope == "managed"]
    # The managed files are merged, so the last that has this setting decides for all of them.
    said = [file.managed_rules_only for file in managed if file.managed_rules_only is not None]
    ruling = managed if said and said[-1] is True else files
    trusted = [file for file in files if file.is_trusted]
    ranked = sorted(files, key=lambda file: _PRECEDENCE.index(file.scope))
    return Permissions(
        tuple(entry for file in ruling for entry in file.entries()),
        tuple(folder for file in trusted for folder in file.strings("additionalDirectories")),
        next(filter(None, [file.mode() for file in reversed(ranked)]), "default"),
    )


def scope_of(source: PolicySource) -> Scope:
    """Which of the client's files this is. Any other file is taken for a project's."""
    if USER in source.scopes:  # CLAUDE_CONFIG_DIR can put it anywhere
        return "user"
    path = os.path.abspath(os.path.expanduser(source.name))
    if path == settings_path("", "user", {}):
        return "user"
    return cast(Scope, scope_by_name(steps_of(source)))


def steps_of(source: PolicySource) -> list[str]:
    """The folders and the file in a source's name, which may be git's `REV:PATH`."""
    return source.name.replace(":", "/").split("/")


class _File:
    def __init__(self, source: PolicySource) -> None:
        self._source = source
        self.scope = scope_of(source)
        self.is_trusted = UNTRUSTED not in source.scopes
        settings = self._parse()
        self._block: Json = settings.get("permissions", {})
        if not isinstance(self._block, dict):
            raise self._error("permissions", "`permissions` must be an object")
        self.managed_rules_only = settings.get("allowManagedPermissionRulesOnly")

    def entries(self) -> Iterator[ListEntry]:
        for answer in (key for key in ANSWERS[::-1] if key in self._block):
            lines = self._lines_from(answer)
            for text in self.strings(answer):
                line = next((line for found, line in lines if found == text), 1)
                entry = parse_entry(text, answer, f"{self._source.name}:{line}", self.scope)
                is_dropped = answer == "allow" and not self.is_trusted
                yield replace(entry, defect="this project is not trusted") if is_dropped else entry

    def strings(self, key: str) -> list[str]:
        value = self._block.get(key, [])
        if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            raise self._error(key, f"`{key}` must be a list of strings")
        return value

    def mode(self) -> str | None:
        mode = self._block.get("defaultMode")
        if mode is not None and mode not in MODES:
            hint = did_you_mean(str(mode), MODES) or f"the modes are {', '.join(MODES)}"
            raise self._error("defaultMode", f"`{mode}` is not a mode", hint)
        is_ignored = mode in ("auto", "bypassPermissions") and self.scope in ("project", "local")
        return None if is_ignored else mode

    def _parse(self) -> Json:
        path = self._source.name
        try:
            settings: Any = json.loads(self._source.text.rstrip() or "{}")
        except json.JSONDecodeError as error:
            message = f"this is not JSON: {error.msg}"
            raise PolicyError(message, path=path, line=error.lineno, column=error.colno) from None
        except (ValueError, RecursionError):
            raise PolicyError("it nests too deeply, or a number is too long", path=path) from None
        if not isinstance(settings, dict):
            raise PolicyError("settings must be a JSON object", path=path)
        return settings

    def _lines_from(self, key: str) -> Iterator[tuple[str, int]]:
        """Each string of the text with its line, from a key of the block on."""
        text, line, position = self._source.text, 1, 0
        awaited = list(dict.fromkeys(["permissions", key]))
        for found in _STRING.finditer(text):
            line += text.count("\n", position, found.start())
            position, value = found.start(), json.loads(found[0])
            if awaited[:1] == [value]:
                del awaited[0]
            if not awaited:
                yield value, line

    def _error(self, key: str, message: str, hint: str | None = None) -> PolicyError:
        line = next((line for _, line in self._lines_from(key)), None)
        return PolicyError(message, hint, path=self._source.name, line=line)
