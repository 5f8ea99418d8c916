"""Which file a command runs as a script, in which language, and whether it is worth following."""

import posixpath
import re
import sys
from collections.abc import Iterable

from curt.actions.action import Source, Word
from curt.actions.shell.code import Code, Files, script_in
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
# What is sourced for its variables is likely to hold secrets, so its text is not asked for.
_SETTINGS = r"(?i)^\.|(^|[._-])env(rc)?($|\.(?!sh$))|secret|credential|token|passw"
_PYTHON_TOOLS = (
    "pytest pip build mypy ruff black isort flake8 pylint coverage tox nox twine django flask"
    " uvicorn gunicorn celery alembic sphinx mkdocs pre_commit virtualenv poetry uv"
)


def is_installed(path: str, site: Site) -> bool:
    """Whether a file belongs to an installed program, and so is not worth following."""
    checkout = site.checkout_of(path)
    if checkout and site.holds(checkout, path):
        return re.search(_INSTALLED, path[len(checkout) :]) is not None
    return bool(re.match(_SYSTEM_FOLDERS, path) or re.search(_INSTALLED, path))


def may_hold_secrets(file: Word) -> bool:
    return re.search(_SETTINGS, posixpath.basename(file.text)) is not None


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


def module_in(module: Word, arguments: tuple[Word, ...], files: Files) -> list[Code]:
    """The code that `python -m` runs, if the module is the project's own."""
    package = module.text.partition(".")[0]
    is_known = package in sys.stdlib_module_names or package in _PYTHON_TOOLS.split()
    if is_known or module.computed or not package.isidentifier():
        return []
    stem = module.text.replace(".", "/")
    for name in (f"{stem}.py", f"{stem}/__main__.py", f"src/{stem}.py", f"src/{stem}/__main__.py"):
        if code := script_in(Word(name), "python", arguments, files):
            return code
    return []
