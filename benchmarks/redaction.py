"""Redaction: misses and false alarms on cases and real transcripts, and time on hostile text."""

import runpy
import time
from collections import Counter
from pathlib import Path

from timing import CURT, command, heading, row

from curt.redaction.redactor import Redactor
from curt.redaction.secrets import placeholders_in
from curt.sources.selection import Selection
from curt.store.store import Store

CASES = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "redaction" / "cases.py"))
BEGIN = f"-----BEGIN {CASES['PRIVATE_KEY']}-----"
# Each is an opening, and a piece that is repeated after it.
HOSTILE = [
    *(("", piece) for piece in ("-eyJ", "-sk-", "-dapi", "SG.", "://a:", ":*:", "@tcp(", "MII")),
    *(
        ("", piece)
        for piece in ("password", "password=", 'password="', "token='a ", "key ", "key.")
    ),
    *(
        ("", piece)
        for piece in ("token=a1", "token>", "cred=", "key: |\n ", "<password>", 'key=\\"', "key:a=")
    ),
    *(("", piece) for piece in ("curl ", "mysql ", "mysql -p$", "echo ", "echo a|", "-secret ")),
    *(("", piece) for piece in ("cookie:a=", "authorization:", "hmac(", "login(a,'", "zip-")),
    *(("", piece) for piece in ("\x1b[1m", "\x1b[1;", "\x1b[1mkey=", "://a/key/", "pwd='a; b'\n")),
    *(("", piece) for piece in ("infura.io/", "infura.io.", ":\\/", "patch secret -p '")),
    *(("", piece) for piece in ("patch secret ", "--from-literal='a=", '{"pwd":"a; b",')),
    ("", "{" + "a:b," * 400 + ";pwd:'a; b'}\n"),
    ("", "a:" + " " * 1800 + ";pwd:'a; b'}\n"),
    *(("patch secret a -p '", piece) for piece in ("{", '{"path":"/data/a","value":"b"}', "\\")),
    *(("http://a", piece) for piece in ("/key", "/v2/" + "aB3" * 8, "a")),
    *(("kind: Secret\ndata:\n  a: ", piece) for piece in ("{", "\\", "'", " ", "a;", "b\n  a: ")),
    *(('{"kind":"Secret","data":', piece) for piece in ('{"data":', '{"a":"', "\\", "{a: b}")),
    *(("", BEGIN + piece) for piece in ("", "\n", "\nabcd\n", "\n" + "ab" * 32 + "\n")),
    *(
        (opening, piece)
        for opening in ("password", "password=", "curl ", "echo ", "authorization:", BEGIN)
        for piece in ('"', "'", "=", " ", "\n", "\\", "a", "a1", "\\n")
    ),
]
redact = Redactor(lambda: b"key").text


def redaction(home: Path, transcripts: Path) -> None:
    heading("Cases", "Secrets redacted", "Look-alikes kept")
    for file in sorted(CASES["CASES"].glob("secrets*.jsonl")):
        right: dict[bool, list[bool]] = {True: [], False: []}
        for text, secret in CASES["cases_in"](file):
            right[secret is not None].append(CASES["is_right"](text, secret, redact(text)))
        row(f"`{file.name}`", *(f"{sum(each)} of {len(each)}" for each in right.values()))

    command(home, CURT, "import", transcripts)()
    sessions = Selection([], Store(home / "store")).sessions(print)
    stored = b"".join(line for each in sessions for line in each.lines).decode()
    found = Counter(kind for kind, _ in placeholders_in(stored))
    print(f"\nRedacted in {len(stored) / 1e6:.0f} MB of real events: {dict(found)}")

    heading(f"The slowest of {len(HOSTILE)} hostile texts", "40 kB", "160 kB")
    times = {each: [_seconds(*each, size) for size in (40_000, 160_000)] for each in HOSTILE}
    for each in sorted(times, key=lambda each: -times[each][1])[:5]:
        row(f"`{each}`", *(f"{seconds:.2f} s" for seconds in times[each]))


def _seconds(opening: str, piece: str, size: int) -> float:
    text = opening + piece * (size // len(piece))
    start = time.process_time()
    redact(text)
    return time.process_time() - start
