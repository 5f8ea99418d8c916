"""One simple command, read with the table of programs: its options, its files, what it runs."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from msgspec import Struct

from curt.actions.action import Command, Word
from curt.actions.shell.programs import PROGRAMS, Program
from curt.model.tools import FileOp

SUPPLIED = Word("{}", computed=True)  # an operand that xargs or find fills in

_TAKING_A_VALUE = ("values", "reads", "writes", "first", "into", "chdir", "module", "inline")
_FILE_ROLES: dict[str, FileOp] = {"read": "read", "write": "write", "delete": "delete"}
_OPTION_OPS: dict[str, FileOp] = {"reads": "read", "writes": "write"}
_FIND_RUNS = ("-exec", "-execdir", "-ok", "-okdir")


class Elsewhere(NamedTuple):
    """A machine or a container, whose paths are not this machine's."""

    host: str
    folder: str | None = None  # where commands start there, if that is given
    mounts: tuple[tuple[Word, str], ...] = ()  # a local path or a volume's name, and its path there
    is_disposable: bool = False  # a container made for this one command


class Invocation(Struct):
    """What one simple command does, as far as its words and its stdin show."""

    command: Command
    files: list[tuple[FileOp, Word]] = []
    folders: list[Word] = []  # where it changes to before it does anything
    inner: list[list[Word]] = []  # the commands that it runs
    script: Word | None = None  # a line of shell that it runs
    runs_stdin: bool = False  # stdin is a shell script
    hides_failure: bool = False
    scripts: list[Word] = []  # further lines of shell, as from `os.system` in inline Python
    opaque: list[str] = []  # code that it runs and that cannot be read, such as PowerShell
    elsewhere: Elsewhere | None = None  # where `inner`, `script` and a script on stdin run
    remote_files: list[tuple[FileOp, str, Word]] = []  # with their host, as in `scp a host:b`
    environment: list[str] = []  # each `NAME=value` that it sets for what it runs
    overwrites: list[Word] = []  # those of its written files whose old text is lost
    statements: list[str] = []  # what a database client is told to run
    # Code that it runs in a language other than the shell: stdin, or this word's text or file.
    interprets_stdin: bool = False
    interprets: list[Word] = []
    prints_files: bool = False  # the text of the files that it reads is in its output
    prints_stdin: bool = False  # and likewise the text of its stdin
    lists: list[Word] | None = None  # the paths that it prints, as globs, if it prints only paths


def program_name(word: str) -> str:
    return posixpath.basename(word.replace("\\", "/")).removesuffix(".exe") or word


def invoke(
    words: Sequence[Word], stdin: str | None = None, listed: Sequence[Word] | None = None
) -> Invocation:
    """`stdin` is the text there, and `listed` the paths there, where either is known.

    The result may be shared, so it must not be changed. Agents repeat most short commands.
    """
    is_short = len(words) <= 8 and sum([len(word.text) for word in words]) <= 200
    return _invoke(tuple(words)) if is_short else _invoke.__wrapped__(tuple(words))


@lru_cache(maxsize=2048)
def _invoke(words: tuple[Word, ...]) -> Invocation:
    scan = _Scan(words)
    found = scan.invocation
    if found.command.program == "find":
        _read_find(found)
    elif not scan.has(scan.program.inert):
        scan.assign_roles()
    else:
        found.inner, found.script = [], None
    return found


def takes_value(path: Sequence[str], option: str) -> bool:
    """`path` is a program and the operands that stand before the option."""
    key = " ".join([path[0] if path[0] in _keys() else path[0].rstrip("0123456789.*"), *path[1:]])
    is_shells_line = option == "-c" and PROGRAMS.get(key, Program()).operands.startswith("script")
    return not is_shells_line and not {option, f"@{option}"}.isdisjoint(_option_roles(key))


@cache
def _option_roles(key: str) -> dict[str, str]:
    """For each option that takes a value, the field that lists it."""
    parent = key.rpartition(" ")[0]
    program = PROGRAMS.get(key, Program())
    own = {name: field for field in _TAKING_A_VALUE for name in getattr(program, field).split()}
    return (_option_roles(parent) if parent else {}) | own


