import csv
import io
from datetime import UTC, datetime

import pytest

import curt
from tests.helpers import SAMPLES, bash, capture, feed, session_of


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
    ],
)
def test_bad_sql(cli, query, cause):
    assert cause in cli.error("sql", query)
