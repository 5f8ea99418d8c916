"""A file that is run by its path: its language, and whether it is worth following."""

import posixpath
import re
from collections.abc import Iterable

from curt.actions.action import Source, Word
from curt.actions.shell.code import Code, Files
from curt.actions.shell.commands import invoke
from curt.model.site import Site

# The language of a file that has no `#!` line.
_BY_SUFFIX = {
    **dict.fromkeys(("", ".sh", ".bash", ".zsh"), "shell"),
    ".ps1": "powershell",
    ".bat": "cmd",
    ".cmd": "cmd",
    ".py": "python",
    **dict.fromkeys((".js", ".mjs", ".cjs", ".ts", ".mts"), "javascript"),
}

# Programs that were installed or generated do what their names say, and many are large.
_SYSTEM_FOLDERS = r"/(usr|s?bin|lib\w*|opt|nix|snap|etc|Applications|Library|System)/"
_INSTALLED = (
    r"(?i)(^|/)("
    r"(node_modules|(site|dist)-packages|\.?venv[^/]*|\.?env/(bin|scripts)|\w*conda\d?|\.tox|\.nox"
    r"|\.(nvm|cargo|pyenv|rbenv|asdf|sdkman|volta|bun|deno|yarn|local/bin)|target/(debug|release))/"
    r"|((gradlew|mvnw|activate)(\.\w+)?|configure|config\.status|libtool|.*\.exe)$)"
)


def is_installed(path: str, site: Site) -> bool:
    """Whether a file belongs to an installed program, and so is not worth following."""
    checkout = site.checkout_of(path)
    if checkout and site.holds(checkout, path):
        return re.search(_INSTALLED, path[len(checkout) :]) is not None
    return bool(re.match(_SYSTEM_FOLDERS, path) or re.search(_INSTALLED, path))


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
