"""Print the figures of docs/reference/performance.md and redaction.md: `make bench`."""

import argparse
import compileall
from pathlib import Path
from tempfile import TemporaryDirectory

from clients import clients
from comparison import against
from copying import copying
from history import diff, history
from hook import agents, gate, hook
from judgement import judgement
from observing import observing
from redaction import redaction
from scale import many_sessions, scale
from scenes import scenes
from viewer import saving, view

ROOT = Path(__file__).parents[1]
PARTS = {
    part.__name__: part
    for part in (
        hook,
        agents,
        observing,
        copying,
        clients,
        gate,
        against,
        judgement,
        scenes,
        history,
        diff,
        scale,
        many_sessions,
        view,
        saving,
        redaction,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=PARTS)
    parser.add_argument(
        "--transcripts",
        type=Path,
        default=ROOT / "tests" / "data" / "claude",
        help="a folder of real transcripts (default: the tests' small captures)",
    )
    parser.add_argument("--earlier", type=Path, help="another version's `curt`, for `observing`")
    arguments = parser.parse_args()
    for package in ("curt", "cli"):  # as an installer does
        compileall.compile_dir(ROOT / package, quiet=1)
    for name in arguments.only or PARTS:
        with TemporaryDirectory() as home:
            real = (
                [arguments.transcripts.resolve()]
                if name in ("judgement", "history", "saving", "redaction")
                else []
            )
            earlier = [arguments.earlier] if name == "observing" else []
            PARTS[name](Path(home), *real, *earlier)
