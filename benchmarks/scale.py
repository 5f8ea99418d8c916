"""Import, replay and SQL over 2,000 sessions and a million events, and over a tenth of that."""

import json
from itertools import count
from pathlib import Path

import made_up
from timing import CURT, command, compare, heading, medians, python, row, watch

SESSIONS, EVENTS = 2_000, 1_000_000
QUERY = "select tool, count(*) from calls group by 1"


def scale(home: Path) -> None:
    tenth, whole = (_run(home / str(size), size) for size in (SESSIONS // 10, SESSIONS))
    heading("A million events", "Time", "At a tenth", "Ratio", "Peak memory")
    for work, (seconds, peak) in whole.items():
        small = tenth[work][0]
        row(
            work,
            f"{seconds:.1f} s",
            f"{small:.1f} s",
            f"{seconds / small:.1f}x",
            f"{peak / 1e6:.0f} MB",
        )
    _query(home / str(SESSIONS))


def _run(home: Path, sessions: int) -> dict[str, tuple[float, int]]:
    for seed in range(sessions):
        made_up.transcript(home / "history", seed, EVENTS // SESSIONS // made_up.EVENTS_A_CALL)
    return {
        "`curt import`": watch(home, "import", "history"),
        "`curt replay --rules recommended`": watch(home, "replay", "--rules", "recommended"),
        "Building the SQL cache": watch(home, "sql", QUERY),
    }


def _query(home: Path) -> None:
    baseline, query = python(home, "import duckdb"), command(home, CURT, "sql", QUERY)
    prompt = {
        "session_id": min((home / "history").iterdir()).stem,
        "hook_event_name": "UserPromptSubmit",
    }
    grow = command(
        home,
        CURT,
        "record",
        stdin=(json.dumps(prompt | {"prompt": str(n)}).encode() for n in count()),
    )
    heading("Work", "Time", "Baseline", "Its time", "Ratio", "Target")
    for state, prepare in (("warm", lambda: None), ("after a session grew", grow)):
        base, seconds = medians([baseline, query], 15, prepare)
        compare(f"`curt sql`, {state}", seconds, "`import duckdb`", base, 3)
