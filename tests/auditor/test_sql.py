import csv
import io
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import pytest

import curt
from curt.auditor import cache
from tests.helpers import SAMPLES, bash, capture, feed, noise, payloads_of, session_of, tool


def test_a_group_by_over_the_store(cli):
    payloads = capture("bugfix") + capture("loop")
    feed(payloads)
    calls = [call["tool_name"] for each in payloads for call in each.get("tool_calls", [])]
    rows = cli.json("sql", "select tool, count(*) as n from calls group by 1")
    assert {row["tool"]: row["n"] for row in rows} == {tool: calls.count(tool) for tool in calls}


def test_the_tables_from_python():
    feed(capture("subagent"))
    with curt.connect() as db:
        [(agent, project, calls, started)] = db.sql(
            "select agent, project, calls, started from sessions"
        ).fetchall()
        assert (agent, project, calls) == ("claude-code", "/home/dev/shop", 7)
        assert started.replace(tzinfo=UTC) == datetime.fromtimestamp(
            curt.read("last").started / 1000, UTC
        )
        failed = (
            "select input->>'command', subagent is not null from calls where outcome = 'failed'"
        )
        assert db.sql(failed).fetchall() == [("python3 -m unittest -q", True)]
        assert db.sql("select count(*) from messages where role = 'user'").fetchall() == [(1,)]


def test_named_sessions_only(cli):
    session_of(bash("ls"))
    assert cli.json("sql", "select count(*) n from calls", SAMPLES / "hasty.curt") == [{"n": 8}]
    assert curt.connect([SAMPLES / "loop.curt", curt.read("s1")]).sql("from sessions").shape[0] == 2


def test_an_empty_store_has_empty_tables(cli):
    assert cli.json("sql", "select count(*) n from calls join sessions s on session = s.id") == [
        {"n": 0}
    ]


def test_every_kind_of_value_can_be_printed(cli):
    session_of(bash("a\0b"))
    query = (
        "select input, ts, now() t, 1.5 d, interval 1 day i, [1] l, 'x'::blob b, n, n from calls"
    )
    [row] = cli.json("sql", query)
    assert (row["input"], row["d"], row["n"], row["n_1"]) == ({"command": "a\0b"}, 1.5, 1, 1)
    assert len(cli("sql", query).stdout.splitlines()) == 2


def test_decimals_inside_a_list_stay_numbers(cli):
    assert cli("sql", "select [1.5] x", "--format", "csv").stdout == "x\n[1.5]\n"


def test_csv_keeps_formulas_as_text(cli, project):
    session_of(bash("=cmd|' /C calc'!A0"))
    cli("sql", "select command, -1 n from calls", "--format", "csv", "-o", "out.csv")
    rows = list(csv.reader(io.StringIO((project / "out.csv").read_text())))
    assert rows == [["command", "n"], ["'=cmd|' /C calc'!A0", "-1"]]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("selec 1", "syntax error"),
        ("select tol from calls", "tool"),
        ("from x", "tables are"),
        (" ", "empty"),
        ("select c.outcme from calls c", "did you mean `outcome`?"),
        ("select program from calls", "`program` is a column of commands"),
        ("from call", "did you mean `calls`?"),
        ("select \u2018x y\u2019 z", "curly quotes"),
        ("select 1; /* x */ FORCE install nothing from '/nowhere'", "does not download"),
        ("missing.sql", "no such file"),
    ],
)
def test_bad_sql(cli, query, cause):
    assert cause in cli.error("sql", query)


def rows(sql):
    return curt.connect().sql(sql).fetchall()


def test_commands_files_secrets_and_outputs():
    line = f"cd src && sudo rm -f a.py; $X | sh; export T=ghp_{noise(36)}"
    session_of(bash(line), tool("Read"))
    assert rows("select program, argv[1:2], piped_shell from commands") == [
        ("cd", ["cd", "src"], False),
        ("sudo", ["sudo", "rm"], False),
        ("rm", ["rm", "-f"], False),
        (None, ["$X"], False),
        ("sh", ["sh"], False),
        (None, ["| sh"], True),
        ("export", ["export", curt.read("s1").calls[0].command.split()[-1]], False),
    ]
    assert rows("select n, op, path, deleted from files") == [
        (1, "write", "/home/dev/shop/src/a.py", True),
        (2, "read", "/home/dev/shop/a.py", False),
    ]
    assert rows("select n, place, kind from secrets") == [(1, "input", "github-token")]
    assert rows("select text from outputs a join outputs using (n, text) where n = 1") == [
        ("done",)
    ]


