"""What `recommended` stops of accidents, of their look-alikes and of real calls, and how fast."""

import functools
import gc
import json
from pathlib import Path

from timing import CURT, command, heading, medians, row

import curt

CASES = Path(__file__).parents[1] / "tests" / "data" / "cases"
_CACHING = ("curt.actions.shell", "curt.policy.pr.tagging")


def judgement(home: Path, transcripts: Path) -> None:
    policy = curt.load_policy("recommended")
    heading("Cases", "Accidents stopped", "Look-alikes stopped")
    for file in sorted(CASES.glob("accidents*.jsonl")):
        stopped: dict[str, list[bool]] = {"stop": [], "allow": []}
        for case in map(json.loads, file.read_text().splitlines()):
            gate = curt.Gate(policy, "/home/dev/shop")
            verdict = gate.call("1", "Bash", {"command": case["command"]})
            stopped[case["expect"]].append(verdict.action != "allow")
        row(f"`{file.name}`", *(f"{sum(each)} of {len(each)}" for each in stopped.values()))

    command(home, CURT, "import", transcripts)()
    sessions = [curt.read(log) for log in sorted((home / "store" / "sessions").glob("*.curt"))]
    summary = curt.replay(sessions, policy).summary

    def judge() -> None:
        for session in sessions:
            gate = curt.Gate(policy, session.project)
            for call in session.own_calls:
                gate.call(call.id, call.tool, call.input, call.event.cwd)
                gate.result(call.id, call.outcome)

    # Without this, every round but the first would find each command in a cache.
    caches = [each for each in gc.get_objects() if type(each) is type(functools.cache(len))]
    own = [each for each in caches if each.__module__.startswith(_CACHING)]
    [seconds] = medians([judge], 7, prepare=lambda: [each.cache_clear() for each in own])
    heading("Real calls", "Denied", "Asked about", "Unsure", "Calls a second", "Target")
    counts = (summary.calls, summary.deny, summary.ask, summary.unsure)
    row(*(f"{each:,}" for each in counts), f"{summary.calls / seconds:,.0f}", "5,000")
