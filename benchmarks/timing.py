"""Time commands against a baseline in the same run, so that the machine's mood cancels out."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import psutil

CURT = str(Path(sys.executable).with_name("curt"))
Task = Callable[[], object]


def environment(home: Path) -> dict[str, str]:
    return {"HOME": str(home), "CURT_HOME": str(home / "store"), "CURT_RESIDENT_IDLE": "30"}


def command(home: Path, *words: object, stdin: Iterable[bytes] = ()) -> Task:
    """Each run gets the next item of `stdin`, a scratch home and a bare environment."""
    inputs, argv = iter(stdin), [*map(str, words)]
    return lambda: subprocess.run(
        argv,
        input=next(inputs, b""),
        env=environment(home),
        cwd=home,
        capture_output=True,
        check=True,
    )


def python(home: Path, code: str, *arguments: object) -> Task:
    return command(home, sys.executable, "-c", code, *arguments)


def medians(tasks: list[Task], rounds: int, prepare: Task = lambda: None) -> list[float]:
    """The median seconds of each task. They take turns, after one round to warm up."""
    times: list[list[float]] = [[] for _ in tasks]
    for _ in range(rounds + 1):
        prepare()
        for task, taken in zip(tasks, times, strict=True):
            start = time.perf_counter()
            task()
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken[1:]) for taken in times]


def watch(home: Path, *arguments: object) -> tuple[float, int]:
    """The seconds that curt takes, and the most memory that all its processes hold at once."""
    start, peak = time.perf_counter(), 0
    argv = [CURT, *map(str, arguments)]
    with psutil.Popen(argv, env=environment(home), cwd=home, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.05)
    assert process.returncode == 0
    return time.perf_counter() - start, peak


def first_line(home: Path, *arguments: object) -> None:
    """Read one line from curt, close its pipe as `head` would, and wait for it to end."""
    argv = [CURT, *map(str, arguments)]
    with subprocess.Popen(argv, env=environment(home), cwd=home, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()


def heading(*columns: str) -> None:
    print()
    row(*columns)
    print("|" + "---|" * len(columns))


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def compare(work: str, seconds: float, baseline: str, its_seconds: float, target: float) -> None:
    times = (f"{each * 1000:,.0f} ms" for each in (seconds, its_seconds))
    row(work, next(times), baseline, next(times), f"{seconds / its_seconds:.2f}x", f"{target}x")
