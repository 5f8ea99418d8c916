"""The errors that bad input raises. Any other exception is a bug in curt."""

from collections.abc import Iterable


class CurtError(Exception):
    """Something that the user can put right. `hint` says how."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.message, self.hint), self.__dict__  # to come back from a worker

    def __str__(self) -> str:
        return f"{self._text()}\n  hint: {self.hint}" if self.hint else self._text()

    def _text(self) -> str:
        return self.message


class PolicyError(CurtError):
    """A mistake in a policy. `line` and `column` count from 1, and are None when unknown."""

    def __init__(
        self,
        message: str,
        hint: str | None = None,
        *,
        path: str = "",
        line: int | None = None,
        column: int | None = None,
        text: str = "",
        width: int = 1,
    ) -> None:
        super().__init__(message, hint)
        self.path = path
        self.line = line
        self.column = column
        self.text = text
        self.width = width

    @property
    def excerpt(self) -> str:
        """The line, with the mistake marked beneath it."""
        if not self.text or not self.column:
            return ""
        gutter = f"  {self.line} | "
        marker = " " * (self.column - 1) + "^" * max(self.width, 1)
        return gutter + self.text.replace("\t", " ") + "\n" + "| ".rjust(len(gutter)) + marker

    def _text(self) -> str:
        where = ":".join(str(part) for part in (self.path, self.line, self.column) if part)
        text = f"{where}: {self.message}" if where else self.message
        return f"{text}\n{self.excerpt}" if self.excerpt else text


class UnboundedNetError(PolicyError):
    """A net in which transitions would go on firing by themselves for ever."""


class LimitError(CurtError):
    """An input is past one of the limits in `curt.support.limits`."""


def wrong_type(parameter: str, wanted: str, given: object) -> CurtError:
    """The error for an argument that a function of the library cannot take."""
    return CurtError(f"{parameter} must be {wanted}, not {type(given).__name__}")


def describe(error: Exception) -> str:
    """Any error as one message that names its cause."""
    if isinstance(error, CurtError):
        return str(error)
    if isinstance(error, OSError):
        cause = (error.strerror or str(error)).lower()
        return f"{error.filename}: {cause}" if error.filename else cause
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, RecursionError):
        return "an input is nested too deeply"
    if isinstance(error, UnicodeEncodeError):
        return f"{error.object[:200]!a} is not valid UTF-8"
    return f"internal error: {type(error).__name__}: {error}"


def did_you_mean(word: str, known: Iterable[str]) -> str | None:
    """A hint that names the closest known word, if one is close."""
    from difflib import get_close_matches  # only needed when something is already wrong

    by_lower = {name.lower(): name for name in known}
    close = get_close_matches(word.lower(), by_lower, n=1, cutoff=0.66 if len(word) < 4 else 0.7)
    return f"did you mean `{by_lower[close[0]]}`?" if close else None


_LOOKALIKES = {
    "\0": "it holds NUL bytes, as UTF-16 does: save it as UTF-8",
    "\u201c\u201d\u2018\u2019": "the line has curly quotes: type straight ones",
    "\xa0\u202f": "the line has a no-break space: type an ordinary one",
}


def about_lookalikes(line: str) -> str | None:
    """A hint for a line that does not parse although it looks right."""
    return next((hint for odd, hint in _LOOKALIKES.items() if any(c in line for c in odd)), None)
