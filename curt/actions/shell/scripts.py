"""Finds the language of a file that is run by its path."""

import posixpath
import re
from collections.abc import Iterable

from curt.actions.action import Source, Word
from curt.actions.shell.code import Code, Files
from curt.actions.shell.commands import invoke

# The language of a file that has no `#!` line.
_BY_SUFFIX = {
    **dict.fromkeys(("", ".sh", ".bash", ".zsh"), "shell"),
    ".ps1": "powershell",
    ".bat": "cmd",
    ".cmd": "cmd",
    ".py": "python",
    **dict.fromkeys((".js", ".mjs", ".cjs", ".ts", ".mts"), "javascript"),
}


def executable_in(file: Word, arguments: tuple[Word, ...], files: Files) -> Iterable[Code]:
    """The code of a file that is run as a program. Its first line says what runs it."""
    found = files.script(file)
    if found is None:
        return []
    if not found.text.startswith("#!"):
        language = _BY_SUFFIX.get(posixpath.splitext(found.path)[1].lower())
        return [Code(found.text, Source(found.path), language, arguments)] if language else []
    first_line = found.text.partition("\n")[0].removeprefix("#!")
    interpreter = re.sub(r"^\s*\S*/env\s+(-S|--split-string=?)?", "", first_line).split()
    if not interpreter:
        return []
    invocation = invoke([*map(Word, interpreter), Word(found.path), *arguments])
    while invocation.inner and not invocation.code_finder:  # as in `#!/usr/bin/env -S uv run`
        invocation = invoke(invocation.inner[0])
    return invocation.code_finder(files) if invocation.code_finder else []
