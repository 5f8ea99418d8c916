"""Searches with a user's regex, under a time limit so that none can hang."""

import re
import time
from _thread import _local
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any, NamedTuple, TypeVar

from curt.errors import CurtError, LimitError
from curt.support import limits

Value = TypeVar("Value")


class Regex(NamedTuple):
    """A pattern in Python's syntax. It is compiled when it is first needed."""

    pattern: str
    flags: int = 0


class MatchingLine(NamedTuple):
    number: int
    text: str
    spans: list[tuple[int, int]]


class _Budget(_local):
    """The seconds left to all the searches for one call. None between calls."""

    seconds: float | None = None


_budget = _Budget()


def sharing_one_limit(work: Callable[..., Value], *arguments: object) -> Value:
    """Do `work`, in which all searches together get the time that each would get alone."""
    _budget.seconds = limits.REGEX_SECONDS
    try:
        return work(*arguments)
    finally:
        _budget.seconds = None


def search(pattern: Regex, text: str) -> bool:
    if not pattern.flags & re.IGNORECASE and required_text(pattern.pattern) not in text:
        return False
    compiled = _compile(pattern.pattern, pattern.flags)
    return _timed_on(text, pattern.pattern, compiled.search) is not None


def fullmatch(pattern: str, text: str) -> bool:
    compiled = _compile(pattern, re.DOTALL)
    return _timed_on(text, pattern, compiled.fullmatch) is not None


def sub(pattern: Regex, replacement: str, text: str) -> str:
    compiled = _compile(pattern.pattern, pattern.flags)
    return str(_timed_on(text, pattern.pattern, partial(compiled.sub, replacement)))


def spans(pattern: str, text: str) -> list[tuple[int, int]]:
    """The span of each match or, if the pattern has one, of its group named `secret`."""
    if required_text(pattern) not in text:
        return []
    compiled = _compile(pattern, 0)
    matches = timed(pattern, lambda left: list(compiled.finditer(text, timeout=left)))
    return [match.span(compiled.groupindex.get("secret", 0)) for match in matches]


def check(pattern: Regex) -> None:
    """Refuse a pattern that is wrong, or that would take gigabytes to compile."""
    import regex

    if _repeats(pattern.pattern) > limits.REGEX_REPEATS:
        raise LimitError(f"the pattern repeats more than the limit of {limits.REGEX_REPEATS:,}")
    try:
        _compile(*pattern)
    except (regex.error, ValueError, KeyError, OverflowError, RecursionError) as error:
        hint = "this is Python's regex syntax; -F searches for plain text"
        raise CurtError(f"bad pattern: {error}", hint) from None


def _repeats(pattern: str) -> int:
    """The most copies of one piece that the compiler makes, as it spells out `{n}` and `+`."""
    of_groups = of_others = 1
    for group, count in re.findall(r"(\)?)(?:\{0*(\d{1,9})|\+)", re.sub(r"\\.", ".", pattern)):
        if group:
            of_groups *= int(count or 1) + 1
        else:
            of_others = max(of_others, int(count or 1))
    return of_groups * of_others


def matching_lines(pattern: Regex, text: str, reach: int) -> list[MatchingLine]:
    """The lines that match, each with the matches that start within `reach` of its first.

    Under a shared limit, each text earns more time, so only a slow pattern runs out of it.
    """
    if not text or (not pattern.flags and required_text(pattern.pattern) not in text):
        return []
    compiled = _compile(*pattern)
    if _budget.seconds is not None:
        earned = len(text) * limits.REGEX_SECONDS_A_CHARACTER
        _budget.seconds = min(_budget.seconds, limits.REGEX_SECONDS) + earned

    def scan(seconds: float) -> Iterator[MatchingLine]:
        deadline = time.thread_time() + seconds
        lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
        for number, line in enumerate(lines, 1):
            matches = compiled.finditer(line, timeout=max(deadline - time.thread_time(), 0))
            if first := next(matches, None):
                yield MatchingLine(number, line, _joined(first.span(), matches, reach))

    return timed(pattern.pattern, lambda left: list(scan(left)))


def _joined(first: tuple[int, int], others: Iterator[Any], reach: int) -> list[tuple[int, int]]:
    """The spans that start within `reach` of the first. Those that touch become one."""
    spans = [first]
    for match in others:
        start, end = match.span()
        if start >= first[0] + reach:
            break
        if start == spans[-1][1]:
            start = spans.pop()[0]
        spans.append((start, end))
    return spans


def _timed_on(text: str, pattern: str, method: Callable[..., Value]) -> Value:
    """Run a compiled pattern's method on a text. A longer text gets more free time."""
    free = limits.FREE_SECONDS_A_SEARCH + len(text) * limits.FREE_SECONDS_A_CHARACTER
    return timed(pattern, lambda left: method(text, timeout=left), free)


def timed(pattern: str, run: Callable[[float], Value], free: float = 0) -> Value:
    """Run a search, which is told the seconds it has and raises TimeoutError after them.

    Its first `free` seconds do not count towards the limit.
    """
    seconds = limits.REGEX_SECONDS if _budget.seconds is None else _budget.seconds
    start = time.thread_time()
    try:
        if seconds <= 0:
            raise TimeoutError
        return run(seconds + free)
    except TimeoutError:
        seconds = 0
        raise LimitError(
            f"the pattern /{pattern[:80]}/ ran past its limit of {limits.REGEX_SECONDS} s",
            "rewrite it with fewer repeats, and none inside another",
        ) from None
    finally:
        if _budget.seconds is not None:
            _budget.seconds = seconds - max(time.thread_time() - start - free, 0)


@lru_cache(maxsize=4096)
def _compile(pattern: str, flags: int) -> Any:
    import regex  # slow to load, and most calls need no search

    return regex.compile(pattern, flags & (re.IGNORECASE | re.DOTALL))


@lru_cache(maxsize=4096)
def required_text(pattern: str) -> str:
    """Text that every match must hold, where the pattern shows some. It rules most texts out."""
    if re.search(r"\(\?[a-zA-Z#]|\\[0-9cxuUkNpP]|\[\^?\]|\[[^\]]*\[", pattern):
        return ""  # flags, comments, and what the two engines read differently
    # Reduce the pattern to its shape: a count becomes `*`, and an escape, a class or a group `.`.
    shape = re.sub(
        r"\\.|\[(?:\\.|[^\]\\])*\]|\{[^{}()|\[\\]*\}",
        lambda piece: "*" if piece[0].startswith("{") else ".",
        pattern,
        flags=re.DOTALL,
    )
    while (outer := re.sub(r"\([^()]*\)", ".", shape)) != shape:
        shape = outer
    runs = re.findall(r"[A-Za-z0-9_-]+", re.sub(r".[*?]", ".", shape))
    return "" if "|" in shape else str(max(runs, key=len, default=""))
