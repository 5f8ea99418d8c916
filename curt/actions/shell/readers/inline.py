"""The files and commands that are plain to see in a piece of Python or JavaScript."""

import re
import shlex

from tree_sitter import Node

from curt.actions.action import Word
from curt.actions.shell.invocation import Invocation
from curt.actions.shell.readers.derive import below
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

_OPENS = ("open", "io.open", "codecs.open")
_FILE_FUNCTION = re.compile(
    r"(?:fs|fs\.promises|fs-extra|Deno)\.(read|write|append)(?:Text)?File(?:Sync)?"
)
_MODES = {"read": "r", "write": "w", "append": "a"}
_PATH_METHODS = {"read_text": "r", "read_bytes": "r", "write_text": "w", "write_bytes": "w"}

_PRINTS = re.compile(r"print|pprint\.pprint|console\.(log|error)|(sys|process)\.stdout\.write")
# The results of these still show the text of their first argument, or of the method's object.
_KEEPING_FUNCTIONS = re.compile(r"str|String|json\.(loads?|dumps)|JSON\.\w+|yaml\.(safe_)?load")
_KEEPING_METHODS = re.compile(r"read(lines?)?|r?strip|trim|decode|toString|splitlines|get")
_LONGEST_CHAIN = 20


def read_inline(found: Invocation, code: str, language: str) -> None:
    """Add the files that the code opens or deletes, and the commands that it runs."""
    nodes = list(descendants(parse(_GRAMMARS[language], code)))
    scope = Scope(nodes)
    values = Values(nodes, scope)
    folder: Word | None = None
    size = 0  # of the lines of shell found so far
    for call in nodes:
        if call.type not in ("call", "call_expression"):
            continue
        if size > limits.COMMAND_CHARACTERS:
            raise limits.too_large("what its inline code runs", limits.COMMAND_CHARACTERS)
        name = scope.name_of(call.child_by_field_name("function"))
        arguments = arguments_of(call)
        first = arguments[0] if arguments else keyword(call, "path") or keyword(call, "args")
        if first and _DELETES.fullmatch(name):
            found.files += [("delete", _path(path, folder)) for path in values.of(first)]
        elif not arguments and method_of(call) in _DELETING_METHODS:
            found.files += [("delete", _path(path, folder)) for path in values.of(owner_of(call))]
        elif first and name in _CHANGES_FOLDER:
            folder = _path(values.of(first)[0], folder)
        elif first and _RUNS.fullmatch(name):
            cwd = keyword(call, "cwd")
            start = _path(values.of(cwd)[0], folder) if cwd else folder
            for line in _lines(first, arguments[1:], values):
                size += len(line)
                found.scripts.append(Word(f"cd {_quote(start)}; {line}" if start else line))
        elif opened := _opened_by(call, scope, values):
            for path, mode in opened:
                _add_opened(found, _path(path, folder), mode)
        elif _prints_a_file(call, scope, values):
            found.prints_files = True
    found.hides_failure = bool(found.scripts)


def _add_opened(found: Invocation, file: Word, mode: str) -> None:
    """Add a file that is opened. Writing one that was read before is an edit, not an overwrite."""
    if "w" in mode and ("read", file) not in found.files:
        found.overwrites.append(file)
    if "r" in mode:
        found.files.append(("read", file))
    if not set(mode).isdisjoint("wax+"):
        found.files.append(("write", file))


def _path(word: Word, folder: Word | None) -> Word:
    """A path in code as a word of shell, under `folder`. A plain `~` is not the home folder."""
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
        lines = [word.text for word in values.of(first)]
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
        if at % 2:  # a variable or a wildcard
            quoted += f'"{part}"' if part.startswith("$") else part
        elif part:
            quoted += shlex.quote(part)
    return quoted or "''"


def _opened_by(call: Node, scope: Scope, values: Values) -> list[tuple[Word, str]]:
    """Each path that the call may open, with a mode as Python's `open` takes it."""
    name = scope.name_of(call.child_by_field_name("function"))
    arguments, method = arguments_of(call), method_of(call)
    if name in _OPENS:
        path = arguments[0] if arguments else keyword(call, "file")
        mode = _mode(call, arguments[1:], values)
    elif arguments and (function := _FILE_FUNCTION.fullmatch(name)):
        path, mode = arguments[0], _MODES[function[1]]
    elif method in _PATH_METHODS:
        path, mode = owner_of(call), _PATH_METHODS[method]
    elif method == "open":
        path, mode = owner_of(call), _mode(call, arguments, values)
    else:
        return []
    return [(word, mode) for word in values.of(path) if word.text and not word.computed]


def _prints_a_file(call: Node, scope: Scope, values: Values) -> bool:
    name = scope.name_of(call.child_by_field_name("function"))
    printed = arguments_of(call) if _PRINTS.fullmatch(name) else []
    return any(_is_text_of_a_file(argument, scope, values) for argument in printed)


def _mode(call: Node, arguments: list[Node], values: Values) -> str:
    given = arguments[0] if arguments else keyword(call, "mode")
    mode = values.of(given)[0] if given else Word("r")
    return "r+" if mode.computed else mode.text


def _is_text_of_a_file(node: Node | None, scope: Scope, values: Values) -> bool:
    for _ in range(_LONGEST_CHAIN):
        if node is None:
            break
        if node.type in ("call", "call_expression") and _opened_by(node, scope, values):
            return True
        node = _made_from(node, scope, values)
    return False


def _made_from(node: Node, scope: Scope, values: Values) -> Node | None:
    """The expression whose text this one shows, in whole or in part."""
    field = node.child_by_field_name
    match node.type:
        case "identifier":
            return values.given_to(node)
        case "subscript" | "subscript_expression":
            return field("value") or field("object")
        case "await_expression":
            return node.named_children[0] if node.named_children else None
        case "call" | "call_expression":
            if _KEEPING_FUNCTIONS.fullmatch(scope.name_of(field("function"))):
                return next(iter(arguments_of(node)), None)
            if _KEEPING_METHODS.fullmatch(method_of(node)):
                return owner_of(node)
    return None
