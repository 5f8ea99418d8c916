"""One simple command: the `Arguments` that it is given, and its effects, the `Invocation`.

A reader in `readers/` takes the first and fills in the second.
"""

import posixpath
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from curt.actions.action import Command, Word
from curt.actions.shell.code import CodeFinder
from curt.actions.shell.programs.table import syntax_of
from curt.model.calls import FileOp

_RUNNING_THE_REST = ("command", "package", "line")
_RUNNING_SUBCOMMANDS = ("exec", "run")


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
    script_language: str = "shell"  # that of `script`, and of a script on stdin
    runs_stdin: bool = False  # stdin is a shell script
    hides_failure: bool = False  # it can succeed although a command that it runs fails
    scripts: list[Word] = []  # further lines of shell, as from `os.system` in inline Python
    opaque: list[str] = []  # code that it runs and that cannot be read
    elsewhere: Elsewhere | None = None  # where `inner`, `script` and a script on stdin run
    remote_files: list[tuple[FileOp, str, Word]] = []  # with their host, as in `scp a host:b`
    hosts: dict[str, str] = {}  # its destinations, each with the word that names it
    environment: list[str] = []  # each `NAME=value` that it sets for what it runs
    overwrites: list[Word] = []  # those of its written files whose old text is lost
    statements: list[str] = []  # what a database client is told to run
    # Code that it runs in a language other than the shell: stdin, or this word's text or file.
    interprets_stdin: bool = False
    interprets: list[Word] = []
    prints_files: bool = False  # the text of the files that it reads is in its output
    prints_stdin: bool = False  # and likewise the text of its stdin
    lists: list[Word] | None = None  # the paths that it prints, as globs, if it prints only paths
    # Its `inner` command is a script's name and arguments, which is there for rules to match.
    names_script: bool = False
    code_finder: CodeFinder | None = None  # finds the script or the task that it runs


def program_name(word: str) -> str:
    return posixpath.basename(word.replace("\\", "/")).removesuffix(".exe") or word


