"""One line of a policy file, read from left to right, with errors that point into it."""

import re
from collections.abc import Sequence
from functools import cache

from msgspec import Struct

from curt.errors import PolicyError, did_you_mean

_compiled = cache(re.compile)  # quicker than the cache of `re`, and a cold hook reads 5,000 tokens


class Token(Struct, frozen=True):
    text: str
    start: int
    end: int


class Line:
    """A cursor over one line of a policy.

    `word` is the regex of a token, and `gap` that of the space between two.
    """

    def __init__(self, path: str, number: int, text: str, word: str, gap: str) -> None:
        self.path = path
        self.number = number
        self.text = text
        self._gap_and_token = _compiled(rf"(?:{gap})?((?!#)(?:{word}|(?s:.))|)")
        self._move_to(0)

    @property
    def at(self) -> str:
        return f"{self.path}:{self.number}"

    @property
    def statement(self) -> str:
        """What has been read so far, without comment or padding."""
        return " ".join(self.text[: self._end_of_last].split())

    def at_end(self) -> bool:
        return not self._next.text

    def peek(self) -> Token:
        """The next token, or an empty one at the end of the line."""
        return self._next

    def match(self, pattern: str) -> tuple[re.Match[str], Token] | None:
        """Read a token of a special shape, if one comes next."""
        if not (match := _compiled(pattern).match(self.text, self._position)):
            return None
        self._move_to(match.end())
        return match, Token(match[0], *match.span())

    def sees(self, pattern: str) -> bool:
        """Whether text that fits a regex comes next. Nothing is consumed."""
        return _compiled(pattern).match(self.text, self._position) is not None

    def take(self, what: str, hint: str | None = None) -> Token:
        """Read the next token. `what` describes it, for the error if the line has ended."""
        if not (token := self._next).text:
            raise self.error(token, f"expected {what}, but the line ends", hint)
        self._move_to(token.end)
        return token

    def accept(self, keyword: str) -> bool:
        """Read a keyword if it comes next, and say whether it did."""
        if self._next.text != keyword:
            return False
        self._move_to(self._next.end)
        return True

    def expect(self, keyword: str, hint: str, or_else: Sequence[str] = ()) -> None:
        """Read a keyword, or raise. `or_else` are other keywords to suggest for a misspelling."""
        token = self.take(f"`{keyword}`", hint)
        if token.text != keyword:
            hint = did_you_mean(token.text, [keyword, *or_else]) or hint
            raise self.error(token, f"expected `{keyword}`, not `{token.text}`", hint)

    def finish(self, hint: str) -> None:
        """Raise if anything but a comment is left on the line."""
        if not self.at_end():
            raise self.error(self.peek(), f"unexpected `{self.peek().text}`", hint)

    def error(self, token: Token, message: str, hint: str | None = None) -> PolicyError:
        return PolicyError(
            message,
            hint,
            path=self.path,
            line=self.number,
            column=token.start + 1,
            text=self.text.rstrip(),
            width=token.end - token.start,
        )

    def _move_to(self, end: int) -> None:
        """Count the text up to `end` as read, and find the token after it."""
        found = self._gap_and_token.match(self.text, end)
        assert found  # its last alternative is empty
        self._end_of_last = end
        self._position, after = found.span(1)
        text = found[1]
        self._next = Token(text, self._position, after) if text else Token("", end + 1, end + 1)
