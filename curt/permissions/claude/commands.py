"""What the client sees in one simple command: the command behind its wrappers, and its files.

The client looks through more wrappers for a deny or ask entry than for an allow entry. It examines
the file arguments of only the programs in `FILE_PROGRAMS`.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from curt.permissions.claude import names
from curt.permissions.claude.read_only import is_plain_sed
from curt.permissions.claude.syntax import LinePart, LineWord
from curt.support.limits import SHELL_NESTING

_KNOWN_VARIABLES = names("""
    NODE_ENV CI LANG LANGUAGE LC_ALL LC_CTYPE LC_TIME CHARSET TZ TERM COLORTERM COLUMNS LINES
    NO_COLOR FORCE_COLOR RUST_LOG RUST_BACKTRACE GOOS GOARCH GO111MODULE GOEXPERIMENT
    CGO_ENABLED PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE PYTEST_DISABLE_PLUGIN_AUTOLOAD
    PYTEST_DEBUG LS_COLORS LSCOLORS GREP_COLOR GREP_COLORS GCC_COLORS TIME_STYLE BLOCK_SIZE
    BLOCKSIZE
""")
# Each wrapper, and its options that take a value.
_SEEN_BY_ALL = {
    "timeout": ("-s", "-k", "--signal", "--kill-after"),
    "nice": ("-n",),
    "stdbuf": ("-i", "-o", "-e"),
    "nohup": (),
    "time": (),
    "command": (),
}
_SEEN_BY_READ_ONLY_CHECK = {name: _SEEN_BY_ALL[name] for name in ("timeout", "command")}
_SEEN_BY_FILE_CHECK = {**_SEEN_BY_ALL, "env": ("-u", "-C")}
_SEEN_BY_DENY = {
    **_SEEN_BY_FILE_CHECK,
    "sudo": ("-u", "-g"),
    "xargs": ("-n", "-I", "-P", "-L", "-d"),
    "watch": ("-n",),
    "exec": (),
    "setsid": (),
}
_WITH_AN_OPERAND = ("timeout",)


def unwrapped(part: LinePart) -> tuple[LineWord, ...]:
    """The command behind the wrappers that change nothing."""
    return [*_unwrapping(part.words, _SEEN_BY_ALL)][-1]


def unwrapped_for_reading(part: LinePart) -> tuple[LineWord, ...]:
    """The command that the client tests for being read-only."""
    return [*_unwrapping(part.words, _SEEN_BY_READ_ONLY_CHECK)][-1]


def unwrapped_for_files(part: LinePart) -> tuple[LineWord, ...]:
    """The command whose file arguments the client examines."""
    return [*_unwrapping(part.words, _SEEN_BY_FILE_CHECK)][-1]


def has_unknown_variable(part: LinePart) -> bool:
    """Whether an assignment in front of the command is not one that the client ignores."""
    found = (re.fullmatch(r"(\w+)=[\w./:-]+", assignment) for assignment in part.assignments)
    return not all(match and match[1] in _KNOWN_VARIABLES for match in found)


def spellings_for_allow(part: LinePart) -> list[str]:
    """The texts that allow entries are tried on. The first is the one to name in an entry."""
    words = unwrapped(part)
    if has_unknown_variable(part):
        return [part.text]
    if words[0].text == "xargs" and words[1:]:
        return [_written(words), _written(words[1:])]
    is_plain = words == part.words and not part.assignments and words[0].raw == words[0].text
    return [part.text] if is_plain and "\n" not in part.text else [_written(words), part.text]


def spellings_for_deny(part: LinePart) -> list[str]:
    """The texts that deny and ask entries are tried on."""
    spellings = [part.text]
    for words in _unwrapping(part.words, _SEEN_BY_DENY):
        program, *rest = (word.text for word in words)
        spellings += [_written(words), " ".join([program.rpartition("/")[2], *rest])]
    return list(dict.fromkeys(spellings))


def _written(words: tuple[LineWord, ...]) -> str:
    return " ".join([words[0].text, *(word.raw for word in words[1:])])


def _unwrapping(
    words: tuple[LineWord, ...], wrappers: Mapping[str, tuple[str, ...]]
) -> Iterator[tuple[LineWord, ...]]:
    """The command, and then what is left after each wrapper is taken off."""
    for _ in range(SHELL_NESTING):
        yield words
        name, at = words[0].text, 1
        is_lookup = name == "command" and len(words) > 1 and words[1].text.startswith("-")
        if name not in wrappers or is_lookup:
            return
        while at < len(words) and re.match(r"-|\w+=", words[at].text):
            at += 2 if words[at].text in wrappers[name] else 1
        if name in _WITH_AN_OPERAND:
            at += 1
        words = words[at:]
        if not words:
            return


class FileProgram(NamedTuple):
    """How the client reads the arguments of a program that takes files."""

    writes: bool = False
    valued: str = ""  # its options that take a value which is no file
    has_script: bool = False  # the first operand is a pattern or a program


_SEARCH = "-e --regexp -A -B -C -m --max-count --include --exclude --exclude-dir --context"
_READERS = """
    cd ls find cat uniq wc diff stat file strings hexdump od base64 sha256sum sha1sum md5sum
    tac rev fold expand fmt comm cmp pr
