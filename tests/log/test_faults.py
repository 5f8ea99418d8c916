"""Damage, crashes and failing disks. `make test-long` runs these in full."""

import ctypes
import fcntl
import itertools
import json
import os
import random
import resource
import shutil
import signal
import time
from pathlib import Path

import pytest

import curt
from curt.log import frames, write
from curt.sources.importing import import_sessions
from curt.store.verify import verify
from curt.support.workers import Workers
from tests.helpers import (
    bash,
    decision,
    feed,
    hook,
    noise,
    payload,
    payloads_of,
    policy_file,
    pre,
    session_of,
)


@pytest.fixture
def log(store):
    """Four frames, a call in each. Gives the path, the bytes and where each frame ends."""
    path, ends = Path(store.log_path("s1")), []
    for n in range(4):
        feed([pre(f"echo {n}", id=str(n))])
        ends.append(path.stat().st_size)
    return path, path.read_bytes(), ends


def ids(path):
    return {call.id for call in curt.read(path).calls}


def test_a_cut_at_every_byte(log, scale):
    path, whole, ends = log
    head = verify(str(path)).head
    near_an_end = {end + offset for end in ends for offset in range(-frames.SEAL_BYTES - 1, 2)}
    lengths = {*range(1, len(whole), scale(11, 1)), *near_an_end}
    for length in sorted(lengths.intersection(range(1, len(whole)))):
        path.write_bytes(whole[:length])
        assert verify(str(path)).status == ("intact" if length in ends else "torn"), length
        assert verify(str(path), expect=head).status != "intact"
        kept = {str(n) for n, end in enumerate(ends) if end - frames.SEAL_BYTES <= length}
        feed([pre("ls", id="next")])
        assert (ids(path), verify(str(path)).status) == (kept | {"next"}, "intact"), length


def test_a_flip_at_every_byte(log, scale):
    path, whole, ends = log
    for at in range(len(whole)):
        for mask in scale([1 << at % 8], [*(1 << bit for bit in range(8)), 255]):
            path.write_bytes(whole[:at] + bytes([whole[at] ^ mask]) + whole[at + 1 :])
            assert verify(str(path)).status == "corrupt", (at, mask)
            hit = str(sum(end <= at for end in ends))
            assert ids(path) >= {*"0123"} - {hit} and curt.read(path).problems, (at, mask)


def in_child(work):
    """Runs `work(acknowledge)` in a process of its own. Gives its id, and its acknowledgements."""
    reader, writer = os.pipe()
    if (pid := os.fork()) == 0:
        try:
            work(lambda id: os.write(writer, f"{id}\n".encode()))
            os._exit(0)
        finally:
            os._exit(1)
    os.close(writer)
    return pid, open(reader)


def appender(name, count, ending_every):
    def work(acknowledge):
        for n in range(count):
            feed([pre(noise(300, n), id=f"{name}-{n}")])
            acknowledge(f"{name}-{n}")
            if n % ending_every == 0:
                feed([payload("SessionEnd", reason=f"{name}-{n}")])

    return work


def test_32_writers_race_repacks(store, scale):
    each = scale(4, 60)
    children = [in_child(appender(writer, each, ending_every=3)) for writer in range(32)]
    acknowledged = {id for _, said in children for id in said.read().split()}
    assert [os.waitpid(pid, 0)[1] for pid, _ in children] == [0] * 32
    assert len(acknowledged) == 32 * each and ids("s1") == acknowledged
    assert verify(store.log_path("s1")).status == "intact"


def importer(name, store):
    def work(acknowledge):
        for n in itertools.count():
            Path("new.jsonl").write_text(json.dumps(pre("ls", id=f"{name}-{n}")))
            assert import_sessions(["new.jsonl"], store, {}, Workers()).problems == []
            acknowledge(f"{name}-{n}")

    return work


@pytest.mark.parametrize("during", ["append", "repack", "import"])
def test_kill_9_loses_nothing_that_was_acknowledged(store, scale, during):
    chance, acknowledged = random.Random(during), set()
    for kill in range(scale(20, 334)):
        ending_every = 1 if during == "repack" else 10**6
        work = importer(kill, store) if during == "import" else appender(kill, 10**6, ending_every)
        pid, said = in_child(work)
        acknowledged.add(said.readline().strip())
        time.sleep(chance.uniform(0, 0.02))
        os.kill(pid, signal.SIGKILL)
        assert os.waitpid(pid, 0)[1] == signal.SIGKILL
        with said:
            acknowledged.update(said.read().split())
        assert ids("s1") >= acknowledged
        assert verify(store.log_path("s1")).status in ("intact", "torn")
    feed([payload("SessionEnd", reason="last")])
    assert verify(store.log_path("s1")).status == "intact"
    assert not list(Path(store.sessions).glob(".*.tmp"))


