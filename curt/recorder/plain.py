"""Calls that plainly need no observation, which a hook with no policy does not interpret.

Loading the shell's interpreter would add a third to the time of such a hook. A command that is
missing here costs only that time. A test holds those that are here to the interpreter.
"""

import os
import re

from curt.model.calls import Decoded, Fetch, Read, Run, Search, Spawn, Wait, WebSearch

_LONGEST_LINE = 4096
_PLAIN_COMMAND = (
    r"(?:cd|pwd|ls|cat|head|tail|wc|nl|cut|tr|echo|printf|true|sleep|date|which|file|stat|du|df|ps"
    r"|diff|grep|egrep|rg|jq|mkdir|touch|sed -n [\d,]+p|sort(?: -[hnru]+)*$|uniq(?: -c)?$"
    r"|find(?!.* -(?:delete|exec|ok|fprint|fls))"
    r"|git (?:status|diff|log|show|blame|grep|commit|fetch|rev-parse|ls-files|merge-base)"
    r"|git branch(?: -[avr]+| --show-current)*$|gh (?:pr|issue|run) (?:view|list|diff|checks)"
    r"|(?:python[\d.]* -m )?(?:mypy|ruff)|tsc|eslint"
    r"|cargo (?:build|check|clippy|fmt|test)|go (?:build|doc|fmt|test|version|vet)|gofmt)"
    r"(?: |$)(?!.*--(?:output|pre\b))"
)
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
