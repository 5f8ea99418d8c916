"""The files and commands that are plain to see in a piece of Python or JavaScript."""

import re
import shlex

from tree_sitter import Node

from curt.actions.action import Word
from curt.actions.shell.invocation import Invocation
from curt.actions.shell.readers.derive import below
from curt.actions.shell.readers.opened import opened_by, prints_a_file
from curt.actions.shell.readers.values import (
    HOME,
    Values,
    arguments_of,
    keyword,
    method_of,
    owner_of,
)
from curt.support import limits
from curt.support.grammars import descendants, parse
from curt.support.uses import Scope

_GRAMMARS = {"python": "python", "javascript": "typescript"}
_DELETES = re.compile(
    r"shutil\.rmtree|os\.(remove|unlink|rmdir|removedirs)|rimraf(\.\w+)?|Deno\.remove(Sync)?"
    r"|(fs|fs\.promises|fs-extra)\.(rm|rmdir|unlink|remove|emptyDir)(Sync)?"
)
_DELETING_METHODS = ("unlink", "rmdir")  # of a `pathlib.Path`
_RUNS = re.compile(
    r"os\.(system|popen)|subprocess\.(run|call|check_call|check_output|Popen|get(status)?output)"
    r"|(child_process|Bun)\.(exec|execFile|spawn)(Sync)?"
)
_CHANGES_FOLDER = ("os.chdir", "process.chdir", "Deno.chdir")


def read_inline(found: Invocation, code: str, language: str) -> None:
    nodes = list(descendants(parse(_GRAMMARS[language], code)))
    scope = Scope(nodes)
    values = Values(nodes, scope)
    folder: Word | None = None
    size = 0  # of the lines so far
    for call in nodes:
        if call.type not in ("call", "call_expression"):
            continue
        if size > limits.COMMAND_CHARACTERS:
            raise limits.too_large("what its inline code runs", limits.COMMAND_CHARACTERS)
        name = scope.name_of(call.child_by_field_name("function"))
        arguments = arguments_of(call)
        first = arguments[0] if arguments else keyword(call, "path") or keyword(call, "args")
        if first and _DELETES.fullmatch(name):
            found.files += [("delete", _path(each, folder)) for each in values.of(first)]
        elif not arguments and method_of(call) in _DELETING_METHODS:
            found.files += [("delete", _path(each, folder)) for each in values.of(owner_of(call))]
        elif first and name in _CHANGES_FOLDER:
            folder = _path(values.of(first)[0], folder)
        elif first and _RUNS.fullmatch(name):
            cwd = keyword(call, "cwd")
            own_folder = _path(values.of(cwd)[0], folder) if cwd else folder
            for line in _lines(first, arguments[1:], values):
                size += len(line)
                found.scripts.append(
                    Word(f"cd {_quote(own_folder)}; {line}" if own_folder else line)
                )
        elif opened := opened_by(call, scope, values):
            for path, mode in opened:
                _add_opened(found, _path(path, folder), mode)
        elif prints_a_file(call, scope, values):
            found.prints_files = True
    found.hides_failure = bool(found.scripts)


def _add_opened(found: Invocation, file: Word, mode: str) -> None:
    """To write a file that was read before is to edit it, which loses nothing."""
    if "w" in mode and ("read", file) not in found.files:
        found.overwrites.append(file)
    if "r" in mode:
        found.files.append(("read", file))
    if not set(mode).isdisjoint("wax+"):
        found.files.append(("write", file))


def _path(word: Word, folder: Word | None) -> Word:
    """Code does not expand `~` unless it asks to."""
    if word.text.startswith(HOME):
        return word._replace(text="~" + word.text.removeprefix(HOME))
    if word.text.startswith("~"):
        word = word._replace(text=f"./{word.text}")
    return below(folder, word) if folder and word.text[:1] not in ("/", "$") else word


def _lines(first: Node, others: list[Node], values: Values) -> list[str]:
    """The lines of shell that a call may amount to, if its program is known."""
    words = values.items(first)
    if words is None and others and (more := values.items(others[0])) is not None:
        words = values.of(first)[:1] + more  # as in `spawn("git", ["push"])`
    if words is None:
        lines = [each.text for each in values.of(first)]
    else:
        lines = [" ".join(map(_quote, words))]
    programs = [(line.split() or ["$"])[0].rpartition("/")[2] for line in lines]
    return [line for line, program in zip(lines, programs, strict=True) if "$" not in program]


def _quote(word: Word) -> str:
    """The word as a shell would need it written, with its unknown parts as variables."""
    text = re.sub(r"^~(?=/|$)", HOME, word.text)
    parts = re.split(r"(\$\{\w+\}|[*?])" if word.is_glob else r"(\$\{\w+\})", text)
    quoted = ""
    for at, part in enumerate(parts):
        if at % 2:
            quoted += f'"{part}"' if part.startswith("$") else part
        elif part:
            quoted += shlex.quote(part)
    return quoted or "''"
