"""Workers whose progress shows on stderr, if that is a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from curt.support.workers import Workers, all_cores
from curt_cli.terminal import console


@contextmanager
def workers(jobs: int | None = None, scheduler: str | None = None) -> Iterator[Workers]:
    pool = Workers(jobs or all_cores(), scheduler)
    if not sys.stderr.isatty():
        yield pool
        return
    from rich.progress import Progress

    # No refresh thread, because the workers are forked while the bar is up.
    with Progress(
        console=console(sys.stderr),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    ) as bar:
        task = bar.add_task("", visible=False)

        def advance(stage: str, done: int, total: int) -> None:
            bar.update(task, description=stage, completed=done, total=total, visible=True)
            if done % max(total // 100, 1) == 0:
                bar.refresh()

        yield pool._replace(progress=advance)


def erase_bar() -> None:
    """Make room for results that come while the bar is up. Its next step draws it again."""
    if sys.stderr.isatty():
        print("\r\x1b[2K", end="", file=sys.stderr, flush=True)
