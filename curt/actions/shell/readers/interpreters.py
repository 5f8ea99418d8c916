"""Where a shell or an interpreter gets its code: an option, a file, stdin, or keys sent to it."""

import posixpath
import re
import sys
from functools import partial

from curt.actions.action import Source, Word
from curt.actions.shell.code import Code, Files, script_in
from curt.actions.shell.invocation import Arguments, Invocation
from curt.actions.shell.readers.derive import derived
from curt.actions.shell.readers.row import STDIN, run_file

_PARSED_LANGUAGES = ("python", "javascript")

# What is sourced for its variables is likely to hold secrets, so its text is not asked for.
_SETTINGS = r"(?i)^\.|(^|[._-])env(rc)?($|\.(?!sh$))|secret|credential|token|passw"
_PYTHON_TOOLS = (
    "pytest pip build mypy ruff black isort flake8 pylint coverage tox nox twine django flask"
    " uvicorn gunicorn celery alembic sphinx mkdocs pre_commit virtualenv poetry uv"
)

_KEYS = {"Enter": "\n", "C-m": "\n", "C-j": "\n", "KPEnter": "\n", "Space": " "}
_OTHER_KEY = r"[CMS]-\S+|F\d+|Escape|Tab|BTab|BSpace|Up|Down|Left|Right|Home|End|[NP]Page"


def read_shell(found: Invocation, given: Arguments) -> None:
    """A shell runs a line, a file or stdin. With `-c` the line is its first operand."""
    first = given.operands[0] if given.operands else None
    if given.has("-c"):
        found.script = first
        found.interprets = given.operands[:1]
    elif first and first.text not in STDIN and not given.has("-s"):
        found.files.append(("read", first))
        found.interprets = [first]
        run_file(found, given.operands)
        words = given.command.words
        options = tuple(words[1 : words.index(first, 1)])
        arguments = _words_after(first, given)
        found.code_finder = partial(script_in, first, "shell", arguments, options=options)
    else:
        found.runs_stdin = True


def read_source(found: Invocation, given: Arguments) -> None:
    if given.operands and given.operands[0].text in STDIN:
        found.runs_stdin = True
    elif given.operands:
        file = given.operands[0]
        found.interprets = [file]
        if not re.search(_SETTINGS, posixpath.basename(file.text)):
            arguments = _words_after(file, given)
            found.code_finder = partial(script_in, file, "shell", arguments, is_sourced=True)


def _words_after(script: Word, given: Arguments) -> tuple[Word, ...]:
    words = given.command.words
    return tuple(words[words.index(script, 1) + 1 :])


def read_code(found: Invocation, given: Arguments) -> None:
    """An interpreter runs the code in its arguments, or else a script or stdin."""
    by_role = given.operands_by_role()
    code = given.values_in("code") + [word for role, word in by_role if role == "code"]
    if code:
        found.interprets = code
        arguments = [word for word in given.rest or given.operands if word not in code]
        _read_text(found, "\n".join(word.text for word in code), given, arguments)
    elif modules := given.values_in("module"):
        found.code_finder = partial(_module_in, modules[0], tuple(given.rest[1:]))
    else:
        _read_script(found, given, given.operands[0] if given.operands else Word("-"))


def _module_in(module: Word, arguments: tuple[Word, ...], files: Files) -> list[Code]:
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


def read_bun(found: Invocation, given: Arguments) -> None:
    """bun is an interpreter whose first operand may also be a subcommand or a package's script."""
    if given.values_in("code"):
        read_code(found, given)
    elif given.operands and re.search(r"^-$|^<\(|\.[cm]?[jt]sx?$", given.operands[0].text):
        words = given.command.words
        _read_script(found, given, given.operands[0])
        run_file(found, words[words.index(given.operands[0]) :])


def read_uv_run(found: Invocation, given: Arguments) -> None:
    """`uv run` gives a Python file, or stdin, to Python."""
    name = given.rest[0].text if given.rest else ""
    if name == "-" or name.endswith(".py") or (name and given.has("-s --script")):
        found.inner = [[Word("python"), *given.rest]]
    elif not given.values_in("module"):
        read_entry_point(found, given)


def read_entry_point(found: Invocation, given: Arguments) -> None:
    """A command in a Python project's environment may be one that the project declares."""
    name = given.rest[0].text if given.rest else ""
    if re.fullmatch(r"(?!python)[\w-]+", name) and name not in _PYTHON_TOOLS.split():
        found.code_finder = partial(_entry_point_in, name, tuple(given.rest[1:]))


def _entry_point_in(name: str, arguments: tuple[Word, ...], files: Files) -> list[Code]:
    file = files.nearest("pyproject.toml")
    entry = rf"""(?m)^["']?{name}["']? *= *["']([\w.]+):(\w+)([\w.]*)["']"""
    if file is None or not (found := re.search(entry, file.text)):
        return []
    module, member, attributes = found.groups()
    text = f"from {module} import {member}; {member}{attributes}()"
    return [Code(text, Source(file.path), "python", arguments)]


def _read_script(found: Invocation, given: Arguments, script: Word) -> None:
    if script.text not in STDIN:
        found.interprets = [script]
        if language := given.program.language:
            found.code_finder = partial(script_in, script, language, _words_after(script, given))
        return
    found.interprets_stdin = True
    found.prints_stdin = False
    if given.stdin:
        _read_text(found, given.stdin, given, given.rest[1:])


def _read_text(found: Invocation, code: str, given: Arguments, arguments: list[Word]) -> None:
    if given.program.language in _PARSED_LANGUAGES:
        from curt.actions.shell.languages.inline import read_inline  # few commands have such code

        read_inline(found, code, given.program.language, arguments)


def read_tmux(found: Invocation, given: Arguments) -> None:
    """The keys that tmux sends count as a line of shell, if Enter is among them."""
    keys = [
        word
        for word in given.operands
        if not re.fullmatch(_OTHER_KEY, word.text) or word.text in _KEYS
    ]
    typed = "".join(_KEYS.get(word.text, word.text) for word in keys)
    _enter(found, derived(typed, *keys))


def read_screen(found: Invocation, given: Arguments) -> None:
    """`screen -X` takes one of screen's commands, of which `stuff` types its text."""
    if not given.has("-X"):
        return
    found.inner = []
    if len(given.rest) > 1 and given.rest[0].text == "stuff":
        keys = given.rest[1]
        _enter(found, keys._replace(text=re.sub(r"\\[nr]|\^M|\r", "\n", keys.text)))


def _enter(found: Invocation, keys: Word) -> None:
    """Run what was typed before the last Enter."""
    if line := keys.text.rpartition("\n")[0].strip():
        found.script = keys._replace(text=line)
