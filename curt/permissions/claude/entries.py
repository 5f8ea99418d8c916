"""One entry of an `allow`, `ask` or `deny` list: what it names, or why it does nothing."""

import re
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Literal

from msgspec import Struct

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


class ListEntry(Struct, frozen=True, eq=False, dict=True):
    """One entry of an `allow`, `ask` or `deny` list.

    `Tool`, or `Tool(specifier)`. `defect` says why the client ignores it, if it does.
    """

    answer: Answer
    rule: Rule
    scope: Scope
    tool: str
    specifier: str | None = None
    defect: str | None = None

    def names(self, tool: str) -> bool:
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
            return re.compile(rf"{_spaced(first[:-1])}(?:[ \t]|\Z)")
        if (specifier := self.specifier or "").endswith(":*"):  # any other star is only a star
            return re.compile(rf"{_spaced(specifier[:-2])}(?:[ \t]|\Z)")
        found = "".join(f"(?>.*?{_spaced(piece)})" for piece in inner)
        return re.compile(rf"{_spaced(first)}{found}.*{_spaced(last)}\Z", re.DOTALL)


def parse_entry(text: str, answer: Answer, at: str = "", scope: Scope = "project") -> ListEntry:
    rule = Rule(text, at, f"{answer} {text}")
    found = re.fullmatch(r"([^\s()]+)(?:\((.+)\))?", text, re.DOTALL)
    if not found:
        return ListEntry(answer, rule, scope, text, defect="it is not `Tool` or `Tool(specifier)`")
    tool, specifier = current_name(found[1]), found[2]
    if specifier:
        specifier = None if specifier == "*" else re.sub(r"\\([()\\])", r"\1", specifier)
    return ListEntry(answer, rule, scope, tool, specifier, _defect(answer, tool, specifier))


def current_name(tool: str) -> str:
    return _RENAMED.get(tool, tool)


def _spaced(text: str) -> str:
    """A regex for the text, with any spacing."""
    words = re.split(r"[ \t]+", text.replace("\\*", "*"))
    return r"(?<![ \t])[ \t]++".join(map(re.escape, words))


def _defect(answer: Answer, tool: str, specifier: str | None) -> str | None:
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
