"""The subjects' tables as one, and the syntax that a row gives its program.

A key lists names, separated by commas. A name with a space is a subcommand, and each of its words
may have alternatives: `docker|podman run|create` is four names.
"""

from collections.abc import Iterable
from functools import cache
from itertools import product

from msgspec import Struct

from curt.actions.shell.programs import (
    cloud,
    containers,
    databases,
    files,
    git,
    interpreters,
    network,
    packages,
    system,
    wrappers,
)
from curt.actions.shell.programs.program import Program

SUBJECTS = (
    cloud,
    containers,
    databases,
    files,
    git,
    interpreters,
    network,
    packages,
    system,
    wrappers,
)
_TAKING_A_VALUE = "values pairs reads writes first into chdir env module inline code"
_TAKING_NONE = "attached no_first in_place keeps quiet inert flags"
_OTHER = "*"  # stands for any subcommand that has no row
_NO_ROW = Program()


class Syntax(Struct, frozen=True):
    """A row together with what it inherits."""

    key: str
    program: Program
    roles: list[str]
    fields: dict[str, str]  # for each option that takes a value, the field that lists it
    long_options: frozenset[str]
    long: bool
    abbreviates: bool

    def subcommand(self, word: str) -> "Syntax | None":
        key = f"{self.key} {word}"
        return _syntax(key) if key in _KEYS else None

    def after_operand(self) -> "Syntax":
        """The syntax of the words that follow an operand that is no known subcommand."""
        return _syntax(f"{self.key} {_OTHER}") if self.program.leading else self

    def in_full(self, option: str) -> str:
        """The long option that this one is the start of, if there is just one."""
        if not self.abbreviates or option in self.long_options:
            return option
        candidates = [known for known in self.long_options if known.startswith(option)]
        return candidates[0] if len(candidates) == 1 else option


def names_in(key: str) -> list[str]:
    if " " not in key:  # as with most, and each cold hook comes through here
        return key.split("|")
    names = [[word.split("|") for word in name.split()] for name in key.split(",")]
    return [" ".join(words) for name in names for words in product(*name)]


def _with_parents(names: Iterable[str]) -> set[str]:
    keys = set()
    for name in names:
        while name and name not in keys:
            keys.add(name)
            name = name.rpartition(" ")[0]
    return keys


PROGRAMS = {
    name: program
    for subject in SUBJECTS
    for key, program in subject.PROGRAMS.items()
    for name in names_in(key)
}
_KEYS = _with_parents(PROGRAMS)


def syntax_of(program: str, operands: Iterable[str] = ()) -> Syntax:
    """The syntax that holds after these operands. That of an unknown program has an empty key."""
    if program not in _KEYS:
        program = program.rstrip("0123456789.*")  # as in `python3.12`
    syntax = _syntax(program if program in _KEYS else "")
    for operand in operands:
        subcommand = syntax.subcommand(operand)
        if subcommand is None:
            return syntax.after_operand()
        syntax = subcommand
    return syntax


@cache
def _syntax(key: str) -> Syntax:
    program = PROGRAMS.get(key, _NO_ROW)
    fields = _options_in(program, _TAKING_A_VALUE)
    options = fields | _options_in(program, _TAKING_NONE)
    long_options = {option.partition("=")[0] for option in options if option.startswith("--")}
    long = program.long
    abbreviates = program.abbreviates
    if " " in key:
        parent = _syntax(key.rpartition(" ")[0])
        long |= parent.long
        abbreviates |= parent.abbreviates
        if not parent.program.leading:
            fields = parent.fields | fields
            long_options |= parent.long_options
    return Syntax(
        key=key,
        program=program,
        roles=program.operands.split(),
        fields=fields,
        long_options=frozenset(long_options),
        long=long,
        abbreviates=abbreviates,
    )


def _options_in(program: Program, fields: str) -> dict[str, str]:
    return {
        option.removeprefix("@"): "reads_marked" if option.startswith("@") else field
        for field in fields.split()
        for option in getattr(program, field).split()
    }
