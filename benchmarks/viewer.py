"""The first screen of `curt view`, for a large store or session and for a small one."""

from pathlib import Path

import made_up
from timing import heading, watch

LARGE, SMALL = 10_000, 100


def view(home: Path) -> None:
    heading("First screen of `curt view`", "Time", "Baseline", "Its time", "Ratio", "Target")
    _measure(home, "sessions", *(_store(home / f"store-{n}", n) for n in (LARGE, SMALL)))
    _measure(home, "calls", *(_session(home / f"session-{n}", n) for n in (LARGE, SMALL)))


def _store(home: Path, sessions: int) -> tuple[Path, str]:
    for seed in range(sessions):
        made_up.transcript(home / "history", seed, 3)
    watch(home, "import", "history")
    return home, ""


def _session(home: Path, calls: int) -> tuple[Path, str]:
    id = made_up.transcript(home / "history", 0, calls).stem
    watch(home, "import", "history")
    return home, f"session?id={id}"
