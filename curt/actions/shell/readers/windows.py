"""The programs of Windows: where its shells get their code, and what its copiers do."""

import re
from base64 import b64decode
from collections.abc import Sequence
from functools import partial
from itertools import pairwise

from curt.actions.action import Word
from curt.actions.shell.code import script_in
from curt.actions.shell.invocation import Arguments, Invocation
from curt.actions.shell.readers.derive import below, derived, joined

# PowerShell takes any start of a parameter's name, in any case. The first that fits is meant.
_POWERSHELL_CODE = ("command", "file", "encodedcommand", "ec", "commandwithargs", "cwa")
_POWERSHELL_VALUES = [
    "executionpolicy",
    "ep",
    "workingdirectory",
    "wd",
    "windowstyle",
    "inputformat",
    "outputformat",
    "configurationname",
    "settingsfile",
    "version",
]
_SWITCH = r"(?i)//?([a-z]+)(?::.*)?"  # Git Bash needs the slash doubled


def as_path(word: Word) -> Word:
    """A word as a path, with `/` between its names. Quotes do not turn its wildcards off."""
    text = word.text.replace("\\", "/").removeprefix("//?/")
    parts = tuple(part.replace("\\", "/") for part in word.unknown)
    path = word._replace(text=text, unknown=parts, has_quoted_tilde=False)
    return path._replace(is_glob=re.search(r"[*?]", path.outline("")) is not None)


def read_powershell(found: Invocation, given: Arguments) -> None:
    """PowerShell runs a file, stdin or its arguments."""
    found.script_language = "powershell"
    unread = given.command.words[:0:-1]
    # pwsh takes a bare operand as a file, and powershell as code.
    option = "file" if given.syntax.key == "pwsh" else "command"
    while unread and re.fullmatch(r"(?:--?|/)[A-Za-z?]+", unread[-1].text):
        name = unread.pop().text.lower().lstrip("-/")
        if "help".startswith(name) or name == "?" or ("version".startswith(name) and not unread):
            return
        if fitting := [code for code in _POWERSHELL_CODE if code.startswith(name)]:
            option = fitting[0]
            break
        if unread and any(valued.startswith(name) for valued in _POWERSHELL_VALUES):
            value = unread.pop()
            found.folders += [as_path(value)] if name.startswith(("wd", "wo")) else []
    rest = unread[::-1]
    if not rest or rest[0].text == "-":
        found.runs_stdin = True
    elif option == "file":
        script = as_path(rest[0])
        found.interprets = [script]
        found.code_finder = partial(script_in, script, "powershell", tuple(rest[1:]))
    elif option.startswith("e"):
        found.interprets = rest[:1]
        try:
            found.script = Word(b64decode(rest[0].text).decode("utf-16-le"))
        except ValueError:
            found.opaque = [rest[0].text]
    else:
        found.interprets = rest
        found.script = joined(rest)


def read_cmd(found: Invocation, given: Arguments) -> None:
    """cmd runs the rest of its command line, less a first quote and the last.

    Its caller puts quotes around each argument that has a space, and escapes nothing.
    """
    found.script_language = "cmd"
    words = given.command.words
    start = next((at for at, w in enumerate(words) if re.fullmatch("//?[ckCK]", w.text)), None)
    if start is None:
        found.runs_stdin = True
        return
    found.interprets = words[start + 1 :]
    line = joined([_as_passed(word) for word in found.interprets])
    text = line.text
    if text.startswith('"') and not re.match(r'(?i)"[^"&<>()@^|]+\.(?:exe|bat|cmd)"[^"]*$', text):
        text = "".join(text[1:].rsplit('"', 1))
    # Each unknown part becomes a variable that cmd does not know either.
    parts = sorted(line.unknown, key=len, reverse=True)
    variables = {part: "%_" + re.sub(r"\W", "_", part.strip("${}%")) + "%" for part in parts}
    if parts:
        text = re.sub("|".join(map(re.escape, parts)), lambda part: variables[part[0]], text)
    found.script = line._replace(text=text, unknown=tuple(variables.values()))


def _as_passed(word: Word) -> Word:
    text = re.sub("^//(?=[A-Za-z]$)", "/", word.text)
    needs_quotes = re.search(r"\s", re.sub(r'"[^"]*+"', "", word.outline("x")))
    return word._replace(text=f'"{text}"' if needs_quotes else text)


def _switches_and_paths(words: Sequence[Word]) -> tuple[set[str], list[Word]]:
    """The switches, in lower case, and the paths that come before those that take values."""
    switches: set[str] = set()
    paths = []
    for word in words:
        if switch := re.fullmatch(_SWITCH, word.text):
            switches.add(switch[1].lower())
        elif not switches & {"xd", "xf"}:
            paths.append(as_path(word))
    return switches, paths


def read_robocopy(found: Invocation, given: Arguments) -> None:
    """robocopy merges a folder into another. To mirror it, it deletes what only the other has."""
    switches, paths = _switches_and_paths(given.command.words[1:])
    if len(paths) < 2 or "l" in switches:
        return
    source, target, *names = paths
    found.files += [("read", below(source, name)) for name in names] or [("read", source)]
    found.files += [("write", below(target, name)) for name in names] or [("write", target)]
    if switches & {"mir", "purge"}:
        found.files += [("delete", below(target, n)) for n in names or [Word("*", is_glob=True)]]


def read_xcopy(found: Invocation, given: Arguments) -> None:
    switches, paths = _switches_and_paths(given.command.words[1:])
    if paths and "l" not in switches:
        found.files += [("read", paths[0]), ("write", paths[1] if paths[1:] else Word("."))]


def read_forfiles(found: Invocation, given: Arguments) -> None:
    """forfiles runs a line for each file that it finds, with `@path` or `@file` for the file."""
    words = given.command.words
    values = {switch.text.lower().lstrip("/"): value for switch, value in pairwise(words)}
    if "c" in values:
        levels = "**/" if "s" in _switches_and_paths(words)[0] else ""
        name = Word(levels + values.get("m", Word("*")).text)
        files = below(as_path(values.get("p", Word("."))), name)
        line = re.sub(r"(?i)^cmd(\.exe)? /c ", "", values["c"].text)
        line = re.sub(r"(?i)@(?:path|file|relpath)", lambda _: f'"{files.text}"', line)
        found.script, found.script_language = derived(line, values["c"], files), "cmd"
