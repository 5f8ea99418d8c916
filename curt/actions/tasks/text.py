"""What the readers of task files share: unknown values, places in a file, and a limit on work."""

import re
from collections.abc import Iterator

from curt.actions.action import Source, Word
from curt.actions.shell.code import Code, TextFile
from curt.actions.shell.invocation import program_name
from curt.actions.shell.programs.table import syntax_of
from curt.errors import LimitError

_MOST_STEPS = 20_000
_MOST_CHARACTERS = 4_000_000
_DEEPEST = 40
_MOST_OUTPUTS = 50
SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "ash")
_UNKNOWN = re.compile(r"\$\{\w+:\?\}")


# A `{{ template }}`, as just and mise write it.
TEMPLATE = r"\{\{((?:(?!\{\{).)*?)\}\}"


def unknown(name: str) -> str:
    """Shell text for a value that is not known. It is never empty, so `rm -r X/` is not `/`."""
    return "${" + re.sub(r"^(?=\d|$)|\W", "_", name, flags=re.ASCII) + ":?}"


def has_unknown(text: str) -> bool:
    return _UNKNOWN.search(text) is not None


def text_of(word: Word) -> str:
    """A word of the call, as text to put in a task's commands."""
    return word.outline(unknown("argument"))


def word_of(text: str) -> Word:
    """A value from a task's file, as an argument or in the environment."""
    parts = tuple(dict.fromkeys(_UNKNOWN.findall(text)))
    return Word(text, computed=bool(parts), unknown=parts)


def shell_options(words: list[str]) -> tuple[Word, ...]:
    """The options in a command that starts a shell, such as `env bash -eu -c`."""
    at = next((at for at, word in enumerate(words) if program_name(word) in SHELLS), 0)
    return tuple(map(Word, words[at + 1 :]))


def script(text: str, source: Source) -> Code:
    """A task's script, in the language that its `#!` line names, or else the shell's."""
    if not text.startswith("#!"):
        return Code(text, source)
    words = text.partition("\n")[0].removeprefix("#!").split()
    for word in words:
        if program_name(word) in SHELLS:
            return Code(text, source, options=shell_options(words))
        if language := syntax_of(program_name(word)).program.language:
            return Code(text, source, language)
    return unknown_step("script", source)


def unknown_step(name: str, source: Source) -> Code:
    """A step that does run, but whose commands were not found."""
    return Code(unknown(name), source)


def strings_in(value: object) -> list[str]:
    """The strings of a field that may hold one, or a list of them."""
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, str)]


def line_of(file: TextFile, *patterns: str) -> int:
    """The line where the last pattern is found. Each is looked for after the one before it."""
    position = 0
    for pattern in patterns:
        if found := re.compile(pattern, re.MULTILINE).search(file.text, position):
            position = found.start()
    return file.text.count("\n", 0, position) + 1


def logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line with its number. A line that ends in a backslash includes the next."""
    parts: list[str] = []
    for number, line in enumerate([*text.replace("\r\n", "\n").split("\n"), ""], 1):
        parts.append(line)
        if (len(line) - len(line.rstrip("\\"))) % 2 == 0:
            yield number - len(parts) + 1, "\n".join(parts)
            parts = []


class Outputs:
    """Values that a task's file gets from commands, as with make's `$(shell)`.

    Each is unknown to the file's reader. A step that uses one first sets it as a variable, so
    curt's reading of the shell works out what it can: `pwd`, `mktemp` or the files of a `find`.
    """

    def __init__(self) -> None:
        self._names: dict[str, str] = {}  # by command

    def of(self, command: str) -> str:
        if program := re.match(r"\s*(?:which|command -v) ([\w.+-]+)(\s|$)", command):
            return program[1]
        if command not in self._names and (len(self._names) == _MOST_OUTPUTS or "\n" in command):
            return unknown("output")
        return unknown(self._names.setdefault(command, f"output_{len(self._names) + 1}"))

    def before(self, step: str) -> str:
        """A step's text, after the assignments of the values that it uses."""
        for command, name in reversed(self._names.items()):  # a later one may use an earlier one
            if f"${{{name}:?}}" in step:
                step = f"{name}=$( {command} ) || :; {step}"
        return step


class Budget:
    """Stops a file whose variables or tasks refer to each other without end."""

    def __init__(self) -> None:
        self._steps = 0
        self._characters = 0

    def spend(self, depth: int = 0, characters: int = 0, steps: int = 1) -> None:
        self._steps += steps
        self._characters += characters
        if depth > _DEEPEST or self._steps > _MOST_STEPS or self._characters > _MOST_CHARACTERS:
            raise LimitError("its tasks expand to more than can be read")
