"""Workers whose progress shows on stderr, if that is a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from curt.support.workers import Workers, all_cores, quietly

_ERASE = "\r\x1b[K"
_WIDTH = 24


@contextmanager
def workers(jobs: int | None = None, scheduler: str | None = None) -> Iterator[Workers]:
    try:
        yield Workers(jobs or all_cores(), scheduler, _draw if sys.stderr.isatty() else quietly)
    finally:
        if sys.stderr.isatty():
            print(_ERASE, end="", file=sys.stderr, flush=True)


def _draw(stage: str, done: int, total: int) -> None:
    """The cursor stays at the start of the line, so a warning simply takes the bar's place."""
    if done == total:
        print(_ERASE, end="", file=sys.stderr, flush=True)
    elif done % max(total // 200, 1) == 0:
        bar = ("━" * (_WIDTH * done // total)).ljust(_WIDTH)
        print(f"{_ERASE}{stage} {bar} {done:,}/{total:,}", end="\r", file=sys.stderr, flush=True)
