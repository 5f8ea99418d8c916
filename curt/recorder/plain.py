"""Calls that plainly need no observation or no copies, so that the hook can skip that work.

Loading the shell's interpreter would add a third to the time of a hook with no policy. A command
that is missing here costs only time. A test holds those that are here to the interpreter.
"""

import os
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from curt.model.calls import Decoded, Fetch, Read, Run, Search, Spawn, Wait, WebSearch

if TYPE_CHECKING:
    from curt.actions.action import Action

_LONGEST_LINE = 4096
_READING = (
    r"cd|pwd|ls|cat|head|tail|wc|nl|cut|tr|echo|printf|true|sleep|date|which|file|stat|du|df|ps"
    r"|diff|grep|egrep|rg|jq|mkdir|sed -n [\d,]+p|sort(?: -[hnru]+)*$|uniq(?: -c)?$"
    r"|find(?!.* -(?:delete|exec|ok|fprint|fls))"
    r"|git (?:status|diff|log|show|blame|grep|fetch|rev-parse|ls-files|merge-base)"
    r"|git branch(?: -[avr]+| --show-current)*$|gh (?:pr|issue|run) (?:view|list|diff|checks)"
)
_BUILDING = (
    r"touch|git commit|(?:python[\d.]* -m )?(?:mypy|ruff)|tsc|eslint"
    r"|cargo (?:build|check|clippy|fmt|test)|go (?:build|doc|fmt|test|version|vet)|gofmt"
)
# These change no file either, beyond the writes and the commands that the interpreter finds.
_READING_IF_INTERPRETED = (
    r"sed|sort|uniq|find|tee|xargs|timeout|time|env|command|(?:ba|z)?sh -l?c|test|\[\[?|:|false"
    r"|export|set|read|exit|type|basename|dirname|realpath|readlink|tree|column|comm|cmp|od|seq"
    r"|strings|uname|whoami|id|printenv|pgrep|lsof|(?:sha\d*|md5)sum"
    r"|awk(?!.*(?:[>|]|system| -[if]))"
    r"|git(?: -C \S+| --no-pager)* (?:status|diff|log|show|blame|grep|fetch|rev-parse|rev-list|add"
    r"|ls-files|ls-tree|ls-remote|merge-base|branch|tag|remote|config|describe|shortlog|reflog"
    r"|cat-file|check-ignore|(?:stash|worktree) list|stash show)"
    r"|gh (?:api|search|auth status|\w+ (?:view|list|diff|checks|watch|comment))"
)
_ARGUMENTS = r"(?: |$)(?!.*--(?:output|pre\b))"
_PLAIN_COMMAND = f"(?:{_READING}|{_BUILDING}){_ARGUMENTS}"
_DISCARDED_OUTPUT = r"(?<=\s)\d?>(?:&\d|\s*/dev/null)(?![^\s;|&])"
# A separator, or a word with nothing in it that a shell would expand or act on, except a glob.
_TOKEN = r"""[ \t]*(?:(&&|\|\||[;|\n])|((?:[^\s'"\\$`<>(){}&|;#]|'[^']*'|"[^"\\$`]*")+))"""


def needs_no_observation(call: Decoded, cwd: str, home: str) -> bool:
    """Whether a call surely raises no question, and names no path behind a symbolic link."""
    match call:
        case Read(path) | Search(path):
            return _is_real(path, cwd, home)
        case Run(line) if call.is_ordinary:
            return _is_plain_line(line, cwd, home)
    return isinstance(call, Fetch | WebSearch | Spawn | Wait)


def plainly_only_reads(call: Decoded) -> bool:
    """Whether a call surely changes no file, as far as that shows without interpreting it."""
    if not isinstance(call, Run):
        return isinstance(call, Read | Search | Fetch | WebSearch | Spawn | Wait)
    is_simple = call.is_ordinary and len(call.line) <= _LONGEST_LINE
    commands = _commands_in(call.line) if is_simple else None
    reading = re.compile(f"(?:{_READING}){_ARGUMENTS}", re.DOTALL)
    return commands is not None and all(reading.match(" ".join(each)) for each in commands if each)


def only_reads(tool: str, actions: "Sequence[Action]") -> bool:
    """The same for a call that has been interpreted."""
    reading = re.compile(f"(?:{_READING}|{_READING_IF_INTERPRETED}){_ARGUMENTS}", re.DOTALL)
    for action in actions:
        if "write" in action.names or "opaque" in action.names:
            return False
        if action.kind == "command" and not reading.match(str(action)):
            return False
    if tool.startswith("mcp__"):
        from curt.actions.operations import LOOKING, verb_of, words_of

        return verb_of(words_of(tool.rpartition("__")[2])) in LOOKING - {"format", "generate"}
    return True


def _is_plain_line(line: str, cwd: str, home: str) -> bool:
    commands = _commands_in(line) if len(line) <= _LONGEST_LINE else None
    if commands is None:
        return False
    folders = [cwd]  # each one that it may be in, since a `cd` can fail
    for words in filter(None, commands):
        if not re.match(_PLAIN_COMMAND, " ".join(words), re.DOTALL):
            return False
        paths = [word.rpartition("=")[2] if word.startswith("-") else word for word in words[1:]]
        if not all(_is_real(path, folder, home) for path in paths for folder in folders):
            return False
        if words[0] == "cd":
            if len(words) != 2 or len(folders) > 2:
                return False
            folders += [_absolute(words[1], folder, home) for folder in folders]
    return True


def _commands_in(line: str) -> list[list[str]] | None:
    """The words of each command. None if the line has more syntax than `_TOKEN` knows."""
    line = re.sub(_DISCARDED_OUTPUT, "", line).rstrip()
    commands: list[list[str]] = [[]]
    position, token = 0, re.compile(_TOKEN)
    while found := token.match(line, position):
        position = found.end()
        if found[1]:
            commands.append([])
        else:
            commands[-1].append(re.sub(r"""(['"])(.*?)\1""", r"\2", found[2], flags=re.DOTALL))
    return commands if position == len(line) else None


def _absolute(path: str, cwd: str, home: str) -> str:
    if path == "~" or path.startswith("~/"):
        path = home + path[1:]
    return os.path.normpath(os.path.join(cwd, path))


def _is_real(path: str, cwd: str, home: str) -> bool:
    path = _absolute(path, cwd, home)
    return "\0" in path or not path.startswith("/") or os.path.realpath(path) == path
