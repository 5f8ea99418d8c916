"""What keeps a large store quick, and a large query alive."""

import os
import stat
from pathlib import Path

import pytest

import curt
from curt.store.removals import leftovers_of
from tests.helpers import bash, everything_in, feed, payload, session_of


@pytest.fixture
def listed(cli, store, monkeypatch):
    """Three sessions, all in the cache of `ls`."""
    monkeypatch.setattr("curt.sources.log_cache._FEW_BYTES", 0)
    for id in ("s1", "s2", "s3"):
        feed([payload("UserPromptSubmit", id, prompt=f"the plan of {id}")])
        session_of(bash("ls"), id=id)
    return cli.json("ls")


def test_ls_reads_no_log_that_is_unchanged(cli, listed, monkeypatch):
    assert listed == cli.json("ls", "s1", "s2", "s3")
    monkeypatch.delattr("curt.sources.log_cache.read_log")
    assert cli.json("ls") == listed
    assert cli.json("ls", "--agent", "codex") == []


def test_ls_follows_growth_damage_and_deletion(cli, store, listed):
    session_of(bash("ls"), bash("pwd"), id="s1")
    os.unlink(store.log_path("s2"))
    damaged = Path(store.log_path("s3"))
    damaged.write_bytes(damaged.read_bytes()[:-1] + b"?!")
    for _ in range(2):
        assert {each["id"]: each["calls"] for each in cli.json("ls")} == {"s1": 2, "s3": 1}
        assert "s3.curt: corrupt" in cli("ls").stderr
    assert "plan of s2" not in everything_in(store.root)


@pytest.mark.parametrize(
    "words", [["scrub", "--pattern", "plan of s."], ["rm", "s1", "s2", "s3", "--yes"]]
)
def test_upkeep_lists_the_folder_once_and_leaves_nothing(cli, store, listed, monkeypatch, words):
    for name in ("s1.curt.torn-1-ab", "s2.curt.damaged-1.5", ".s3.curt.draft.tmp"):
        Path(store.sessions, name).write_text("plan of s0")
    folders, listdir = [], os.listdir
    monkeypatch.setattr(os, "listdir", lambda path: folders.append(path) or listdir(path))
    cli(*words)
    assert folders.count(store.sessions) == 1
    assert "plan of s" not in everything_in(store.root)


def test_bytes_set_aside_after_the_listing_are_found(store):
    log = session_of(bash("ls")).path
    with open(log, "ab") as file:
        file.write(b"\x28\xb5")
    [leftovers] = leftovers_of([log])
    assert leftovers.now() == []
    feed([payload("UserPromptSubmit", prompt="go on")])
    assert [".torn-" in path for path in leftovers.now()] == [True]


def test_duckdb_spills_into_the_private_cache(store):
    session_of(bash("ls"))
    with curt.connect() as connection:
        connection.execute("SET memory_limit = '30MB'; SET threads = 1")
        connection.execute("CREATE TABLE big AS SELECT hash(range) FROM range(8000000)")
        assert list(Path(store.cache).glob("spill-*/*"))
        assert stat.S_IMODE(os.stat(store.cache).st_mode) == 0o700
    assert not list(Path(store.cache).glob("spill-*"))


def test_running_out_of_memory_is_not_bad_sql(cli):
    session_of(bash("ls"))
    error = cli.error("sql", "SET memory_limit = '20MB'; SELECT list(range) FROM range(20000000)")
    assert "ran out of memory" in error and "bad SQL" not in error
