"""Recall and false alarms: made-up secrets are planted among the strings of real transcripts."""

import base64
import json
import random
import string
from collections import Counter
from pathlib import Path

from timing import CURT, command, heading, row

from curt.redaction.secrets import placeholders_in
from curt.sources.selection import Selection
from curt.store.store import Store

ALPHANUMERIC = string.ascii_letters + string.digits
SHAPES = {"ghp_": 36, "github_pat_": 82, "glpat-": 20, "sk-ant-api03-": 90, "sk-proj-": 100}
SHAPES |= {"AIza": 35, "xoxb-1234567890-": 24, "sk_live_": 24, "npm_": 36, "hf_": 34}
NAMED = """export DB_PASSWORD={}|API_TOKEN="{}"|"client_secret": "{}"|password: {}|postgres://app:{}@db/x
|curl -u dev:{} host|-H 'Authorization: Bearer {}'
|deploy --token {}|const apiKey = '{}';|?access_token={}&a=1
|mysql -u root -p{} shop|docker login -u dev -p {}|sshpass -p {} ssh host|<password>{}</password>
|Cookie: session={}|machine example.com login dev password {}|_authToken={}|redis-cli -a {} ping"""
UNNAMED = "{}|the key is {}|login dev {}"
PLANTED_IN = ("command", "content", "new_string", "text", "stdout", "output", "aggregated_output")


def secret(chance: random.Random) -> tuple[str, str, str]:
    """Its kind, the text to plant, and the part of that which must not survive."""
    kind = chance.choice(
        ["A provider's token or a JWT", "A private key", "Named by its setting", "Neither"]
    )
    length = chance.choice([12, 16, 24, 40])
    if kind in ("Named by its setting", "Neither"):
        core = "".join(chance.choices(ALPHANUMERIC, k=length))
        forms = (UNNAMED if kind == "Neither" else NAMED).replace("\n", "").split("|")
        return kind, chance.choice(forms).format(core), core
    if kind == "A private key":
        body, label = base64.encodebytes(chance.randbytes(300)).decode(), "RSA PRIVATE KEY"
        return kind, f"-----BEGIN {label}-----\n{body}-----END {label}-----", body[80:120]
    prefix, length = chance.choice([*SHAPES.items(), ("eyJ" + "hbGciOiJIUzI1NiJ9.e30.", 43)])
    core = "".join(chance.choices(ALPHANUMERIC, k=length))
    return kind, prefix + core, core


def plant(value: object, chance: random.Random, planted: list[tuple[str, str]]) -> None:
    """At the start of a line, in one string in ten."""
    pairs = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value)
        if isinstance(value, list)
        else ()
    )
    for key, item in pairs:
        if key in PLANTED_IN and isinstance(item, str) and chance.random() < 0.1:
            kind, text, core = secret(chance)
            lines = item.split("\n")
            lines.insert(chance.randrange(len(lines) + 1), text)
            value[key] = "\n".join(lines)
            planted.append((kind, core))
        else:
            plant(item, chance, planted)


def stored(home: Path, transcripts: Path, name: str, *settings: str) -> str:
    store = Store(home / name)
    command(home, CURT, "redaction", *settings, "--store", store.root)()
    command(home, CURT, "import", transcripts, "--store", store.root)()
    return b"".join(
        line for each in Selection([], store).sessions(print) for line in each.lines
    ).decode()


def redaction(home: Path, transcripts: Path) -> None:
    chance, planted = random.Random(0), []
    (home / "planted").mkdir()
    for path in sorted(transcripts.rglob("*.jsonl")):
        records = [json.loads(line) for line in path.read_bytes().split(b"\n") if line.strip()]
        plant(records, chance, planted)
        (home / "planted" / path.name).write_text("".join(json.dumps(r) + "\n" for r in records))
    # Only what reaches a store with redaction off can count as caught by it.
    raw, clean = (
        stored(home, home / "planted", "raw", "--off"),
        stored(home, home / "planted", "clean"),
    )
    reached = [(kind, core) for kind, core in planted if core in raw]
    caught = Counter(kind for kind, core in reached if core not in clean)
    heading("Secret", "Planted", "Redacted", "Recall")
    for kind, total in sorted(Counter(kind for kind, _ in reached).items()):
        row(kind, total, caught[kind], f"{caught[kind] / total:.1%}")
    untouched = stored(home, transcripts, "untouched")
    found = Counter(kind for kind, _ in placeholders_in(untouched))
    print(f"\nWith nothing planted, in {len(untouched) / 1e6:.0f} MB of events: {dict(found)}")
