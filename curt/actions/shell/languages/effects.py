"""What the calls of libraries do: the files that they touch, and the commands that they equal."""

import posixpath
import re
from typing import Literal, NamedTuple

from curt.actions.action import Source, Word
from curt.actions.shell.languages.databases import Databases
from curt.actions.shell.languages.project import Project
from curt.actions.shell.languages.services import service_command
from curt.actions.shell.languages.values import (
    Call,
    Foreign,
    Items,
    Record,
    Value,
    as_line,
    as_path,
    choices_of,
    is_plain,
    items_of,
    joined_path,
    located,
    quoted,
    spread,
    text_of,
    vague,
    wildcard,
    wildcards_in,
    without_marks,
)
from curt.model.calls import FileOp

FileUse = Literal["read", "print", "write", "overwrite", "delete"]


class FileEffect(NamedTuple):
    use: FileUse
    path: Word
    source: Source

    @property
    def op(self) -> FileOp:
        if self.use in ("read", "print"):
            return "read"
        return "write" if self.use in ("write", "overwrite") else "delete"


class LineEffect(NamedTuple):
    """A line of shell that the code runs, or that would do what the code does."""

    line: str
    folder: str  # as text in code. Empty for the folder that the program started in
    environment: tuple[tuple[str, str], ...]
    is_shown: bool  # what it prints is in the program's own output
    source: Source


Effect = FileEffect | LineEffect

_DELETES = re.compile(
    r"shutil\.rmtree|os\.(remove|unlink)|rimraf(\.\w+)?|Deno\.remove|fs\.(rm|unlink|remove)"
    r"|Path\.unlink|del(\.delete\w+)?"
)
_REMOVES_EMPTY_FOLDER = re.compile(r"os\.(rmdir|removedirs)|(fs|Path)\.rmdir")
_RUNS = re.compile(
    r"os\.(system|popen)|subprocess\.(run|call|check_call|check_output|Popen|get(status)?output)"
    r"|asyncio\.create_subprocess_shell|(child_process|Bun)\.(exec|execFile|spawn)"
    r"|execa(\.execa(Command)?)?|((zx|execa|bun|Bun)\.)?\$|shelljs\.exec|cross-spawn(\.sync)?"
)
# Functions whose first arguments are the operands of a command.
_COMMANDS = {
    r"os\.(rename|renames|replace)|shutil\.move": "mv",
    r"(fs|Deno)\.(rename|move)|Path\.(rename|replace)": "mv",
    r"shutil\.copy(2|file)?|(fs|Deno)\.copyFile": "cp",
    r"shutil\.copytree|fs\.(cp|copy)": "cp -r",
}
# The functions behind the commands that only a person may run, and those that run any command.
_CURT_FUNCTIONS = {
    r"curt_cli\.commands\.allow\..*|curt\.recorder\.exceptions\.grant": "curt allow",
    r"curt_cli\.commands\.ack\..*|curt\.store\.acknowledgements\..*editing": "curt ack",
}
_CURT_ENTRY = re.compile(r"curt_cli\.(main|__main__\.main|app\.(run_app|build_app\(\)))")
_INTERPRETERS = {"runpy.run_path": "python", "child_process.fork": "node"}
_CHANGES_FOLDER = ("os.chdir", "process.chdir", "Deno.chdir", "shelljs.cd", "zx.cd")
_OPENS = ("open", "io.open", "codecs.open", "Path.open")
_MODES = {
    r"(fs|Deno)\.read(Text)?File|Path\.read_(text|bytes)": "r",
    r"(fs|Deno)\.(write(Text)?File|truncate)|Path\.write_(text|bytes)|os\.truncate|Bun\.write": "w",
    r"fs\.appendFile": "a",
}
_PRINTS = re.compile(r"print|pprint\.pprint|console\.(log|error)|(sys|process)\.stdout\.write")
_PARSES = re.compile(r"json\.(loads?|dumps)|JSON\.\w+|yaml\.(safe_)?load")
# The text of a file, or a part of it.
_CONTENTS = re.compile(
    r"open\(\)(\.(read(lines?)?|r?strip|trim|decode|toString|splitlines|get)\(\)|\.[^.()]+)*"
)


