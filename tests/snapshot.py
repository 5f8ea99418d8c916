"""Save curt's answers about real sessions, to see whether a change alters any of them.

    python -m tests.snapshot TRANSCRIPTS before
    python -m tests.snapshot TRANSCRIPTS after
    diff -r before after

It imports the transcripts into a scratch store, and writes one file for each answer.
"""

import json
import os
import sys
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.helpers import SAMPLES, InProcessCurt

PAGES = 6  # sessions that are also drawn as HTML and compared with each other
SETTINGS = {
    "permissions": {"allow": ["Bash(git status:*)", "Edit(src/**)"], "deny": ["Read(.env)"]}
}
CODEX_RULES = 'prefix_rule(pattern=["git", "push"], decision="forbidden")\n'
POLICIES = ["recommended", "guardrails", "team.pr", "petriflow.rules", "settings.json", "own.rules"]
JSON = ["--format", "json"]


def questions(ask):
    """Each command whose answer is saved. `ask` runs one, since some depend on others."""
    yield ["ls", *JSON]
    tables = {column["table"] for column in json.loads(ask(["sql", "--schema", *JSON]))}
    for table in sorted(tables):
        yield ["sql", f"from {table} order by all", "--format", "csv"]
    for policy in POLICIES:
        yield ["replay", "--rules", policy, "--all", *JSON]
    for form in ("text", "markdown"):
        yield ["replay", "--rules", "team.pr", "--format", form]
        yield ["replay", "--rules", "team.pr", "--against", "strict.pr", "--format", form]
        yield ["replay", "--rules", "settings.json", "--format", form]
    yield from (["audit", *JSON], ["audit"], ["cost", *JSON], ["grep", "git push", *JSON])
    yield from (["suggest", *JSON], ["suggest", "--for", "claude-code", *JSON])
    yield ["log", "-p", "/", *JSON]
    yield ["check", "team.pr", "--against", "strict.pr", *JSON]
    yield ["check", "settings.json", "own.rules", *JSON]
    sessions = sorted(json.loads(ask(["ls", *JSON])), key=lambda row: (-row["calls"], row["id"]))
    for session in sessions:
        yield ["show", session["id"], *JSON]
    for session in sessions[::4]:
        yield ["show", session["id"], "--summary", *JSON]
    drawn = [session["id"] for session in sessions[2::5][:PAGES]]
    for session in drawn:
        yield ["show", session, "--format", "html"]
        yield ["replay", session, "--rules", "team.pr", "--format", "html"]
    for a, b in pairwise(drawn):
        yield ["diff", a, b, "--outputs", *JSON]


def main(transcripts, folder):
    folder.mkdir(exist_ok=True)
    curt = InProcessCurt(Path(sys.executable).with_name("curt"))
    with TemporaryDirectory() as home:
        os.environ.clear()
        os.environ.update(HOME=home, CURT_HOME=home, PATH=os.defpath, COLUMNS="120")
        os.chdir(home)
        Path("redaction.key").write_bytes(bytes(32))
        Path("settings.json").write_text(json.dumps(SETTINGS))
        Path("own.rules").write_text(CODEX_RULES)
        for name in ("team.pr", "strict.pr", "petriflow.rules"):
            Path(name).write_text((SAMPLES / name).read_text())

        def ask(words):
            done = curt.execute(words, b"")
            return (done.stdout + done.stderr * (done.returncode == 2)).decode().replace(home, "~")

        ask(["import", str(transcripts)])
        for words in questions(ask):
            (folder / "_".join(words).replace("/", "").replace(" ", "_")).write_text(ask(words))


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
