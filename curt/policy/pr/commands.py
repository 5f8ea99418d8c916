"""The pattern of a `map run`, and whether a command fits it."""

import glob
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from msgspec import Struct

from curt.actions.action import Command, Word
from curt.actions.shell.commands import is_abbreviation, program_name, takes_value
from curt.redaction.secrets import is_redacted

ANY_OPERANDS = "..."
_UNESCAPED_STAR = re.compile(r"(?<!\\)\*")


class Choice(Struct, frozen=True):
    """One word of a pattern: `a|b*` is `a`, or anything that starts with `b`."""

    plain: frozenset[str]
    wild: tuple[str, ...] = ()  # for fnmatch, which takes linear time and is quick to load

    @classmethod
    def of(cls, alternatives: Sequence[str]) -> "Choice":
        plain, wild = [], []
        for text in alternatives:
            if "*" not in text and "\\" not in text:  # as with most, and a cold hook reads hundreds
                plain.append(text)
                continue
            split = _UNESCAPED_STAR.split(text)
            parts = [part.replace("\\*", "*").replace("\\|", "|") for part in split]
            if len(parts) == 1:
                plain += parts
            else:
                wild.append("*".join(map(glob.escape, parts)))
        return cls(frozenset(plain), tuple(wild))

    def fits(self, text: str) -> bool:
        if text in self.plain or "*" in self.wild:
            return True
        return bool(self.wild) and any(_fits(text, wild) for wild in self.wild)


def _fits(text: str, wild: str) -> bool:
    """`fnmatchcase`, which is spared compiling a pattern if the text starts in another way."""
    return (wild[0] in "*[" or wild[0] == text[:1]) and fnmatchcase(text, wild)


class RunPattern(Struct, frozen=True):
    """The pattern of a `map run`. In `operands`, None stands for `...`."""

    program: Choice
    operands: tuple[Choice | None, ...]
    options: tuple[Choice, ...]

    @classmethod
    def of(cls, text: str) -> "RunPattern":
        first, *rest = (re.split(r"(?<!\\)\|", word) for word in text.split())
        operands: list[Choice | None] = []
        options, path = [], [program_name(first[0])]
        while rest:
            word = rest.pop(0)
            if word == [ANY_OPERANDS]:
                operands.append(None)
            elif not word[0].startswith("-") or word == ["-"]:
                operands.append(Choice.of(word))
                path.append(word[0])
            elif (
                rest
                and rest[0][0][:1] != "-"
                and rest[0] != [ANY_OPERANDS]
                and takes_value(path, word[0])
            ):
                values = rest.pop(0)
                options.append(
                    Choice.of([f"{option}={value}" for option in word for value in values])
                )
            else:
                options.append(Choice.of(word))
        return cls(_program_choice(text.split()[0]), tuple(operands), tuple(options))

    @classmethod
    def for_program(cls, texts: Sequence[str], program: str) -> list["RunPattern"]:
        """The compiled patterns, among `texts`, whose first word fits this program."""
        return [
            _compiled(text)
            for text in texts
            if (program in (first := text.split(None, 1)[0]) or "*" in first)  # a quick test
            and _program_choice(first).fits(program)
        ]

    @property
    def verbs(self) -> frozenset[str]:
        """The words of which the first operand must be one. Empty if others can fit too."""
        first = self.operands[0] if self.operands else None
        return first.plain if first and not first.wild else frozenset()

    def matches(self, command: Command, generously: bool = False) -> bool:
        """Whether a command fits. With `generously`, a computed or redacted word fits anything."""
        if self.options and not command.options and not generously:
            return False
        if not self.program.fits(command.program):
            return False
        if self.operands and (first := self.operands[0]) and command.operands:
            word = command.operands[0]  # this settles most cases, and quickly
            if not first.fits(word.text) and not (generously and _is_unknown(word)):
                return False
        unknown = [generously and _is_unknown(word) for word in command.operands]
        could_be_option = any(unknown) and any(
            is_unknown and operand.text[:1] in "$`{R"
            for is_unknown, operand in zip(unknown, command.operands, strict=True)
        )
        if not could_be_option and not all(_has_option(command, option) for option in self.options):
            return False
        reached = {0}  # how many operands the pattern so far can account for
        for choice in self.operands:
            if choice is None:
                reached = set(range(min(reached), len(unknown) + 1))
            else:
                inside = (at for at in reached if at < len(unknown))
                reached = {
                    at + 1 for at in inside if unknown[at] or choice.fits(command.operands[at].text)
                }
            if not reached:
                return False
        return True


_compiled = lru_cache(maxsize=4096)(RunPattern.of)


@lru_cache(maxsize=4096)
def _program_choice(word: str) -> Choice:
    """The first word of a pattern, without any folder before the program's name."""
    return Choice.of(
        [alternative.rpartition("/")[2] for alternative in re.split(r"(?<!\\)\|", word)]
    )


def _is_unknown(word: Word) -> bool:
    return word.computed or is_redacted(word.text)


def _has_option(command: Command, option: Choice) -> bool:
    """Whether a command has an option.

    `-rf` is there if `-r` and `-f` are, and for git `--no-edit` is there if `--no-ed` is.
    """
    given = command.options
    if not option.plain.isdisjoint(given) or (option.wild and any(map(option.fits, given))):
        return True
    long = (option for option in given if option.startswith("--"))
    if any(is_abbreviation(command, short, full) for short in long for full in option.plain):
        return True
    clusters = (spelling[1:] for spelling in option.plain if spelling[1:].isalnum())
    return any(all(f"-{letter}" in given for letter in cluster) for cluster in clusters)