def room_for(size):
    """To a process, a limit on file size is a disk that fills up in mid-write."""
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def test_a_full_disk(cli, log, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # or Python would leave half-written ones
    path, whole, _ = log
    full, big = room_for(len(whole) + 100), pre(noise(5000), id="big")
    assert "too large" in cli("record", stdin=big, before=full, status=1).stderr
    limited = ("--rules", policy_file("limit Bash to 9 per session"), "--mode", "enforce")
    assert (
        decision(cli("record", *limited, stdin=big | {"cwd": os.getcwd()}, before=full)) == "deny"
    )
    Path("big.jsonl").write_text(json.dumps(big))
    assert "too large" in cli("import", "big.jsonl", before=room_for(1000), status=2).stderr
    assert path.read_bytes() == whole and os.listdir(path.parent) == [path.name]
    cli("record", stdin=big)
    assert "big" in ids(path)


def as_ordinary_user():
    """Root ignores permissions, unless it gives up CAP_DAC_OVERRIDE."""
    if os.geteuid() == 0:
        assert ctypes.CDLL(None).prctl(24, 1, 0, 0, 0) == 0


def test_a_read_only_store(cli, store, log):
    path, whole, _ = log
    for each in (*Path(store.root).rglob("*"), Path(store.root)):
        each.chmod(0o500 if each.is_dir() else 0o400)
    user = {"before": as_ordinary_user}
    assert "permission denied" in cli("record", stdin=pre("ls"), status=1, **user).stderr
    assert cli.json("sql", "select count(*) n from calls", **user) == [{"n": 4}]
    for command in ("verify", "audit", "ls", "replay --rules recommended"):
        assert cli(*command.split(), **user).stderr == ""
    assert "permission denied" in cli.error("scrub", **user)
    assert "cannot be used" in cli("doctor", status=1, **user).stdout
    assert path.read_bytes() == whole


def test_a_stuck_lock(log, monkeypatch):
    monkeypatch.setattr(write, "LOCK_TIMEOUT_SECONDS", 0.05)
    stateless, stateful = (
        policy_file("block Read", "a.pr"),
        policy_file("limit Bash to 9 per session"),
    )
    with open(log[0]) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        assert "locked by another process" in hook(pre("ls")).stderr
        assert [decision(hook(pre("ls"), each)) for each in (stateless, stateful)] == [None, "deny"]
        assert len(ids("s1")) == 4


def test_no_state_of_the_cache_changes_a_verdict(store, scale):
    chance, rules = random.Random(0), policy_file(f"limit Bash to {scale(30, 300)} per session")
    said = []
    for n in range(scale(40, 400)):
        said.append(decision(hook(pre("ls", id=str(n)), rules)))
        for path in filter(Path.is_file, Path(store.cache).rglob("*")):
            data = path.read_bytes()
            at = chance.randrange(len(data) + 1)
            path.write_bytes(chance.choice([data, data[:at], data[:at] + b"\x01" + data[at + 1 :]]))
        if chance.random() < 0.2:
            shutil.rmtree(store.cache)
    assert said == [None] * scale(30, 300) + ["deny"] * scale(10, 100)


@pytest.mark.parametrize(
    "command",
    [
        "ls",
        "show s1",
        "diff s1 s1",
        "replay --rules recommended",
        'sql from"calls"',
        "audit",
        "suggest",
        "export --to jsonl",
        "rm s1 --dry-run",
        "import {log} --store other",
        "import more.jsonl",
    ],
)
def test_every_command_warns_of_damage(cli, log, command):
    path, whole, ends = log
    path.write_bytes(whole[: ends[1] + 20] + b"!" + whole[ends[1] + 21 :])
    Path("more.jsonl").write_text("\n".join(map(json.dumps, payloads_of([bash("id")]))))
    assert "corrupt at bytes" in cli(*command.format(log=path).split()).stderr


def test_a_power_cut_that_leaves_zeros_is_a_torn_tail(store):
    path = Path(session_of(bash("ls")).path)
    path.write_bytes(path.read_bytes() + bytes(4096))
    assert verify(str(path)).status == "torn"
    feed([pre("pwd")])
    assert verify(str(path)).history == ["a torn write was set aside"]


def test_a_link_in_the_place_of_a_draft_is_not_written_through(log, project):
    path, _, _ = log
    (project / "mine").write_text("precious")
    path.with_name(f".{path.name}.draft.tmp").symlink_to(project / "mine")
    feed([payload("SessionEnd")])
    assert (project / "mine").read_bytes() == b"precious" and ids(path) == {*"0123"}
    assert os.listdir(path.parent) == [path.name] and not path.is_symlink()
