"""Time commands against a baseline in the same run, so that the machine's mood cancels out."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path

CURT = str(Path(sys.executable).with_name("curt"))

Task = Callable[[], object]


def command(home: Path, *words: str, stdin: Iterable[bytes] = ()) -> Task:
    """Each run gets the next item of `stdin`, a scratch home and a bare environment."""
    inputs = iter(stdin)
    environment = {"HOME": str(home), "CURT_HOME": str(home / "store")}
    return lambda: subprocess.run(
        words, input=next(inputs, b""), env=environment, cwd=home, capture_output=True, check=True
    )


def medians(tasks: list[Task], rounds: int) -> list[float]:
    """The median seconds of each task. They take turns, after one run to warm up."""
    times: list[list[float]] = [[] for _ in tasks]
    for _ in range(rounds + 1):
        for task, taken in zip(tasks, times, strict=True):
            start = time.perf_counter()
            task()
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken[1:]) for taken in times]


def report(work: str, seconds: float, baseline: str, baseline_seconds: float) -> None:
    ratio = seconds / baseline_seconds
    print(
        f"| {work} | {seconds * 1000:,.0f} ms | {baseline} | {baseline_seconds * 1000:,.0f} ms"
        f" | {ratio:.2f}x |",
        flush=True,
    )