class Arguments:
    """A command's words, sorted into options and operands as its program would sort them.

    `command` is the looser view of them that rules match.
    """

    def __init__(
        self, words: Sequence[Word], stdin: str | None = None, listed: Sequence[Word] | None = None
    ) -> None:
        self.command = Command(program_name(words[0].text), list(words))
        self.stdin = stdin  # the text on stdin, if it is known
        self.listed = listed  # the paths on stdin, if it holds only paths
        self.syntax = syntax_of(self.command.program)
        self.options: set[str] = set()  # without the options of a script that it runs
        self.operands: list[Word] = []  # those after the subcommand
        self.assignments: list[Word] = []  # as in `env A=1 make`
        self.rest: list[Word] = []  # the words of a command that it runs
        self.settings: list[tuple[str, str, Word]] = []  # an option, its field and its value
        self._unread = list(words[:0:-1])
        self._has_first = True  # False once an option has filled the first operand's role
        self._read_words()
        self.program = self.syntax.program
        if self.program.into and (folder := self.value(self.program.into)):
            self.operands.append(folder._replace(text=f"{folder.text}/"))
        self.command.options |= self.options

    def has(self, options: str) -> bool:
        """Whether one of these options is given, and not turned off as in `--dry-run=false`."""
        given = self.options.intersection(options.split())
        return any(f"{option}=false" not in self.options for option in given)

    def values(self, options: str) -> list[Word]:
        wanted = options.split()
        return [value for option, _, value in self.settings if option in wanted]

    def value(self, options: str) -> Word | None:
        values = self.values(options)
        return values[-1] if values else None

    def values_in(self, field: str) -> list[Word]:
        """The values of the options that one field of the row lists."""
        return [value for _, listing, value in self.settings if listing == field]

    def roles(self) -> list[str]:
        """What the operands mean, in order, as the program's row gives it."""
        program = self.syntax.program
        if not self._has_first or (program.no_first and self.has(program.no_first)):
            return self.syntax.roles[1:]
        return self.syntax.roles

    def operands_by_role(self) -> list[tuple[str, Word]]:
        roles = self.roles()
        spare = max(len(self.operands) - len(roles) + 1, 0)
        spread = []
        for role in roles:  # the role that ends in `...` takes all the spare operands
            spread += [role.removesuffix("...")] * (spare if "..." in role else 1)
        return list(zip(spread, self.operands, strict=False))

    def _read_words(self) -> None:
        options_ended = False
        while self._unread:
            word = self._unread.pop()
            if options_ended or not _is_option(word):
                self._operand(word)
                if self.syntax.program.strict and self.operands:
                    options_ended = True
            elif word.text == "--":
                self.options.add("--")
                options_ended = True
                if self.syntax.program.dashes or self._looks_like_a_wrapper():
                    self._rest_is_command()
            elif word.text.startswith("--") or self.syntax.long:
                self._long_option(word)
            else:
                self._short_options(word)

    def _looks_like_a_wrapper(self) -> bool:
        """Whether this is `TOOL exec ... -- COMMAND`, for a tool that has no row."""
        if self.syntax.key or not self._unread:
            return False
        program = self._unread[-1]
        is_name = not program.computed and program_name(program.text)[:1].isalpha()
        return is_name and any(word.text in _RUNNING_SUBCOMMANDS for word in self.operands[:2])

    # Operands

    def _operand(self, word: Word) -> None:
        name, equals, value = word.text.partition("=")
        role = self._next_role()
        if not self.operands and (subcommand := self.syntax.subcommand(word.text)):
            self.syntax = subcommand
        elif equals and name[:1] != "-" and name in self.syntax.fields:  # as in `dd of=file`
            self._set_option(name, word._replace(text=value))
        elif equals and role == "command" and name.isidentifier():
            self.assignments.append(word)
        elif word.text == "-" and self.syntax.key == "env":
            return  # an old spelling of `-i`
        elif role in _RUNNING_THE_REST and not self.values_in("inline"):
            if not self.syntax.program.takes_options or self.has("--"):
                self._rest_is_command(word)
                return
            self.rest.append(word)
        elif role == "script" or (not self.operands and self._is_tool(word)):
            self._rest_is_for_script(word)
            return
        elif word.text.startswith("+") and self.syntax.key in ("cargo", "pkgx"):
            return  # a toolchain, which comes before the subcommand
        else:
            self.operands.append(word)
            self.syntax = self.syntax.after_operand()
        self.command.operands.append(word)

    def _next_role(self) -> str:
        roles = self.roles() if self.syntax.roles else ()
        return roles[len(self.operands)] if len(self.operands) < len(roles) else ""

    def _is_tool(self, word: Word) -> bool:
        tools = self.syntax.program.tools
        return bool(tools) and word.text in tools.split()

    def _rest_is_command(self, *first: Word) -> None:
        """Take the unread words as another command. Rules see its operands as this one's too."""
        words = [*first, *reversed(self._unread)]
        self._unread = []
        self.rest += words
        self.command.operands += [word for word in words if not _is_option(word)]

    def _rest_is_for_script(self, script: Word) -> None:
        """Take the unread words as a script's arguments.

        Rules see their options too, so `php artisan migrate --force` has `--force`.
        """
        self._rest_is_command(script)
        is_editor = self.has(self.syntax.program.in_place)  # as in `perl -pi fix.pl file`
        self.operands += self.rest if is_editor else [script]
        for word in self.rest:
            if _is_option(word):
                self.command.options |= {word.text, word.text.partition("=")[0]}

    # Options

    def _long_option(self, word: Word) -> None:
        written, equals, value = word.text.partition("=")
        name = self.syntax.in_full(written)
        self.options |= {written, name}
        if self.syntax.long and name.startswith("--"):  # such programs take one dash or two
            name = name[1:]
            self.options.add(name)
        if equals:
            self.options.add(word.text)
            self._set_option(name, word._replace(text=value))
        elif name in self.syntax.fields:
            self._set_option(name, self._take_word())

    def _short_options(self, word: Word) -> None:
        program = self.syntax.program
        self.options.add(word.text.partition("=")[0])
        for end, letter in enumerate(word.text[1:], 2):
            if letter == "=":  # the letters of a value are no options
                return
            option = f"-{letter}"
            self.options.add(option)
            if option in self.syntax.fields:
                attached = word.text[end:]
                attached = attached.removeprefix("=") or attached  # `-n=prod`, but `-d=`
                if self.syntax.fields[option] == "code" and attached == "e":
                    continue  # `node -pe CODE`
                self._set_option(
                    option, word._replace(text=attached) if attached else self._take_word()
                )
                return
            if program.attached and option in program.attached.split():
                if attached := word.text[end:]:
                    self._set_option(option, word._replace(text=attached))
                return
            if program.in_place and option in program.in_place.split():
                if end == len(word.text) and self._unread and self._unread[-1].text in ("", ".bak"):
                    self._unread.pop()  # BSD sed's suffix for the backup
                return

    def _take_word(self) -> Word:
        return self._unread.pop() if self._unread else Word("")

    def _set_option(self, option: str, value: Word) -> None:
        field = self.syntax.fields.get(option, "")
        self.options |= {option, f"{option}={value.text}"}
        self.settings.append((option, field, value))
        if field == "first" or (field == "code" and self.syntax.roles[:1] == ["script"]):
            self._has_first = False
        elif field == "pairs":
            self._take_word()
        elif field == "module":
            self._rest_is_command()
            self.rest.insert(0, value)


def _is_option(word: Word) -> bool:
    return word.text[:1] == "-" and word.text != "-"
