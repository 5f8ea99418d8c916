"""The file format: what it promises, and one test for each kind of damage."""

import hashlib
import io
import json
import os
import stat
import struct
import zlib
from pathlib import Path

import duckdb
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

import curt
from curt.log import frames
from curt.model import events
from tests.helpers import (
    DATA,
    bash,
    capture,
    examples,
    feed,
    payload,
    payloads_of,
    read_jsonl,
    session_of,
)

GOLDEN = DATA / "golden"
END = payload("SessionEnd", reason="other")


def unzstd(data):
    reader = zstandard.ZstdDecompressor().stream_reader(io.BytesIO(data), read_across_frames=True)
    return reader.read()


@pytest.fixture
def log():
    return Path(session_of(bash("one"), bash("two"), bash("three")).path)


def commands(path):
    return [call.command for call in curt.read(path).calls]


def test_the_golden_file_opens_whole():
    session = curt.read(GOLDEN / "format-1.curt")
    assert session.problems == []
    assert (
        unzstd((GOLDEN / "format-1.curt").read_bytes()) == (GOLDEN / "format-1.jsonl").read_bytes()
    )
    read = [json.loads(events.encode(event)) for event in [session.header, *session.events]]
    written = read_jsonl(GOLDEN / "format-1.jsonl")
    assert read == [{k: v for k, v in line.items() if k != "added_later"} for line in written]
    assert [(call.n, call.outcome) for call in session.calls] == [
        (1, "ok"),
        (2, "refused"),
        (3, "failed"),
        (4, "refused"),
        (5, "unknown"),
    ]


def test_every_type_of_event_is_in_a_golden_log():
    lines = b"".join(unzstd(path.read_bytes()) for path in GOLDEN.glob("*.curt")).splitlines()
    assert {json.loads(line)["type"] for line in lines} > events.KNOWN_TYPES


def test_a_golden_log_keeps_its_exceptions_and_permissions():
    path = GOLDEN / "format-1-exceptions.curt"
    session = curt.read(path)
    read = [json.loads(events.encode(event)) for event in [session.header, *session.events]]
    assert not session.problems and read == read_jsonl(path.with_suffix(".jsonl"))
    assert session.calls[1].permissions.justification == "Needs the network"
    report = curt.replay(session, path.with_suffix(".pr"), all_calls=True)
    verdicts = [("deny", "deny"), ("allow", "allow")] * 2  # lifted once, then for an hour
    assert [(call.was, call.now) for call in report.calls] == verdicts


def test_a_resumed_golden_session_keeps_what_curt_does_not_know(store):
    store.create()
    log = Path(store.log_path("golden"))
    log.write_bytes((GOLDEN / "format-1.curt").read_bytes())
    feed([payload("SessionEnd", "golden", reason="clear")])
    assert unzstd(log.read_bytes()).startswith((GOLDEN / "format-1.jsonl").read_bytes())
    assert curt.read(log).events[-1].reason == "clear"


def test_the_seal_is_as_documented(log):
    data = log.read_bytes()
    magic, size, tag, count, length, crc, head, own = struct.unpack("<II4sQQI32sI", data[-68:])
    chain, lines = bytes(32), unzstd(data).split(b"\n")[:-1]
    for line in lines:
        chain = hashlib.sha256(chain + line).digest()
    assert (magic, size, tag, count, head) == (0x184D2A5C, 60, b"curt", len(lines), chain)
    assert (crc, own) == (zlib.crc32(data[-68 - length : -68]), zlib.crc32(data[-68:-4]))


def test_duckdb_reads_a_log_with_no_curt(log):
    query = "select count(*) from read_json(?, compression = 'zstd') where type = 'call'"
    assert duckdb.execute(query, [str(log)]).fetchone() == (3,)


def test_the_store_is_private(log, store):
    assert stat.S_IMODE(log.stat().st_mode) == 0o600
    for path in [Path(store.root), *Path(store.root).rglob("*")]:
        assert path.stat().st_mode & 0o077 == 0, path


def test_the_end_of_a_session_repacks_and_the_log_still_takes_appends(store):
    *before, end = capture("bugfix")
    feed(before)
    log = Path(store.logs()[0])
    loose = log.read_bytes()
    feed([end])
    packed = frames.scan(log.read_bytes())
    assert log.stat().st_size < len(loose) / 2
    assert packed.head == frames.scan(loose).head.after(packed.lines[-1:])
    feed(payloads_of([bash("again")], end["session_id"]))
    assert (commands(log)[-1], curt.read(log).problems) == ("again", [])