"""
FILE_PROGRAMS = {
    **dict.fromkeys(_READERS.split(), FileProgram()),
    **dict.fromkeys(("head", "tail"), FileProgram(valued="-n -c")),
    **dict.fromkeys(("cut", "paste", "sort", "column", "nl"), FileProgram(valued="-d -f -t -s -k")),
    **dict.fromkeys(("grep", "egrep", "fgrep"), FileProgram(valued=_SEARCH, has_script=True)),
    "rg": FileProgram(valued=f"{_SEARCH} -g --glob -t --type -T -r --max-depth", has_script=True),
    "sed": FileProgram(valued="-e --expression", has_script=True),
    "git diff": FileProgram(),
    "git grep": FileProgram(valued=_SEARCH, has_script=True),
    "awk": FileProgram(valued="-F -v", has_script=True),
    "jq": FileProgram(valued="--indent", has_script=True),
    **dict.fromkeys(("mkdir", "touch", "rm", "rmdir", "mv", "cp", "tee"), FileProgram(writes=True)),
}
_DEFAULT_OPERAND = {"cd": "~", "ls": ".", "find": ".", "rg": "."}
_SCRIPT_OPTIONS = ("-e", "--regexp", "--expression", "-f")


def file_operands(words: Sequence[LineWord]) -> list[LineWord]:
    """The arguments that the client takes for files."""
    name, *arguments = words
    key = name.text
    if key == "git" and arguments:
        key = f"git {arguments.pop(0).text}"
    program = FILE_PROGRAMS.get(key)
    if not program:
        return []
    operands: list[LineWord] = []
    needs_script, rest = program.has_script, iter(arguments)
    for word in rest:
        if word.text == "--":
            operands += rest
        elif name.text == "find" and re.match(r"-(?![HLP]$)|[(!]", word.text):
            break
        elif not word.text.startswith("-"):
            operands.append(word)
        elif word.text in program.valued.split():
            next(rest, None)
        if word.text in _SCRIPT_OPTIONS:
            needs_script = False
    if needs_script:
        operands = operands[1:]
    if not operands and (implied := _DEFAULT_OPERAND.get(name.text)):
        return [LineWord(implied, implied)]
    return operands


def writes_files(words: Sequence[LineWord]) -> bool:
    """Whether the client takes a command to write the files that it names.

    Any `sed` that the client does not know to be read-only counts as writing its files.
    """
    if words[0].text == "sed":
        return not is_plain_sed([word.text for word in words[1:]], may_edit=False)
    return FILE_PROGRAMS.get(words[0].text, FileProgram()).writes
