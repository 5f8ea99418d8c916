"""Reads the `permissions` block of Claude Code's settings files.

A `ListEntry` is one string in an `allow`, `ask` or `deny` list. `Permissions` holds the entries of
all the files in force, combined as the client combines them.
"""

import json
import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any, Literal, cast

from msgspec import Struct
from msgspec.structs import replace

from curt.agents.claude.settings import scope_by_name, settings_path
from curt.errors import PolicyError, did_you_mean
from curt.model.events import PolicySource
from curt.policy.verdict import Rule
from curt.support.codec import Json, to_json

Answer = Literal["allow", "ask", "deny"]
Scope = Literal["user", "project", "local", "managed"]

ANSWERS: tuple[Answer, ...] = ("deny", "ask", "allow")  # the strictest first

_RENAMED = {"Task": "Agent", "KillShell": "TaskStop", "BashOutput": "TaskOutput"}
# Tools whose paths are governed by the rules of another.
_PATHS_UNDER = {
    "Write": "Edit",
    "MultiEdit": "Edit",
    "NotebookEdit": "Edit",
    "Glob": "Read",
    "Grep": "Read",
}

# What `PolicySource.scopes` can say of a file, where its path does not.
USER, UNTRUSTED = "user", "untrusted"

MODES = ("default", "acceptEdits", "plan", "dontAsk", "auto", "bypassPermissions")
_PRECEDENCE: tuple[Scope, ...] = ("user", "project", "local", "managed")
_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')


class ListEntry(Struct, frozen=True, eq=False, dict=True):
    """One entry of an `allow`, `ask` or `deny` list: `Tool`, or `Tool(specifier)`."""

    answer: Answer
    rule: Rule
    scope: Scope
    tool: str
    specifier: str | None = None
    defect: str | None = None  # why the client ignores it, if it does

    def names(self, tool: str) -> bool:
        """Whether the entry's tool, which may be a wildcard or an MCP server, fits a tool."""
        if self.tool.startswith("mcp__") and self.tool.count("__") == 1:
            return fnmatchcase(tool, f"{self.tool}__*")
        return fnmatchcase(tool, self.tool) if "*" in self.tool else tool == self.tool

    def names_parameter(self, input: Json) -> bool:
        """Whether the specifier names a parameter of the tool, as `Agent(model:opus)` does."""
        name, colon, pattern = (self.specifier or "").partition(":")
        if not colon or name == "command" or name not in input:
            return False
        value = input[name]
        return fnmatchcase(value if isinstance(value, str) else to_json(value), pattern.strip())

    @cached_property
    def is_exact(self) -> bool:
        return len(self._pieces) == 1

    def covers(self, command: str) -> bool:
        """Whether a `Bash(...)` entry fits the text of a command."""
        if self.is_exact:
            return command == self.specifier
        return bool(self._pattern.match(command))

    @cached_property
    def _pieces(self) -> list[str]:
        """The text between its wildcards."""
        return re.split(r"(?<!\\)\*", self.specifier or "")

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        """The specifier as a regex.

        Each inner piece is taken where it first fits, so that no search goes back.
        """
        first, *inner, last = self._pieces
        if first.endswith(" ") and not inner and not last:
            return re.compile(rf"{_any_spacing(first[:-1])}(?:[ \t]|\Z)")
        if (specifier := self.specifier or "").endswith(":*"):  # any other star is only a star
            return re.compile(rf"{_any_spacing(specifier[:-2])}(?:[ \t]|\Z)")
        middle = "".join(f"(?>.*?{_any_spacing(piece)})" for piece in inner)
        return re.compile(rf"{_any_spacing(first)}{middle}.*{_any_spacing(last)}\Z", re.DOTALL)


def parse_entry(text: str, answer: Answer, at: str = "", scope: Scope = "project") -> ListEntry:
    rule = Rule(text, at, f"{answer} {text}")
    found = re.fullmatch(r"([^\s()]+)(?:\((.+)\))?", text, re.DOTALL)
    if not found:
        return ListEntry(answer, rule, scope, text, defect="it is not `Tool` or `Tool(specifier)`")
    tool, specifier = current_name(found[1]), found[2]
    if specifier == "*":
        specifier = None
    elif specifier:
        specifier = re.sub(r"\\([()\\])", r"\1", specifier)
    return ListEntry(answer, rule, scope, tool, specifier, _defect(answer, tool, specifier))