@examples(25)
@given(st.lists(st.lists(st.text().map(json.dumps).map(str.encode), min_size=1), min_size=1))
def test_the_head_does_not_depend_on_the_framing(batches):
    data, head = b"", frames.Head()
    for batch in batches:
        frame, head = frames.sealed_frame(batch, head)
        data += frame
    lines = [line for batch in batches for line in batch]
    assert frames.scan(data) == frames.scan(frames.pack(lines)) == frames.Scan(lines, head)


def test_a_short_log_is_not_one_frame():
    assert frames.pack([b"x" * 100] * 20).count(frames.ZSTD_MAGIC) == 1 + 2


def test_a_long_log_is_packed_in_several_frames():
    lines = [b"x" * 1000] * 2500
    packed = frames.pack(lines)
    assert packed.count(frames.ZSTD_MAGIC) == 1 + 13  # the header, then 196 lines to a frame
    assert frames.scan(packed).lines == lines


@pytest.mark.parametrize(("cut", "outcome"), [(10, "ok"), (68, "ok"), (80, "unknown")])
def test_a_torn_tail_is_reported_and_then_set_aside(log, cut, outcome):
    torn = log.read_bytes()[:-cut]
    log.write_bytes(torn)
    assert "torn" in curt.read(log).problems[0]
    feed([payload("UserPromptSubmit", prompt="go on")])
    session = curt.read(log)
    [aside] = log.parent.glob("*.torn-*")
    assert (session.problems, session.calls[2].outcome, session.title) == ([], outcome, "go on")
    assert session.events[-2].data["file"] == aside.name
    kept = len(torn) - aside.stat().st_size
    assert log.read_bytes()[:kept] + aside.read_bytes() == torn


def test_corruption_costs_one_frame_and_is_never_repacked_away(log):
    data = bytearray(log.read_bytes())
    third_frame = data.find(frames.ZSTD_MAGIC, data.find(frames.ZSTD_MAGIC, 1) + 1)
    data[third_frame + 20] ^= 1
    log.write_bytes(data)
    feed([END])
    assert log.read_bytes().startswith(data)
    assert commands(log) == ["one", "three"]
    assert "corrupt" in curt.read(log).problems[0]


def test_appending_after_a_corrupt_seal_loses_nothing(log):
    data = log.read_bytes()[:-1] + bytes([log.read_bytes()[-1] ^ 1])
    log.write_bytes(data)
    feed([END])
    session = curt.read(log)
    assert log.read_bytes().startswith(data)
    assert [call.outcome for call in session.calls] == ["ok"] * 3
    assert isinstance(session.events[-1], events.End) and len(session.problems) == 1


def test_a_removed_frame_breaks_the_chain(log):
    first, _, *rest = log.read_bytes().split(frames.ZSTD_MAGIC)[1:]
    log.write_bytes(frames.ZSTD_MAGIC.join([b"", first, *rest]))
    assert "hash chain" in curt.read(log).problems[0]


def test_a_newer_format_is_neither_read_nor_added_to(store, cli):
    store.create()
    log = Path(store.log_path("s1"))
    data = frames.pack([b'{"type":"header","ts":1,"format":2,"session":{"changed":true}}'])
    log.write_bytes(data)
    assert "log format 2" in cli.error("show", log)
    assert "upgrade curt" in cli("record", stdin=END, status=1).stderr
    assert log.read_bytes() == data


def test_a_foreign_file_in_the_store_is_left_alone(store, cli):
    store.create()
    Path(store.log_path("s1")).write_text("my notes")
    assert "not a curt log" in cli("record", stdin=END, status=1).stderr
    assert Path(store.log_path("s1")).read_text() == "my notes"


@pytest.mark.parametrize("id", ["../../escape", "/etc/x", ".", "a\0b", "é" * 300, "-rf", "a b"])
def test_a_session_id_is_never_a_path(id, store, home):
    feed([payload("SessionStart", id)])
    [log] = home.rglob("*.curt")
    assert (str(log.parent), curt.read(log).id) == (store.sessions, id)
    assert sorted(os.listdir(home)) == ["shop", "store"]