@cache
def _keys() -> frozenset[str]:
    """Every name in the table, and every start of one."""
    split = (name.split() for name in PROGRAMS)
    return frozenset(" ".join(words[:n]) for words in split for n in range(1, len(words) + 1))


class _Scan:
    """Sorts a command's words into options and operands, from left to right."""

    def __init__(self, words: Sequence[Word]) -> None:
        name = program_name(words[0].text)
        self.command = Command(name, list(words))
        self.invocation = Invocation(self.command)
        known = [key for key in (name, name.rstrip("0123456789.")) if key in _keys()]
        self._key = known[0] if known else ""
        self._rest = list(reversed(words[1:]))
        self._operands: list[Word] = []  # those after the subcommand
        self._given: dict[str, Word] = {}
        self._read_words()

    @property
    def program(self) -> Program:
        return PROGRAMS.get(self._key) or Program()

    def has(self, options: str) -> bool:
        return not self.command.options.isdisjoint(options.split())

    def _read_words(self) -> None:
        options_ended = False
        while self._rest:
            word = self._rest.pop()
            if word.text == "--" and not options_ended:
                options_ended = True
                self.command.options.add("--")
            elif word.text.startswith("-") and len(word.text) > 1 and not options_ended:
                self._option(word)
            else:
                self._operand(word)
                # What follows a script or a Python file is theirs.
                options_ended |= self.program.operands.startswith("script") or bool(
                    self.program.module and self._operands
                )

    def _operand(self, word: Word) -> None:
        name, equals, value = word.text.partition("=")
        roles = self.program.operands.split()
        if equals and name in _option_roles(self._key):  # as in `dd of=file`
            self._value(name, word._replace(text=value))
        elif not self._operands and f"{self._key} {word.text}" in _keys():
            self._key += f" {word.text}"
        elif roles[len(self._operands) :][:1] == ["command"] and "inline" not in self._given:
            if not (equals and name.isidentifier()):  # `env A=1 make`
                self._run_rest(word)
        elif not (self._key == "cargo" and word.text.startswith("+")):
            self._operands.append(word)
        else:
            return  # a toolchain, which comes before the subcommand
        self.command.operands.append(word)
        if self.invocation.inner:
            self.command.operands += [w for w in self.invocation.inner[0][1:] if w.text[:1] != "-"]

    def _run_rest(self, program: Word) -> None:
        words, self._rest = [program, *reversed(self._rest)], []
        if self._key == "xargs":
            mark = next((each[3:] for each in self.command.options if each.startswith("-I=")), None)
            words = [w._replace(computed=True) if mark and mark in w.text else w for w in words]
            words += [] if mark else [SUPPLIED]
        self.invocation.inner.append(words)
        self.invocation.hides_failure = self.program.hides_failure

    def _option(self, word: Word) -> None:
        name, equals, value = word.text.partition("=")
        roles = _option_roles(self._key)
        if name.startswith("--") or self.program.long:
            self.command.options.add(name)
            if equals:
                self._value(name, word._replace(text=value))
            elif name in roles or f"@{name}" in roles:
                self._value(name, self._rest.pop() if self._rest else Word(""))
            return
        self.command.options.add(name)
        for position, letter in enumerate(word.text[1:], 2):
            option, attached = f"-{letter}", word._replace(text=word.text[position:])
            self.command.options.add(option)
            if option == "-c" and self.program.operands.startswith("script"):
                continue  # a shell's line is its first operand, wherever that stands
            if option in roles or f"@{option}" in roles:
                self._value(
                    option, attached if attached.text or not self._rest else self._rest.pop()
                )
                return
            if option in self.program.in_place.split():
                if not attached.text and self._rest and self._rest[-1].text in ("", ".bak"):
                    self._rest.pop()  # BSD sed's suffix for the backup
                return

    def _value(self, option: str, value: Word) -> None:
        self.command.options |= {option, f"{option}={value.text}"}
        roles = _option_roles(self._key)
        role = roles.get(option, "")
        self._given[role] = value
        if f"@{option}" in roles and (
            marked := re.fullmatch(r"(?:[\w.-]*=)?@([^;]+).*", value.text)
        ):
            self.invocation.files.append(("read", value._replace(text=marked[1])))
        elif role in _OPTION_OPS:
            self.invocation.files.append((_OPTION_OPS[role], value))
        elif role == "chdir":
            self.invocation.folders.append(value)
        elif role == "inline":
            self.invocation.script = value
        elif role == "module":
            self._run_rest(value)
            self.command.operands += [w for w in self.invocation.inner[0][1:] if w.text[:1] != "-"]

    def assign_roles(self) -> None:
        found, roles, operands = self.invocation, self.program.operands.split(), self._operands
        if roles[:1] == ["script"]:
            self._assign_script()
            return
        if "first" in self._given or (self._key == "chmod" and self.has("-x -w -r")):
            roles = roles[1:]
        if folder := self._given.get("into"):
            operands = [*operands, folder._replace(text=f"{folder.text}/")]
        if self._key == "ln" and len(operands) == 1:
            operands = [*operands, Word(".")]
        for role, word in _spread(roles, operands):
            if role == "into":
                found.files += [("write", each) for each in _copies(operands[:-1], word)]
            elif role in _FILE_ROLES:
                found.files.append((_FILE_ROLES[role], word))
                if role == "read" and self.has(self.program.in_place):
                    found.files.append(("write", word))
        if self._key in ("rsync", "scp"):
            found.files = [each for each in found.files if not re.match(r"[^/]{2,}:", each[1].text)]

    def _assign_script(self) -> None:
        found, first = self.invocation, self._operands[0] if self._operands else None
        if self.has("-c"):
            found.script = first
        elif first and first.text not in ("-", "/dev/stdin") and not self.has("-s"):
            found.files.append(("read", first))
        else:
            found.runs_stdin = not self.has("--version --help")


