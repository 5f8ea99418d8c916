"""Importing and replaying real transcripts, and comparing two long sessions."""

import json
import shutil
from pathlib import Path

import made_up
from timing import CURT, command, compare, heading, medians, python, row

LOOP = """
import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob("*.jsonl"):
    for line in path.open("rb"):
        try: json.loads(line)
        except ValueError: pass
"""


SETTINGS = {
    "allow": [
        f"Bash({each} *)" for each in ("git add", "git commit", "npm run", "go test", "make")
    ],
    "ask": ["Bash(git push *)"],
    "deny": ["Bash(curl *)", "Read(.env)", "Edit(secrets/**)"],
}
CODEX_RULES = """
prefix_rule(["git", ["add", "commit", "status", "diff"]])
prefix_rule(["git", "push"], "prompt")
prefix_rule(["curl"], "forbidden")
"""


def history(home: Path, transcripts: Path) -> None:
    (home / "settings.json").write_text(json.dumps({"permissions": SETTINGS}))
    (home / "default.rules").write_text(CODEX_RULES)
    policies = ["recommended", "settings.json", "default.rules"]
    tasks = [
        python(home, LOOP, transcripts),
        command(home, CURT, "import", transcripts),
        *(command(home, CURT, "replay", "--rules", policy) for policy in policies),
    ]
    loop, imported, *replays = medians(tasks, 9, lambda: shutil.rmtree(home / "store", True))
    heading("Work", "Time", "Baseline", "Its time", "Ratio", "Target")
    compare("`curt import`", imported, "A `json.loads` loop", loop, 5)
    for policy, seconds in zip(policies, replays, strict=True):
        target = 2.2 if policy == "recommended" else 3
        compare(f"`curt replay --rules {policy}`", seconds, "A `json.loads` loop", loop, target)


def diff(home: Path) -> None:
    heading("`curt diff` of two sessions of 5,000 calls", "Time", "`curt --version`")
    first = made_up.transcript(home, 0, 5000)
    for share in (0.1, 1):
        second = made_up.transcript(home, 0, 5000, changed=share)
        command(home, CURT, "import", first, second)()
        tasks = [
            command(home, CURT, "diff", first.stem, second.stem),
            command(home, CURT, "--version"),
        ]
        row(f"{share:.0%} of the calls replaced", *(f"{each:.2f} s" for each in medians(tasks, 5)))
