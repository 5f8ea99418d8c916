"""What one hook process costs."""

import itertools
import json
import sys
from collections.abc import Iterator
from pathlib import Path

from timing import CURT, command, medians, report

SAMPLE = Path(__file__).parents[1] / "samples" / "payloads" / "careful.jsonl"
IMPORTS = "import msgspec, zstandard"
ROUNDS = 100


def payloads(session: str) -> Iterator[bytes]:
    """The sample's calls and results, over and over under new ids."""
    real = [json.loads(line) for line in SAMPLE.read_text().splitlines()]
    for lap in itertools.count():
        for payload in (each for each in real if "tool_use_id" in each):
            fresh = {"session_id": session, "tool_use_id": f"{payload['tool_use_id']}{lap}"}
            yield json.dumps(payload | fresh).encode()


def measure(home: Path) -> None:
    baseline, plain = medians(
        [
            command(home, sys.executable, "-c", IMPORTS),
            command(home, CURT, "record", stdin=payloads("plain")),
        ],
        ROUNDS,
    )
    report("`curt record`, no rules", plain, f"`{IMPORTS}`", baseline)
