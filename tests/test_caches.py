"""Whatever is kept to save work is made again when something that went into it changes."""

import os
import re
import shutil
from pathlib import Path

import pytest

from tests.helpers import bash, everything_in, policy_file, session_of
from tests.viewer.conftest import view  # noqa: F401
from tests.viewer.test_pages import calls, listed

CALLS = "select session, count(*) n from calls group by 1 order by 1"


@pytest.fixture(params=[0, 1 << 20], ids=["saved each time", "read beside"])
def cached(request, cli, monkeypatch):
    """Two sessions in the caches of `ls` and `sql`, which then save every change, or none."""
    session_of(bash("ls"), id="a")
    session_of(bash("ls"), id="b", project="/home/dev/blog")
    for few_bytes in (0, request.param):
        monkeypatch.setattr("curt.sources.log_cache._FEW_BYTES", few_bytes)
        monkeypatch.setattr("curt.auditor.cache._FEW_BYTES", few_bytes)
        assert counts(cli) == {"a": 1, "b": 1}


def counts(cli, *options):
    """The number of calls in each session, on which `ls` and `sql` must agree."""
    found = {row["id"]: row["calls"] for row in cli.json("ls", *options)}
    assert {row["session"]: row["n"] for row in cli.json("sql", CALLS, *options)} == found
    return found


def test_filters_apply_to_cached_and_to_changed_logs(cli, cached):
    assert counts(cli, "--project", "/home/dev/blog") == {"b": 1}
    session_of(bash("ls"), bash("pwd"), id="a")
    assert counts(cli, "--project", "/home/dev/blog") == {"b": 1}
    assert counts(cli, "--project", "/home/dev/shop", "--since", "1d") == {"a": 2}
    assert counts(cli, "--agent", "codex") == {}
    assert counts(cli, "--agent", "claude-code", "--since", "1d") == {"a": 2, "b": 1}


def test_damage_that_keeps_the_size_and_the_mtime_is_noticed(cli, store, cached):
    log = Path(store.log_path("a"))
    data, before = log.read_bytes(), log.stat()
    log.write_bytes(data[:-1] + bytes([data[-1] ^ 1]))
    os.utime(log, ns=(before.st_atime_ns, before.st_mtime_ns))
    for command in (["ls"], ["sql", CALLS]) * 2:
        assert "a.curt: " in cli(*command).stderr


def test_a_copied_log_is_reported_each_time(cli, store, cached):
    shutil.copy(store.log_path("a"), store.log_path("copy"))
    for command in (["ls"], ["sql", CALLS]) * 2:
        assert "more than one log holds session a" in cli(*command).stderr


def test_a_deleted_log_leaves_no_cached_text(cli, store, cached):
    os.unlink(store.log_path("b"))
    assert counts(cli) == {"a": 1}
    assert "/home/dev/blog" not in everything_in(Path(store.cache, "tables"))
    assert b"/home/dev/blog" not in Path(store.cache, "listing").read_bytes()


def test_tables_of_another_schema_are_not_used(cli, store, cached, monkeypatch):
    def inode():
        return Path(store.cache, "tables", "calls.parquet").stat().st_ino

    with open(Path(store.cache, "tables", "calls.parquet")):  # so that its inode is not reused
        first = inode()
        assert counts(cli) == {"a": 1, "b": 1} and inode() == first
        monkeypatch.setattr("curt.auditor.cache._SCHEMA", "another")
        assert counts(cli) == {"a": 1, "b": 1} and inode() != first


def test_the_viewers_search_follows_the_log_and_the_words(view):  # noqa: F811
    session_of(bash("echo apple"))
    viewer = view()
    assert [listed(viewer.get(f"?q={word}")) for word in ("apple", "pear")] == [["s1"], []]
    session_of(bash("echo apple"), bash("echo pear"))
    assert listed(viewer.get("?q=pear")) == ["s1"]
    assert calls(viewer.get("session?id=s1")) == [1, 2]


def test_the_viewers_replay_follows_the_log_and_both_policies(view):  # noqa: F811
    def shown():
        return set(re.findall("apple|pear|plum", viewer.get("replay").text))

    session_of(bash("rm apple"))
    viewer = view("--rules", policy_file("block delete"), "--against", policy_file("", "old.pr"))
    assert shown() == {"apple"}
    session_of(bash("rm apple"), bash("rm pear"))
    assert shown() == {"apple", "pear"}
    session_of(bash("touch plum"), id="s2")
    assert shown() == {"apple", "pear"}
    policy_file("block write")
    assert shown() == {"apple", "pear", "plum"}
    policy_file("")
    assert shown() == set()
    policy_file("block delete", "old.pr")
    assert shown() == {"apple", "pear"}
