"""One line of a policy file, read from left to right, with errors that point into it."""

import re
from collections.abc import Sequence

from msgspec import Struct

from curt.errors import PolicyError, did_you_mean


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
        self._word = re.compile(word)
        self._gap = re.compile(gap)
        self._position = 0
        self._end_of_last = 0
        self._skip_gap()

    @property
    def at(self) -> str:
        return f"{self.path}:{self.number}"

    @property
    def statement(self) -> str:
        """What has been read so far, without comment or padding."""
        return " ".join(self.text[: self._end_of_last].split())

    def at_end(self) -> bool:
        return self.text[self._position : self._position + 1] in ("", "#")

    def peek(self) -> Token:
        """The next token, or an empty one at the end of the line."""
        if self.at_end():
            return Token("", self._end_of_last + 1, self._end_of_last + 1)
        match = self._word.match(self.text, self._position)
        end = match.end() if match else self._position + 1
        return Token(self.text[self._position : end], self._position, end)

    def match(self, pattern: str) -> tuple[re.Match[str], Token] | None:
        """Read a token of a special shape, if one comes next."""
        match = re.compile(pattern).match(self.text, self._position)
        return (match, self._consume(Token(match[0], *match.span()))) if match else None

    def sees(self, pattern: str) -> bool:
        """Whether text that fits a regex comes next. Nothing is consumed."""
        return re.compile(pattern).match(self.text, self._position) is not None

    def take(self, what: str, hint: str | None = None) -> Token:
        """Read the next token. `what` describes it, for the error if the line has ended."""
        if not (token := self.peek()).text:
            raise self.error(token, f"expected {what}, but the line ends", hint)
        return self._consume(token)

    def accept(self, keyword: str) -> bool:
        """Read a keyword if it comes next, and say whether it did."""
        if self.text.startswith(keyword, self._position) and (token := self.peek()).text == keyword:
            self._consume(token)
            return True
        return False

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

    def _consume(self, token: Token) -> Token:
        self._position = self._end_of_last = token.end
        self._skip_gap()
        return token

    def _skip_gap(self) -> None:
        if gap := self._gap.match(self.text, self._position):
            self._position = gap.end()
