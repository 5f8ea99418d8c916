"""`curt check NEW --against OLD`, as a whole process."""

import re
from functools import partial
from pathlib import Path
from subprocess import run

from made_up import policy
from timing import CURT, command, environment, heading, medians, row

TARGET = "5 s"


def against(home: Path) -> None:
    old = policy(rules=50, maps=83).replace("9000", "400")
    changes = {
        "The lines in reverse order": "\n".join(reversed(old.splitlines())),
        "One limit from 400 to 399": old.replace("400", "399", 1),
        "All 17 limits from 400 to 399": old.replace("400", "399"),
        "Each map takes in another program": re.sub(r'run "(\w+)', r'run "\1|\1x', old),
    }
    (home / "old.pr").write_text(old)
    words = [CURT, "check", "new.pr", "--against", "old.pr"]
    heading("`curt check --against`, 50 rules and 83 maps", "Time", "`curt --version`", "Target")
    for change, new in changes.items():
        (home / "new.pr").write_text(new)
        check = partial(run, words, cwd=home, env=environment(home), capture_output=True)
        assert check().stdout.startswith(b"The ")  # it exits 1 where a change loosens a rule
        times = medians([check, command(home, CURT, "--version")], rounds=3)
        row(change, *(f"{each:.2f} s" for each in times), TARGET)
