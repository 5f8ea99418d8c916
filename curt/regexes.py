"""Run a user's regex without letting it hang.

Neither engine can be stopped from outside. So a search that might be slow goes to a helper
process, which the kernel ends once it has used its time.
"""

import os
import re
import signal
from _thread import allocate_lock
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any

import msgspec

from curt.errors import LimitError
from curt.limits import REGEX_SECONDS

_QUICK_STEPS = 20_000_000


def _javascript(pattern: str, text: str) -> bool:
    return _compile_javascript(pattern).find(text) is not None


def _spans(pattern: str, text: str) -> list[tuple[int, int]]:
    return [match.span(match.lastindex or 0) for match in re.finditer(pattern, text)]


_OPERATIONS: dict[str, Callable[..., Any]] = {
    "search": lambda pattern, text, flags: re.search(pattern, text, flags) is not None,
    "fullmatch": lambda pattern, text: re.fullmatch(pattern, text, re.DOTALL) is not None,
    "sub": lambda pattern, text, flags, new: re.sub(pattern, new, text, flags=flags),
    "spans": _spans,
    "javascript": _javascript,
}


def search(regex: re.Pattern[str], text: str) -> bool:
    if not regex.flags & re.IGNORECASE and required_text(regex.pattern) not in text:
        return False
    if len(text) <= _quick_length(regex.pattern):
        return regex.search(text) is not None
    return bool(run("search", regex.pattern, text, regex.flags))


def run(operation: str, pattern: str, text: str, *more: object) -> Any:
    """Raises LimitError if it takes too long."""
    if len(text) <= _quick_length(pattern):
        return _OPERATIONS[operation](pattern, text, *more)
    request = msgspec.msgpack.encode([operation, pattern, text.encode(errors="replace"), *more])
    helper = _helpers.setdefault(os.getpid(), _Helper())
    if (answer := helper.ask(request)) is None:
        raise LimitError(
            f"the pattern /{pattern[:80]}/ ran past its limit of {REGEX_SECONDS} s",
            "rewrite it without a repeat inside a repeat",
        )
    return msgspec.msgpack.decode(answer)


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
        operation, pattern, text, *more = msgspec.msgpack.decode(request)
        signal.setitimer(signal.ITIMER_VIRTUAL, REGEX_SECONDS)
        _send(
            answers, msgspec.msgpack.encode(_OPERATIONS[operation](pattern, text.decode(), *more))
        )


def _send(fd: int, message: bytes) -> None:
    with open(fd, "wb", closefd=False) as pipe:
        pipe.write(len(message).to_bytes(8) + message)


def _receive(fd: int) -> bytes | None:
    with open(fd, "rb", closefd=False) as pipe:
        length = int.from_bytes(pipe.read(8))
        message = pipe.read(length)
    return message if length and len(message) == length else None