def _spread(roles: list[str], operands: list[Word]) -> Iterator[tuple[str, Word]]:
    spare = max(len(operands) - len(roles) + 1, 0)
    spread = [r.removesuffix("...") for r in roles for _ in range(spare if "..." in r else 1)]
    return zip(spread, operands, strict=False)


def _copies(sources: list[Word], target: Word) -> list[Word]:
    is_folder = len(sources) > 1 or re.search(r"(^|/)(\.{1,2}|~|)$", target.text)
    if not sources or not is_folder:
        return [target] if sources else []
    return [
        Word(
            posixpath.join(target.text, posixpath.basename(source.text.rstrip("/"))),
            target.computed,  # the folder is known even if the name in it is not
            source.is_glob,
        )
        for source in sources
    ]


def _read_find(found: Invocation) -> None:
    """What find acts on lies under its starting folders, but which files those are is computed."""
    words = found.command.words[1:]
    found.hides_failure = True
    while runs := [at for at, word in enumerate(words) if word.text in _FIND_RUNS]:
        start = runs[0] + 1
        end = next(
            (at for at in range(start, len(words)) if words[at].text in (";", "+")), len(words)
        )
        inner = [
            word._replace(computed=True) if "{}" in word.text else word for word in words[start:end]
        ]
        found.inner += [inner] if inner else []
        words = words[: runs[0]] + words[end + 1 :]
    if any(word.text == "-delete" for word in words):
        roots = [*_leading_operands(words)] or [Word(".")]
        is_filtered = any(w.text[:1] == "-" and w.text not in ("-delete", "-depth") for w in words)
        suffix = "/{}" if is_filtered else ""
        found.files += [("delete", root._replace(text=root.text + suffix)) for root in roots]


def _leading_operands(words: list[Word]) -> Iterator[Word]:
    for word in words:
        if word.text[:1] in "-(!":
            return
        yield word
