"""Looks a simple command up in the table of programs: its options, its files, what it runs."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from importlib import import_module

from curt.actions.action import Command, Word
from curt.actions.shell.invocation import Arguments, Elsewhere, Invocation, program_name
from curt.actions.shell.programs.table import syntax_of
from curt.actions.shell.readers.row import apply_row

__all__ = ["Elsewhere", "Invocation", "invoke", "is_abbreviation", "program_name", "takes_value"]

Reader = Callable[[Invocation, Arguments], None]


def invoke(
    words: Sequence[Word], stdin: str | None = None, listed: Sequence[Word] | None = None
) -> Invocation:
    """What a command does. `stdin` is the text on stdin and `listed` the paths there, if known.

    The result must not be changed: agents repeat most short commands, so those are cached.
    """
    is_short = len(words) <= 8 and sum([len(word.text) for word in words]) <= 200
    if is_short and stdin is None and listed is None:
        return _invoke_short(tuple(words))
    return _effects_of(Arguments(words, stdin, listed))


def takes_value(path: Sequence[str], option: str) -> bool:
    """Whether an option takes a value. `path` is the program and the operands before the option."""
    return option in syntax_of(path[0], path[1:]).fields


def is_abbreviation(command: Command, written: str, option: str) -> bool:
    """Whether the program would take `written` as short for a long option that its row lacks.

    A prefix of whole words, as `--color` is of `--color-words`, is more likely a separate option.
    """
    name, _, value = written.partition("=")
    full_name, _, wanted_value = option.partition("=")
    if len(name) < 3 or not name.startswith("--") or not full_name.startswith(name):
        return False
    syntax = syntax_of(command.program, (word.text for word in command.operands))
    is_listed = any(listed_option.startswith(name) for listed_option in syntax.long_options)
    is_whole_words = full_name.startswith(f"{name}-")
    return syntax.abbreviates and value == wanted_value and not is_listed and not is_whole_words


@lru_cache(maxsize=2048)
def _invoke_short(words: tuple[Word, ...]) -> Invocation:
    return _effects_of(Arguments(words))


def _effects_of(given: Arguments) -> Invocation:
    invocation = Invocation(given.command)
    if given.program.hosts:
        from curt.actions.shell.readers.destinations import destinations  # few commands have any

        invocation.hosts = destinations(given)
    if not given.has(given.program.inert):
        apply_row(invocation, given)
        if given.program.reader:
            load_reader(given.program.reader)(invocation, given)
    return invocation


@cache
def load_reader(name: str) -> Reader:
    """Import the reader that a row names as `module.function`, or `package.module.function`."""
    module, _, function = name.rpartition(".")
    parent = "curt.actions" if "." in module else "curt.actions.shell.readers"
    reader: Reader = getattr(import_module(f"{parent}.{module}"), function)
    return reader
