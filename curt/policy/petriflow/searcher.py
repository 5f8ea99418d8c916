"""A child process that runs JavaScript regexes, since a search in regress cannot be interrupted."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from functools import cache

import regress

_lock = threading.Lock()


def search(pattern: str, text: str, seconds: float) -> bool:
    """Whether a pattern occurs in a text.

    Raises TimeoutError if the search uses more processor time than `seconds`.
    """
    with _lock:
        child = _child_of(os.getpid())
        assert child.stdin and child.stdout
        try:
            child.stdin.write(pickle.dumps((pattern, text, seconds)))
            child.stdin.flush()
            return bool(pickle.load(child.stdout))
        except BaseException as error:  # after Ctrl-C too, or the next search would get this answer
            _child_of.cache_clear()
            child.kill()
            child.communicate()
            if isinstance(error, EOFError | BrokenPipeError):
                raise TimeoutError from None
            raise


@cache
def _child_of(parent: int) -> "subprocess.Popen[bytes]":
    """A process's child for searches. A fork gets a new one, and never shares its parent's."""
    command = [sys.executable, "-P", __file__]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGVTALRM, signal.SIG_DFL)  # which ends this process
    compile_once = cache(regress.Regex)
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        pattern, text, seconds = pickle.load(sys.stdin.buffer)
        signal.setitimer(signal.ITIMER_VIRTUAL, max(seconds, 0.001))
        pickle.dump(compile_once(pattern).find(text) is not None, sys.stdout.buffer)
        sys.stdout.flush()


if __name__ == "__main__":
    _serve()
