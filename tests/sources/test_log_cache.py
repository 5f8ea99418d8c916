"""The cache of values from logs gives today's answers, and keeps nothing that was deleted."""

import os
from pathlib import Path

import pytest

from curt.sources import log_cache
from curt.sources.adoption import StoreLineage, remove_logs
from curt.sources.log_cache import StoredCache
from curt.store.scrub import scrub
from curt.support.workers import Workers
from tests.helpers import bash, everything_in, noise, session_of


@pytest.fixture(autouse=True)
def sessions():
    session_of(bash("echo apple"), id="a")
    session_of(bash("echo pear"), id="b")


def last_commands(store, meanwhile=None):
    """Each session's last command, through the cache, and the ids of those that were read."""
    read = []

    def derive(session):
        read.append(session.id)
        if meanwhile and session.id == "b":
            meanwhile()
        return session.calls[-1].command

    return StoredCache(store, "last", str, derive).values(pytest.fail, Workers()), read


def test_only_changed_logs_are_read(store):
    assert last_commands(store) == (["echo apple", "echo pear"], ["a", "b"])
    session_of(bash("echo apple"), bash("pwd"), id="a")
    assert last_commands(store) == (["pwd", "echo pear"], ["a"])
    assert last_commands(store) == (["pwd", "echo pear"], [])


def test_a_small_change_in_a_large_store_is_read_beside_the_file(store, monkeypatch):
    last_commands(store)
    monkeypatch.setattr(log_cache, "total_bytes", lambda stamps: 1 << 30 if len(stamps) > 1 else 1)
    session_of(bash("echo apple"), bash("pwd"), id="a")
    for _ in range(2):
        assert last_commands(store) == (["pwd", "echo pear"], ["a"])


@pytest.mark.parametrize("upkeep", ["rm", "scrub"])
def test_what_upkeep_removes_during_a_read_is_not_saved(store, upkeep):
    def meanwhile():
        if upkeep == "rm":
            store.remove([store.log_path("a")])
        else:
            scrub(store.logs(), store, ["apple"], Workers())

    last_commands(store, meanwhile)
    assert b"pear" in Path(store.cache, "last").read_bytes()
    assert "apple" not in everything_in(store.root)


@pytest.mark.parametrize("harm", ["flipped", "cut", "other code", "unwritable"])
def test_a_cache_that_cannot_be_trusted_is_not_used(store, monkeypatch, harm):
    last_commands(store)
    file = Path(store.cache, "last")
    if harm == "flipped":
        file.write_bytes(file.read_bytes().replace(b"apple", b"ample"))
    elif harm == "cut":
        file.write_bytes(file.read_bytes()[:-1])
    elif harm == "other code":
        monkeypatch.setattr("curt.store.checkpoint.LOADED_CODE", "another")
    else:
        store.drop_caches()
        Path(store.cache).touch()
    assert last_commands(store) == (["echo apple", "echo pear"], ["a", "b"])


def test_a_reader_neither_waits_for_the_lock_nor_writes_without_it(store):
    with store.cache_lock():
        assert last_commands(store)[0] == ["echo apple", "echo pear"]
    assert not os.path.exists(os.path.join(store.cache, "last"))


def test_an_unreadable_log_is_reported_each_time(store):
    Path(store.log_path("b")).write_text(noise(50, 1))
    for _ in range(2):
        problems = []
        cache = StoredCache(store, "ids", str, lambda session: session.id)
        assert cache.values(problems.append, Workers()) == ["a"]
        assert problems == [f"skipped: {store.log_path('b')} is not a curt log"]


def test_rm_keeps_the_marks_of_the_other_logs_only(store, monkeypatch):
    session_of(bash("ls"), id="doomed")
    StoreLineage(store, Workers()).logs()
    monkeypatch.delattr(log_cache, "read_log")
    assert remove_logs(store, [store.log_path("doomed")], Workers()) == []
    assert b"doomed" not in Path(store.cache, "marks").read_bytes()
    assert [log.session for log in StoreLineage(store, Workers()).logs()] == ["a", "b"]