class Effects:
    """The growing list of what one program does."""

    def __init__(self, project: Project, environment: Record, listed_in: dict[int, str]) -> None:
        self._listed_in = listed_in
        self.found: list[Effect] = []
        self._project = project
        self._environment = environment
        self._databases = Databases()
        self._folder = ""
        self._read: set[Word] = set()
        self._function, self._place = "", Source("")  # of the call at hand

    def add(self, function: Foreign, call: Call, place: Source, is_last: bool) -> Value:
        """Add what one call does, and return its result."""
        name, first = function.name, call.get(0, "path", "file", "args", "src")
        self._function, self._place = name, place
        if name in _OPENS:
            return self._open(first, call.get(1, "mode") or "r")
        if mode := _look_up(_MODES, name):
            return self._open(first, "a" if call.option("flag") in ("a", "ax", "wx") else mode)
        if _PARSES.fullmatch(name) and _file_in(first):
            return first
        if _PRINTS.fullmatch(name):
            for path in filter(None, map(_file_in, call.arguments)):
                self._file("print", path)
        elif name in _CHANGES_FOLDER:
            self._folder = self._in_folder(choices_of(first)[0])
        elif name in _INTERPRETERS and isinstance(first, str):
            self._run(
                Items([_INTERPRETERS[name], first, *items_of(call.get(1) or Items([])).values]),
                Call([], {}),
            )
        elif command := _look_up(_CURT_FUNCTIONS, name):
            self._line(command)
        elif _CURT_ENTRY.fullmatch(name):
            self._run_curt(first)
        elif name == "runpy.run_module" and first in ("curt", "curt_cli"):
            self._run_curt(None)
        elif _RUNS.fullmatch(name):
            self._run(first, call)
        elif not self._change_files(function, first, call):
            self._use_service(function.called(call), is_last)
        return function.called(call)

    def _change_files(self, function: Foreign, first: Value, call: Call) -> bool:
        name = function.name
        if _REMOVES_EMPTY_FOLDER.fullmatch(name):
            if self._place.path and not call.option("recursive"):
                self._command(["rmdir", text_of(first)])
            else:
                self._file("delete", first)
        elif _DELETES.fullmatch(name):
            for path in first.values if isinstance(first, Items) else [first]:
                self._file("delete", path)
        elif name.endswith((".unlink", ".rmdir")) and not call.arguments:
            self._file("delete", function)
        elif name == "fs.emptyDir":
            self._file("delete", joined_path(first, wildcard(0, "*")))
        elif name in ("shelljs.rm", "shelljs.mv", "shelljs.cp"):
            self._line(" ".join([name[-2:], *(as_line(text_of(word)) for word in call.arguments)]))
        elif program := _look_up(_COMMANDS, name):
            self._transfer(program, text_of(first), text_of(call.get(1, "dst", "target")))
        else:
            return False
        return True

    def _transfer(self, program: str, source: str, target: str) -> None:
        """Copy or move a file, or each file of a listing."""
        folder, name = posixpath.split(target)
        if wildcards_in(name) and name == posixpath.basename(source) and source != target:
            target = f"{folder or '.'}/"
        if as_path(source).outline("") or as_path(target).outline(""):
            self._command([*program.split(), source, vague(target)])

    def _use_service(self, result: Foreign, is_last: bool) -> None:
        given = result.calls[-1].get(0, "query", "sql", "text")
        path = _file_in(given)
        if is_plain(path) and path.endswith(".sql") and (file := self._project.file(path)):
            given = without_marks(file.text)
        service = service_command(result)
        for words in [service] if service else self._databases.commands(result, given, is_last):
            spread(lambda *chosen: self._command(list(map(text_of, chosen))), *words)

    # Files

    def _in_folder(self, path: Value) -> str:
        text = located(text_of(path), self._listed_in)
        starts_unknown = as_path(text).text.startswith("$")
        return (
            text if starts_unknown or not self._folder else text_of(joined_path(self._folder, text))
        )

    def _file(self, use: FileUse, path: Value) -> None:
        for choice in choices_of(path):
            if choice is not None:
                self.found.append(FileEffect(use, as_path(self._in_folder(choice)), self._place))

    def _open(self, path: Value, mode: Value) -> Value:
        """Open a file. Writing one that was read before is an edit, and no overwrite."""
        mode = mode if is_plain(mode) else "r+"
        for choice in choices_of(path):
            word = as_path(self._in_folder(choice))
            if word.computed or not word.text:
                continue
            if "r" in mode:
                self._read.add(word)
                self._file("read", choice)
            if not set(mode).isdisjoint("wax+"):
                self._file(
                    "overwrite" if "w" in mode and word not in self._read else "write", choice
                )
        return Foreign("open()", (Call([path], {}),), wildcards_in(path))

    # Commands

    def _run(self, first: Value, call: Call) -> None:
        if isinstance(first, Foreign) and first.name == "shell line":
            first = first.calls[0].get(0)
        elif isinstance(call.get(1), Items):  # as in `spawn("git", ["push"])`
            first = Items([first, *call.get(1).values])
        if isinstance(first, Items):
            spread(lambda *words: self._command(list(map(text_of, words)), call), *first.values)
        else:
            self._line(as_line(text_of(first)), call)

    def _run_curt(self, arguments: Value | None) -> None:
        """Run curt from Python. If it is given no list, its arguments are not known."""
        if isinstance(arguments, Items):
            self._run(Items(["curt", *arguments.values]), Call([], {}))
        else:
            self._line('curt "$CURT_ARGUMENTS"')

    def _command(self, words: list[str], call: Call | None = None) -> None:
        self._line(" ".join(quoted(located(word, self._listed_in)) for word in words), call)

    def _line(self, line: str, call: Call | None = None) -> None:
        """Add a line of shell, if its program is known."""
        if "$" in (line.split() or ["$"])[0].rpartition("/")[2]:
            return
        if call and isinstance(stdin := call.option("input"), str):
            line = f"{{ {line}; }} <<< {quoted(stdin)}"
        cwd, given = (call.option("cwd"), call.option("env")) if call else (None, None)
        variables = (given if isinstance(given, Record) else self._environment).fields
        environment = tuple(
            (name, value)
            for name, value in variables.items()
            if name.isidentifier() and is_plain(value)
        )
        is_shown = _shows_output(self._function, call or Call([], {}))
        for choice in choices_of(cwd):
            folder = self._folder if choice is None else self._in_folder(choice)
            self.found.append(LineEffect(line, folder, environment, is_shown, self._place))


def _look_up(table: dict[str, str], name: str) -> str:
    return next((value for pattern, value in table.items() if re.fullmatch(pattern, name)), "")


def _shows_output(function: str, call: Call) -> bool:
    if function in ("os.system", "subprocess.run", "subprocess.call", "subprocess.check_call"):
        return not call.option("capture_output", "stdout")
    return bool(call.option("stdio") == "inherit")


def _file_in(value: Value) -> Value:
    """The path of the file whose text the value is, or None."""
    is_text = isinstance(value, Foreign) and _CONTENTS.fullmatch(value.name)
    return value.calls[0].get(0) if is_text and value.calls else None
