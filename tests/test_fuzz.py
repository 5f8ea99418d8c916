"""Real inputs, mutated at random. A fair share must still open, and the rest raise CurtError."""

import io
import json
import random
import re
import zipfile
from functools import cache
from pathlib import Path
from statistics import mean

import pytest

import curt
from curt.auditor.tables import TABLES, encode
from curt.log import frames
from curt.permissions.check import check
from curt.report import pages
from curt.sources.export import export
from curt.sources.selection import Selection
from curt.store.store import Store
from tests.helpers import DATA, PROJECT, ROOT, SAMPLES, capture, hook, read_jsonl

ODD_VALUES = [
    None,
    True,
    -1,
    0,
    2**63,
    -(2**62),
    10**30,
    1e308,
    0.5,
    "",
    "\0",
    "é" * 300,
    "../x",
    [],
    {},
]
ODD_VALUES += [[None], [[]], {"": None}, {"type": []}, "9999-99-99T", "0001-01-01T00:00:00+23:59"]
SYNTAX = [*"\"'`\\$(){}[]<>|&;*?!#=,/ \n\r\t\0-", "$(", "<<E\n", "&&", "\u201c", "İ", "²", "9" * 30]


def mutate_text(text, chance, others):
    for _ in range(chance.randint(1, 4)):
        at, other = chance.randrange(len(text) + 1), chance.choice(others)
        borrowed = other[chance.randrange(len(other) + 1) :][: chance.randint(1, 30)]
        new = chance.choice(["", chance.choice(SYNTAX), borrowed])
        text = text[:at] + new + text[at + chance.choice([0, 1, 5]) :]
    return text


def mutate_value(value, chance):
    if not isinstance(value, list | dict) or not value or chance.random() < 0.08:
        return chance.choice(ODD_VALUES)
    copy = type(value)(value)
    key = chance.choice([*copy] if isinstance(copy, dict) else range(len(copy)))
    if chance.random() < 0.15:
        del copy[key]
    else:
        copy[key] = mutate_value(copy[key], chance)
    return copy


def mutate_lines(records, chance):
    records = list(records)
    for _ in range(chance.randint(1, 12)):
        at = chance.randrange(len(records))
        records[at] = mutate_value(
            chance.choice([records[at]] * 5 + [chance.choice(records)]), chance
        )
    return [json.dumps(record, separators=(",", ":")).encode() for record in records]


@cache
def policy():
    return curt.load_policy(
        "recommended", "guardrails", SAMPLES / "strict.pr", SAMPLES / "petriflow.rules"
    )


def opens(path, is_thorough):
    """Whether a file gives a session with calls. What does open must work in every command."""
    try:
        sessions = list(Selection([path], Store()).sessions(lambda problem: None))
    except curt.CurtError:
        return False
    for session in sessions:
        assert curt.replay(session, policy()).summary.calls == len(session.own_calls)
        assert curt.diff(session, session).same
        encode(session, TABLES)
        assert export([session], "conversation", io.BytesIO()) == 1
        if is_thorough:
            assert curt.connect(session).sql("from calls").shape[0] == len(session.own_calls)
            assert pages.show(session).lower().startswith("<!doctype html>")
    return any(session.calls for session in sessions)


@pytest.fixture
def seeds(scale):
    """A failure shows its seed, from which the input can be made again."""

    def seeded(quick, full):
        for seed in range(scale(quick, full)):
            print("seed", seed, end="\r")
            yield seed, random.Random(seed)

    return seeded


def test_the_log_reader(seeds):
    logs = [path.read_bytes() for path in (*SAMPLES.glob("*.curt"), *DATA.glob("golden/*.curt"))]
    opened = []
    for seed, chance in seeds(50, 6000):
        data = chance.choice(sorted(logs))
        if seed % 3:  # well sealed, so that the lines themselves are reached
            data = frames.pack(mutate_lines(map(json.loads, frames.scan(data).lines), chance))
        else:
            texts = [each.decode("latin-1") for each in sorted(logs)]
            data = mutate_text(data.decode("latin-1"), chance, texts).encode("latin-1", "replace")
        Path("x.curt").write_bytes(data)
        opened.append(opens("x.curt", seed % 10 == 1))
    assert mean(opened) > 0.5


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_the_transcript_readers(seeds, agent):
    files = [read_jsonl(path) for path in sorted((DATA / agent).rglob("*.jsonl"))]
    opened = []
    for seed, chance in seeds(40, 5000):
        Path("x.jsonl").write_bytes(b"\n".join(mutate_lines(chance.choice(files), chance)))
        opened.append(opens("x.jsonl", seed % 10 == 0))
    assert mean(opened) > 0.5


def test_the_conversation_reader(seeds):
    export([curt.read(SAMPLES / "hasty.curt")], "conversation", Path("whole.curt"))
    ours = json.loads(Path("whole.curt").read_bytes())
    foreign = json.loads(json.dumps(ours).replace("curtAudit", "other"))
    opened = []
    for seed, chance in seeds(40, 5000):
        document = json.dumps(mutate_value(chance.choice([ours, foreign]), chance)).encode()
        Path("x.curt").write_bytes(document)
        if seed % 5 == 0:
            with zipfile.ZipFile("x.curt", "w", zipfile.ZIP_DEFLATED) as archive:
                archive.writestr("a.curt", document)
            data = bytearray(Path("x.curt").read_bytes())
            data[chance.choice([1, -1]) * chance.randrange(80)] = chance.randrange(256)
            Path("x.curt").write_bytes(data)
        opened.append(opens("x.curt", seed % 10 == 1))
    assert mean(opened) > 0.3


@pytest.mark.parametrize("agent", ["claude-code", "codex"])
def test_the_hook(seeds, agent):
    sent = capture("decisions") + capture("subagent")
    for seed, chance in seeds(8, 600):
        own = [each | {"session_id": str(seed)} for each in sent]
        for line in mutate_lines(own[chance.randrange(len(own) - 15) :][:15], chance):
            response = hook(line, "guardrails", "recommended", agent=agent)
            assert response.status in (0, 1) and "internal error" not in response.stderr, line


@pytest.mark.parametrize("kind", ["pr", "rules", "toml"])
def test_the_policy_parsers(seeds, kind):
    files = sorted([*SAMPLES.glob(f"*.{kind}"), *ROOT.glob(f"curt/policy/builtin/*.{kind}")])
    manual = "".join(path.read_text() for path in sorted(ROOT.glob("docs/**/*.md")))
    texts = [path.read_text() for path in files] + re.findall(f"```{kind}\n(.*?)```", manual, re.S)
    hasty = curt.read(SAMPLES / "hasty.curt")
    for seed, chance in seeds(80, 10_000):
        Path(f"x.{kind}").write_text(mutate_text(chance.choice(texts), chance, texts), "utf-8")
        try:
            loaded = curt.load_policy(f"x.{kind}")
        except curt.PolicyError as error:
            assert str(error).startswith(f"x.{kind}")
        else:
            assert curt.replay(hasty, loaded).summary.calls == 8
            assert seed % 10 or len(check([f"x.{kind}"])[0].nets) == len(loaded.nets)


def test_the_shell_analysis(seeds):
    source = (ROOT / "tests" / "actions" / "test_shell.py").read_text()
    lines = [each.replace("\\n", "\n") for each in re.findall(r'"([^"\n]* [^"\n]*)"', source)]
    for _, chance in seeds(800, 200_000):
        line = mutate_text(chance.choice(lines), chance, lines)
        verdict = curt.Gate(policy(), PROJECT).call("1", "Bash", {"command": line})
        assert verdict.action in ("allow", "warn", "ask", "deny")
