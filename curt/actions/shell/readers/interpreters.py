"""Where an interpreter gets its code: an option, a file or stdin."""

import re

from curt.actions.action import Word
from curt.actions.shell.arguments import Arguments
from curt.actions.shell.invocation import Invocation
from curt.actions.shell.readers.row import STDIN, run_file

# Parsing is slow, and code with none of these touches no file and runs nothing that we can see.
_TELLING = re.compile(
    r"rmtree|rimraf|subprocess|child_process|Bun\.spawn"
    r"|(?:unlink|rmdir|remove|removedirs|system|popen|rm|emptyDir)(?:Sync)?\("
    r"|\bopen\(|\.(?:read|write)_(?:text|bytes)\(|(?:read|write|append)(?:Text)?File"
)
_PARSED_LANGUAGES = ("python", "javascript")


def read_shell(found: Invocation, given: Arguments) -> None:
    """A shell's `-c` takes no value: the line is its first operand, wherever that stands."""
    first = given.operands[0] if given.operands else None
    if given.has("-c"):
        found.script = first
        found.interprets = given.operands[:1]
    elif first and first.text not in STDIN and not given.has("-s"):
        found.files.append(("read", first))
        found.interprets = [first]
        run_file(found, given.operands)
    else:
        found.runs_stdin = True


def read_source(found: Invocation, given: Arguments) -> None:
    if given.operands and given.operands[0].text in STDIN:
        found.runs_stdin = True
    else:
        found.interprets = given.operands[:1]


def read_code(found: Invocation, given: Arguments) -> None:
    by_role = given.operands_by_role()
    code = given.values_in("code") + [word for role, word in by_role if role == "code"]
    if code:
        found.interprets = code
        _read_text(found, "\n".join(word.text for word in code), given.program.language)
    elif not given.values_in("module"):
        _read_script(found, given, given.operands[0] if given.operands else Word("-"))


def read_bun(found: Invocation, given: Arguments) -> None:
    """Its first operand may also be a subcommand, or a script of the project's."""
    if given.values_in("code"):
        read_code(found, given)
    elif given.operands and re.search(r"^-$|^<\(|\.[cm]?[jt]sx?$", given.operands[0].text):
        words = given.command.words
        _read_script(found, given, given.operands[0])
        run_file(found, words[words.index(given.operands[0]) :])


def read_uv_run(found: Invocation, given: Arguments) -> None:
    """It gives a Python file, or stdin, to Python."""
    if given.rest and (given.rest[0].text == "-" or given.rest[0].text.endswith(".py")):
        found.inner = [[Word("python"), *given.rest]]


def read_yarn_workspace(found: Invocation, given: Arguments) -> None:
    """The words after the workspace's name are another yarn command."""
    if given.rest:
        found.inner = [[given.command.words[0], *given.rest]]


def _read_script(found: Invocation, given: Arguments, script: Word) -> None:
    if script.text not in STDIN:
        found.interprets = [script]
        return
    found.interprets_stdin = True
    found.prints_stdin = False
    if given.stdin:
        _read_text(found, given.stdin, given.program.language)


def _read_text(found: Invocation, code: str, language: str) -> None:
    if language in _PARSED_LANGUAGES and _TELLING.search(code):
        from curt.actions.shell.readers.inline import read_inline  # loads a parser

        read_inline(found, code, language)
