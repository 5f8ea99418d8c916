"""Run a user's regex without letting it hang.

Neither engine can be stopped from outside. So a search that might be slow goes to a helper
process, which the kernel ends once it has used its time.
"""

import os
import re
import signal
import time
from _thread import _local, allocate_lock
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any, TypeVar

import msgspec

from curt.errors import LimitError
from curt.limits import REGEX_SECONDS

Done = TypeVar("Done")
_QUICK_STEPS = 20_000_000


def _javascript(pattern: str, text: str) -> bool:
    return _compile_javascript(pattern).find(text) is not None


def _spans(pattern: str, text: str) -> list[tuple[int, int]]:
    """Of each match or, if the pattern has one, of its group named `secret`."""
    regex = re.compile(pattern)
    return [match.span(regex.groupindex.get("secret", 0)) for match in regex.finditer(text)]


_OPERATIONS: dict[str, Callable[..., Any]] = {
    "search": lambda pattern, text, flags: re.search(pattern, text, flags) is not None,
    "fullmatch": lambda pattern, text: re.fullmatch(pattern, text, re.DOTALL) is not None,
    "sub": lambda pattern, text, flags, new: re.sub(pattern, new, text, flags=flags),
    "spans": _spans,
    "javascript": _javascript,
}


class _Allowance(_local):
    """The seconds that are left to the searches for one call, or None between calls."""

    left: float | None = None


_allowance = _Allowance()


def sharing_one_limit(work: Callable[..., Done], *arguments: object) -> Done:
    """Do work in which all searches together have the time that each would have alone."""
    _allowance.left = REGEX_SECONDS
    try:
        return work(*arguments)
    finally:
        _allowance.left = None


def search(regex: re.Pattern[str], text: str) -> bool:
    may_match = regex.flags & re.IGNORECASE or required_text(regex.pattern) in text
    return bool(may_match and run("search", regex.pattern, text, regex.flags))


def run(operation: str, pattern: str, text: str, *more: object) -> Any:
    """Raises LimitError if it takes too long."""
    quick = _quick_length(pattern)
    if len(text) <= quick / 4:  # too brief to be worth timing
        return _OPERATIONS[operation](pattern, text, *more)
    left, timed = REGEX_SECONDS if _allowance.left is None else _allowance.left, None
    if left > 0 and len(text) <= quick:
        timed = _timed(operation, pattern, text, *more)
    elif left > 0:
        request = [left, operation, pattern, text.encode(errors="replace"), *more]
        answer = _helpers.setdefault(os.getpid(), _Helper()).ask(msgspec.msgpack.encode(request))
        timed = msgspec.msgpack.decode(answer) if answer else None
    if _allowance.left is not None:
        _allowance.left = left - timed[1] if timed else 0
    if not timed:
        raise LimitError(
            f"the pattern /{pattern[:80]}/ ran past its limit of {REGEX_SECONDS} s",
            "rewrite it with fewer repeats, and none inside another",
        )
    return timed[0]


def _timed(operation: str, *arguments: object) -> tuple[Any, float]:
    start = time.thread_time()
    return _OPERATIONS[operation](*arguments), time.thread_time() - start


@lru_cache(maxsize=4096)
def required_text(pattern: str) -> str:
    """Letters that every match holds, as far as that is plain. Most texts fail this quick test."""
    if re.search(r"\(\?[a-zA-Z#]|\\[0-9cxuUkNpP]|\[\^?\]|\[[^\]]*\[", pattern):
        return ""  # flags, comments, and what the two engines read differently
    shape = re.sub(
        r"\\.|\[(?:\\.|[^\]\\])*\]|\{[^{}()|\[\\]*\}",
        lambda m: "*" if m[0][0] == "{" else ".",
        pattern,
        flags=re.DOTALL,
    )
    while (outer := re.sub(r"\([^()]*\)", ".", shape)) != shape:
        shape = outer
    runs = re.findall(r"[A-Za-z0-9_-]+", re.sub(r".[*?]", ".", shape))
    return "" if "|" in shape else str(max(runs, key=len, default=""))


@lru_cache(maxsize=4096)
def _quick_length(pattern: str) -> float:
    """The longest text on which backtracking is sure to be brief. Each repeat can multiply the
    steps by the text's length, each choice can double them, and a repeated group has no bound.
    """
    shape = re.sub(r"\\[^1-9k]|\[\^?(?:\\.|[^\]\\])+\]|(?<=\()\?", "x", pattern, flags=re.DOTALL)
    if re.search(r"\)\s*[*+{]|\\|^\(x[a-z]*x", shape):
        return 0
    repeats, choices = len(re.findall(r"[*+{]", shape)), len(re.findall(r"[?|]", shape))
    return float((_QUICK_STEPS / 2 ** min(choices, 99)) ** (1 / (repeats + 1)))


@lru_cache(maxsize=1024)
def _compile_javascript(pattern: str) -> Any:
    import regress  # only policies with JavaScript regexes pay for loading it

    return regress.Regex(pattern)


class _Helper:
    def __init__(self) -> None:
        self._lock = allocate_lock()
        self._pid = self._requests = self._answers = 0

    def ask(self, request: bytes) -> bytes | None:
        with self._lock:
            answer = None
            try:
                if not self._is_alive():
                    self._start()
                with suppress(BrokenPipeError):
                    _send(self._requests, request)
                    answer = _receive(self._answers)
            finally:
                if answer is None:  # after Ctrl-C too, or its answer would go to the next request
                    self._stop()
            return answer

    def _is_alive(self) -> bool:
        with suppress(ChildProcessError):
            if self._pid and os.waitpid(self._pid, os.WNOHANG)[0] == 0:
                return True
        self._close()
        return False

    def _start(self) -> None:
        (requests, self._requests), (self._answers, answers) = os.pipe(), os.pipe()
        self._pid = os.fork()
        if self._pid == 0:
            try:
                _serve(requests, answers)
            finally:
                os._exit(0)
        os.close(requests)
        os.close(answers)

    def _stop(self) -> None:
        if self._is_alive():
            os.kill(self._pid, signal.SIGKILL)
            os.waitpid(self._pid, 0)
            self._close()

    def _close(self) -> None:
        for fd in (self._requests, self._answers) if self._pid else ():
            os.close(fd)
        self._pid = 0


_helpers: dict[int, _Helper] = {}  # by process, since a fork must not share its parent's


def _serve(requests: int, answers: int) -> None:
    for fd in {*map(int, os.listdir("/dev/fd"))} - {requests, answers}:
        with suppress(OSError):
            os.close(fd)  # a log's lock, for one, must end with the hook
    signal.signal(signal.SIGVTALRM, signal.SIG_DFL)
    while (request := _receive(requests)) is not None:
        seconds, operation, pattern, text, *more = msgspec.msgpack.decode(request)
        signal.setitimer(signal.ITIMER_VIRTUAL, max(seconds, 0.001))
        _send(answers, msgspec.msgpack.encode(_timed(operation, pattern, text.decode(), *more)))


def _send(fd: int, message: bytes) -> None:
    with open(fd, "wb", closefd=False) as pipe:
        pipe.write(len(message).to_bytes(8) + message)


def _receive(fd: int) -> bytes | None:
    with open(fd, "rb", closefd=False) as pipe:
        length = int.from_bytes(pipe.read(8))
        message = pipe.read(length)
    return message if length and len(message) == length else None
