"""Import, replay and SQL over 2,000 sessions and a million events, and over a tenth of that."""

import json
from functools import partial
from itertools import count
from pathlib import Path

import made_up
from timing import CURT, command, compare, first_line, heading, medians, python, row, watch

SESSIONS, EVENTS = 2_000, 1_000_000
MANY_SESSIONS = 10_000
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
    _log(home / str(SESSIONS))
    _first_match(home / str(SESSIONS))


def many_sessions(home: Path) -> None:
    """What costs for each session, however short: listing, scrubbing and deleting."""
    sizes = (MANY_SESSIONS // 10, MANY_SESSIONS)
    for size in sizes:
        for seed in range(size):
            made_up.transcript(home / f"many-{size}" / "history", seed, 3)
        watch(home / f"many-{size}", "import", "history")
    tenth, whole = (home / f"many-{size}" for size in sizes)
    heading(f"With {MANY_SESSIONS:,} sessions", "Time", "Baseline", "Its time", "Ratio", "Target")
    base, seconds = medians([python(whole, "import duckdb"), command(whole, CURT, "ls")], 15)
    compare("`curt ls`, warm, into a pipe", seconds, "`import duckdb`", base, 3)
    for words in (["scrub"], ["rm", "--older-than", "2100-01-01", "--yes"]):
        small, seconds = (watch(each, *words)[0] for each in (tenth, whole))
        compare(f"`curt {words[0]}` of all", seconds, "A tenth as many", small, 10)


def _run(home: Path, sessions: int) -> dict[str, tuple[float, int]]:
    for seed in range(sessions):
        calls = EVENTS // SESSIONS // made_up.EVENTS_A_CALL
        made_up.transcript(home / "history", seed, calls, commits=True)
    return {
        "`curt import`": watch(home, "import", "history"),
        "`curt replay --rules recommended`": watch(home, "replay", "--rules", "recommended"),
        "Building the SQL cache": watch(home, "sql", QUERY),
        "`curt grep`, with few matches": watch(home, "grep", "-i", r"test_17\d+\.py"),
        "`curt grep --format json`, matching every line": watch(home, "grep", "^", "-f", "json"),
    }


def _first_match(home: Path) -> None:
    heading("First match of `curt grep pytest`", "Time", "`import duckdb`", "Ratio")
    for form in ("text", "json"):
        grep = partial(first_line, home, "grep", "pytest", "-f", form)
        base, seconds = medians([python(home, "import duckdb"), grep], 5)
        row(form, f"{seconds * 1000:,.0f} ms", f"{base * 1000:,.0f} ms", f"{seconds / base:.1f}x")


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
    base, seconds = medians([baseline, command(home, CURT, "cost", "--by", "day")], 15)
    compare("`curt cost --by day`, warm", seconds, "`import duckdb`", base, 4)
    for state, prepare in (("warm", lambda: None), ("after a session grew", grow)):
        base, seconds = medians([baseline, query], 15, prepare)
        compare(f"`curt sql`, {state}", seconds, "`import duckdb`", base, 3)


def _log(home: Path) -> None:
    """Continues the table of `_query`."""
    baseline = python(home, "import duckdb")
    for words in (["src/module_7.py"], ["-p", "-n", "5", "src"], [made_up.commit_hash(7)]):
        base, seconds = medians([baseline, command(home, CURT, "log", *words)], 15)
        compare(f"`curt log {' '.join(words)}`, warm", seconds, "`import duckdb`", base, 4)
