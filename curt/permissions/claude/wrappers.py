"""The spellings of a command that entries are tried on. Allow sees fewer than deny and ask do."""

import re
from collections.abc import Iterator, Mapping

from curt.permissions.claude.syntax import LinePart, LineWord
from curt.permissions.claude.tables import names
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
_BEFORE_READ_ONLY = {name: _SEEN_BY_ALL[name] for name in ("timeout", "command")}
_BEFORE_FILES = {**_SEEN_BY_ALL, "env": ("-u", "-C")}
_SEEN_BY_DENY = {
    **_BEFORE_FILES,
    "sudo": ("-u", "-g"),
    "xargs": ("-n", "-I", "-P", "-L", "-d"),
    "watch": ("-n",),
    "exec": (),
    "setsid": (),
}
_WITH_AN_OPERAND = ("timeout",)


def unwrapped(part: LinePart) -> tuple[LineWord, ...]:
    """The command behind the wrappers that change nothing."""
    return [*_layers(part.words, _SEEN_BY_ALL)][-1]


def unwrapped_for_reading(part: LinePart) -> tuple[LineWord, ...]:
    return [*_layers(part.words, _BEFORE_READ_ONLY)][-1]


def unwrapped_for_files(part: LinePart) -> tuple[LineWord, ...]:
    return [*_layers(part.words, _BEFORE_FILES)][-1]


def has_unknown_variable(part: LinePart) -> bool:
    found = (re.fullmatch(r"(\w+)=[\w./:-]+", assignment) for assignment in part.assignments)
    return not all(match and match[1] in _KNOWN_VARIABLES for match in found)


def spellings_for_allow(part: LinePart) -> list[str]:
    words = unwrapped(part)
    if has_unknown_variable(part):
        return [part.text]
    if words[0].text == "xargs" and words[1:]:
        return [_written(words), _written(words[1:])]
    is_plain = words == part.words and not part.assignments and words[0].raw == words[0].text
    return [part.text] if is_plain and "\n" not in part.text else [_written(words), part.text]


def spellings_for_deny(part: LinePart) -> list[str]:
    spellings = [part.text]
    for words in _layers(part.words, _SEEN_BY_DENY):
        program, *rest = (word.text for word in words)
        spellings += [_written(words), " ".join([program.rpartition("/")[2], *rest])]
    return list(dict.fromkeys(spellings))


def _written(words: tuple[LineWord, ...]) -> str:
    return " ".join([words[0].text, *(word.raw for word in words[1:])])


def _layers(
    words: tuple[LineWord, ...], wrappers: Mapping[str, tuple[str, ...]]
) -> Iterator[tuple[LineWord, ...]]:
    for _ in range(SHELL_NESTING):
        yield words
        name, at = words[0].text, 1
        if name not in wrappers or (name == "command" and words[1:] and words[1].text[:1] == "-"):
            return
        while at < len(words) and re.match(r"-|\w+=", words[at].text):
            at += 2 if words[at].text in wrappers[name] else 1
        words = words[at + (name in _WITH_AN_OPERAND) :]
        if not words:
            return
