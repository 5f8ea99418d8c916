"""Seeded policies and sessions, for the sizes that no real history at hand has."""

import json
import random
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

PROJECT = "/home/dev/shop"
PROGRAMS = ["git", "npm", "docker", "kubectl", "cargo", "make", "terraform", "gh", "pip", "aws"]
VERBS = ["status", "test", "build", "push", "deploy", "delete", "lint", "install", "apply"]
COMMANDS = [f"{program} {verb}" for verb in VERBS for program in PROGRAMS]
COMPOUND = "cd api && git status --short && python -m pytest -q tests/test_{0}.py 2>&1 | tail -5"
EVENTS_A_CALL = 4  # a remark, the call, its usage and its result


def policy(rules: int, maps: int, is_petriflow: bool = False) -> str:
    """Bans, orderings and limits in equal parts. A PetriFlow map is a regex on the raw command."""
    names = [each.replace(" ", "-") for each in COMMANDS[:maps]]
    form = (
        "map Bash.command /\\b{0}\\s+{1}\\b/ as {0}-{1}"
        if is_petriflow
        else 'map run "{0} {1}" as {0}-{1}'
    )
    lines = [form.format(*name.split("-")) for name in names]
    for n in range(rules):
        one, other = names[n % maps], names[(n + 7) % maps]
        forms = (
            f"limit {one} to 9000 per session",
            f"require {other} before {one}",
            f"block {one}",
        )
        lines.append(forms[n % 3])
    return "\n".join(lines) + "\n"


def calls(chance: random.Random) -> Iterator[tuple[str, dict[str, str]]]:
    """Shell calls, reads, edits and searches, in about the mix of real sessions."""
    while True:
        path = f"{PROJECT}/src/module_{chance.randrange(300)}.py"
        yield chance.choices(
            [
                ("Bash", {"command": f"{chance.choice(COMMANDS)} item-{chance.randrange(10**6)}"}),
                ("Bash", {"command": COMPOUND.format(chance.randrange(10**6))}),
                ("Read", {"file_path": path}),
                (
                    "Edit",
                    {"file_path": path, "old_string": _prose(chance), "new_string": _prose(chance)},
                ),
                ("Grep", {"pattern": chance.choice(VERBS), "path": PROJECT}),
            ],
            [15, 30, 25, 20, 10],
        )[0]


def transcript(
    folder: Path, seed: int, count: int, changed: float = 0, commits: bool = False
) -> Path:
    """A Claude Code transcript. With `changed`, that share of the seed's calls are other ones.

    With `commits`, its last call makes a commit.
    """
    chance, swaps = random.Random(seed), random.Random(-seed - 1)
    session = str(uuid.UUID(int=random.Random(f"{seed} {changed}").getrandbits(128)))
    lines, others = [], calls(swaps)
    for n, call in zip(range(count), calls(chance), strict=False):
        tool, fields = next(others) if swaps.random() < changed else call
        is_commit = commits and n == count - 1
        if is_commit:
            tool, fields = "Bash", {"command": "git commit -am Done"}
        when = datetime.fromtimestamp(1_790_000_000 + seed * 3600 + n * 5, UTC).isoformat()
        common = {"sessionId": session, "cwd": PROJECT, "timestamp": when}
        id = f"{session[:18]}{n}"
        use = {"type": "tool_use", "id": f"toolu_{id}", "name": tool, "input": fields}
        said = {
            "id": f"msg_{id}",
            "model": "claude-sonnet-4-5",
            "usage": {"input_tokens": n, "output_tokens": 50},
        }
        said["content"] = [{"type": "text", "text": _prose(chance)}, use]
        result = {"type": "tool_result", "tool_use_id": use["id"], "content": _prose(chance, 80)}
        if is_commit:
            result["content"] = f"[main {commit_hash(seed)}] Done"
        lines.append(common | {"type": "assistant", "message": said})
        lines.append(common | {"type": "user", "message": {"content": [result]}})
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{session}.jsonl"
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def commit_hash(seed: int) -> str:
    return f"{random.Random(seed).getrandbits(32):08x}"


def _prose(chance: random.Random, words: int = 15) -> str:
    return " ".join(chance.choices(PROGRAMS + VERBS, k=words))