def test_outputs_are_read_only_when_named(cli, store):
    session_of(bash("ls"))
    assert cli.json("sql", "select text from outputs") == [{"text": "done"}]
    assert not list(Path(store.cache).rglob("outputs*"))
    connection = curt.connect()
    session_of(bash("ls"), id="later")
    assert connection.sql("select count(*) from calls").fetchall() == [(1,)]
    assert connection.sql("select count(*) from outputs").fetchall() == [(2,)]


@pytest.mark.parametrize("few_bytes", [0, 1 << 20], ids=["rebuilt", "read beside"])
def test_the_cache_follows_the_store(store, monkeypatch, few_bytes):
    monkeypatch.setattr(cache, "_FEW_BYTES", few_bytes)
    counts = "select session, count(*) from calls group by 1 order by 1"
    session_of(bash("echo unique-a"), id="a")
    assert rows(counts) == [("a", 1)]
    session_of(bash("ls"), id="b")
    session_of(bash("echo unique-a"), bash("pwd"), id="a")
    assert rows(counts) == [("a", 2), ("b", 1)]
    os.unlink(store.log_path("a"))
    assert rows(counts) == [("b", 1)]
    assert rows(f"select command from '{store.cache}/tables/calls.parquet'") == [("ls",)]


def test_a_warm_cache_reads_no_log(monkeypatch):
    session_of(bash("ls"))
    rows("from calls")
    monkeypatch.setattr(cache, "read_log", None)
    assert rows("select command from calls") == [("ls",)]


@pytest.mark.parametrize("harm", ["deleted", "emptied", "flipped", "a file"])
def test_the_cache_can_be_lost_or_damaged(store, harm):
    session_of(bash("echo hello"))
    before = rows("from calls")
    for path in Path(store.cache, "tables").iterdir():
        data = path.read_bytes()
        path.write_bytes(data.replace(b"hello", b"jello") if harm == "flipped" else b"")
    if harm in ("deleted", "a file"):
        shutil.rmtree(store.cache)
    if harm == "a file":
        Path(store.cache).touch()
    assert rows("from calls") == before


def test_filters_and_warnings_work_from_the_cache(cli, store):
    session_of(bash("ls"), id="a", project="/w/a")
    session_of(bash("ls"), id="b", project="/w/b")
    with open(store.log_path("b"), "ab") as file:
        file.write(b"junk")
    for _ in ("cold", "warm"):
        assert "corrupt" in cli("sql", "from calls").stderr
        done = cli("sql", "select session from calls", "--project", "a")
        assert (done.stdout.split(), done.stderr) == (["session", "a"], "")


def test_readers_share_the_cache_while_a_hook_writes(cli, store):
    sent = list(payloads_of([bash(f"echo {noise(9000, n)}") for n in range(120)]))
    feed(sent[:3])
    query = "select count(*) c, count(distinct n) d, max(n) m from calls"
    with ThreadPoolExecutor(4) as pool:
        answers = [pool.submit(cli.json, "sql", query) for _ in range(8)]
        for start in range(3, len(sent), 51):
            feed(sent[start : start + 51])
            answers[start // 51].result()
    assert all(len({*answer.result()[0].values()}) == 1 for answer in answers)
    assert cli.json("sql", query) == [{"c": 120, "d": 120, "m": 120}]


def test_a_store_whose_path_is_quotes_and_wildcards(cli, home):
    folder = home / "it's [a] *st?re\" é"
    cli("import", SAMPLES / "hasty.curt", "--store", folder)
    for _ in ("cold", "warm"):
        assert cli.json("sql", "select count(*) n from calls", "--store", folder) == [{"n": 8}]
    assert (folder / "cache/tables/calls.parquet").exists()


def test_a_query_from_a_file_or_stdin(cli, project):
    (project / "q.sql").write_text("-- one\r\nselect 'é' x;\r\n", "utf-16")
    assert cli.json("sql", "q.sql") == [{"x": "é"}]
    assert cli.json("sql", "-", stdin=b"select 2 x") == cli.json("sql", stdin=b"select 2 x")


def test_the_schema_is_that_of_the_tables(cli):
    described = "select table_name, column_name, data_type from duckdb_columns() where not internal"
    assert {tuple(row.values()) for row in cli.json("sql", "--schema")} == {*rows(described)}


def test_no_extension_is_installed_unasked():
    assert rows("select current_setting('autoinstall_known_extensions')") == [(False,)]
