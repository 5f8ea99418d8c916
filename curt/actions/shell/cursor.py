"""A position in a script: the next token there, stepping back after an error, and the limits."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

from curt.errors import LimitError
from curt.support import limits

T = TypeVar("T")

END = "end of text"
WORD = "word"  # any token that is neither an operator nor reserved
OPENERS = ("(", "{", "[[", "if", "case", "for", "select", "while", "until", "function")
CANNOT_BEGIN = ("!", "}", "then", "elif", "else", "fi", "do", "done", "esac")
KEYWORDS = frozenset((*OPENERS, *CANNOT_BEGIN, "time", "coproc", "repeat", "foreach", "end"))

BLANKS = r"(?:[ \t\r]|\\\n)*+"
WORD_END = r"(?=(?:\\\n)*+(?:[ \t\r\n;&|()<>]|\Z))"
# A carriage return counts as a blank here. In bash it is part of a word, and so is a `#` after it.
COMMENT = r"(?<!\r)#[^\n]*+"

_TOKEN = re.compile(
    BLANKS + rf"(?:{COMMENT})?+"
    r"(?:(?P<operator>&&|\|[|&]?|&(?!>)[|!]?|;;&?|;[&|]?|[()\n]|\Z)"
    rf"|(?P<name>(?:[a-z](?:\\\n)*+){{2,8}}+|[!{{}}]|\[\[){WORD_END}|)"
)

compiled = cache(re.compile)  # a rare pattern is compiled on first use


class UnreadableError(Exception):
    """The text is not the construct that it began as. `Cursor.attempt` recovers from it."""


class Budget:
    """How much of the limits one script has used. The texts nested in it share the budget."""

    def __init__(self, depth: int = 0) -> None:
        self.depth = depth
        self.words = 0
        self.characters_reread = 0

    @contextmanager
    def deeper(self) -> Iterator[None]:
        if self.depth >= limits.SHELL_NESTING:
            raise limits.too_nested()
        self.depth += 1
        try:
            yield
        finally:
            self.depth -= 1

    def count_words(self, words: int) -> None:
        """Count words as they are read, so that a script that is too long is refused early."""
        self.words += words
        if self.words > limits.SHELL_WORDS:
            raise LimitError(f"it has more than the limit of {limits.SHELL_WORDS:,} words")

    def count_rereading(self, characters: int) -> None:
        """Count a look ahead or a step back. Limiting these keeps the time linear."""
        self.characters_reread += characters
        if self.characters_reread > limits.SHELL_REREADING:
            raise limits.too_large("the text that must be read twice", limits.SHELL_REREADING)


class Cursor:
    """A position in a text, with the syntax errors that were met on the way there."""

    def __init__(self, text: str, budget: Budget) -> None:
        self.text = text
        self.at = 0
        self.budget = budget
        self.errors = 0  # syntax errors that were passed over
        self._failed_at: set[int] = set()
        self._token = WORD
        self._token_at = -1
        self.token_end = 0  # where the operator or keyword that `peek` last returned ends

    def peek(self) -> str:
        """The next token: an operator, a keyword, `WORD` or `END`. The cursor moves to it."""
        if self.at != self._token_at:
            found = _TOKEN.match(self.text, self.at)
            assert found  # its last alternative is empty
            operator, name = found.groups()
            self.token_end = found.end()
            self.at = self._token_at = found.end() - len(operator or name or "")
            if operator is not None:
                self._token = operator or END
            else:
                name = name and name.replace("\\\n", "")
                self._token = name if name in KEYWORDS else WORD
        return self._token

    def sees(self, pattern: str) -> re.Match[str] | None:
        return compiled(pattern).match(self.text, self.at)

    def accept(self, pattern: str) -> re.Match[str] | None:
        """Move past the pattern, if it is at the cursor."""
        found = compiled(pattern).match(self.text, self.at)
        if found:
            self.at = found.end()
        return found

    def expect(self, pattern: str) -> re.Match[str]:
        found = self.accept(pattern)
        if found is None:
            raise UnreadableError
        return found

    def attempt(self, read: Callable[[], T]) -> T | None:
        """Try to read a construct. If that fails, count an error, step back and return None."""
        start, errors = self.at, self.errors
        if start not in self._failed_at:
            try:
                return read()
            except UnreadableError:
                self._failed_at.add(start)
                self.rewind(start)
        self.errors = errors + 1
        return None

    def rewind(self, start: int) -> None:
        self.budget.count_rereading(self.at - start)
        self.at = start