def current_name(tool: str) -> str:
    """Today's name for a tool that the client has renamed."""
    return _RENAMED.get(tool, tool)


def _any_spacing(text: str) -> str:
    """A regex for the text, with any spacing."""
    words = re.split(r"[ \t]+", text.replace("\\*", "*"))
    return r"(?<![ \t])[ \t]++".join(map(re.escape, words))


def _defect(answer: Answer, tool: str, specifier: str | None) -> str | None:
    """Why the client ignores an entry, or None if it does not."""
    is_mcp = tool.startswith("mcp__")
    if answer == "allow" and "*" in tool and not re.match(r"mcp__[^*]+__", tool):
        return "in allow, a wildcard may only follow `mcp__SERVER__`"
    if tool[0].islower() and not is_mcp:
        return "a tool's name begins with a capital"
    if specifier is None:
        return None
    if re.search(r"\)[\s,]*[A-Z]\w*\(", specifier):
        return "it is two rules in one string"
    if is_mcp:
        return "an MCP tool takes no specifier"
    if tool in _PATHS_UNDER:
        return f"only Read and Edit take a path: write `{_PATHS_UNDER[tool]}({specifier})`"
    if tool in ("Read", "Edit") and specifier.startswith("../"):
        return "a path cannot begin with `..`: start it at `//` or `~/`"
    if tool == "Agent" and answer == "ask":
        return "under ask, only a bare `Agent` counts"
    if tool == "WebFetch" and not specifier.startswith("domain:"):
        return "WebFetch takes `domain:HOST`"
    if tool == "Bash":
        return _command_defect(specifier)
    return None


def _command_defect(specifier: str) -> str | None:
    if specifier != specifier.strip() or specifier.endswith(" :*"):
        return "the space beside the command is taken as part of it"
    if ":*" in specifier[:-2] and not specifier.endswith(":*"):
        return "`:*` only counts at the end"
    return None


class Permissions(Struct, frozen=True, eq=False, dict=True):
    """The `permissions` of all the settings files in force."""

    entries: tuple[ListEntry, ...] = ()  # including those that the client ignores
    folders: tuple[str, ...] = ()  # the `additionalDirectories`
    mode: str = "default"

    def bare(self, answer: Answer, tool: str) -> ListEntry | None:
        """The first entry that names the whole tool."""
        return next((entry for entry in self._effective[answer, None] if entry.names(tool)), None)

    def specific(self, answer: Answer, tool: str) -> Sequence[ListEntry]:
        """The entries of one list that name the tool with a specifier."""
        return self._effective.get((answer, tool), ())

    @cached_property
    def _effective(self) -> dict[tuple[Answer, str | None], list[ListEntry]]:
        """The entries that count, by list and tool. Those with no specifier are under None."""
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
    files = [_SettingsFile(source) for source in sources]
    managed = [file for file in files if file.scope == "managed"]
    # The managed files are merged, so the last that has this setting decides for all of them.
    managed_only = [
        file.managed_rules_only for file in managed if file.managed_rules_only is not None
    ]
    with_rules = managed if managed_only and managed_only[-1] is True else files
    trusted = [file for file in files if file.is_trusted]
    ranked = sorted(files, key=lambda file: _PRECEDENCE.index(file.scope))
    return Permissions(
        tuple(entry for file in with_rules for entry in file.entries()),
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
    return cast(Scope, scope_by_name(name_parts(source)))


def name_parts(source: PolicySource) -> list[str]:
    """The folders and the file in a source's name, which may be git's `REV:PATH`."""
    return source.name.replace(":", "/").split("/")


class _SettingsFile:
    """One settings file, parsed. Its errors point at the line of the key."""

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
        for answer in reversed(ANSWERS):
            if answer not in self._block:
                continue
            lines = self._lines_from(answer)
            for text in self.strings(answer):
                line = next((line for found, line in lines if found == text), 1)
                entry = parse_entry(text, answer, f"{self._source.name}:{line}", self.scope)
                if answer == "allow" and not self.is_trusted:
                    entry = replace(entry, defect="this project is not trusted")
                yield entry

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
        """Each JSON string with its line number, starting at `key` in `permissions`."""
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
