"""Importing OpenCode's database and exports. A capture's name starts with its major version."""

import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest

import curt
from curt.model.events import Usage
from tests.helpers import DATA, PROJECT, everything_in, hook

CAPTURES = DATA / "opencode"


@pytest.fixture
def database(home):
    """Builds the user's database from a capture, and stays connected as a running client does."""
    path = home / ".local/share/opencode/opencode.db"
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:

        def build(name):
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute("PRAGMA synchronous = OFF")
            connection.executescript((CAPTURES / f"{name}.sql").read_text())
            return connection

        build.path = path
        yield build


def sessions(store):
    return sorted(map(curt.read, store.logs()), key=lambda session: session.header.ts)


def own_calls(session):
    return [(call.tool, call.outcome) for call in session.calls if not call.event.inherited]


def requests(session):
    return [e for e in session.events if isinstance(e, Usage) and not e.inherited]


@pytest.mark.parametrize("version, shell", [(1, "bash"), (2, "shell")])
def test_a_bugfix(cli, store, database, version, shell):
    database(f"{version}-bugfix")
    cli("import")
    [session] = sessions(store)
    assert (session.agent, session.project) == ("opencode", "/home/dev/shop")
    expected = [("read", "ok"), (shell, "failed"), ("edit", "ok"), ("write", "ok"), (shell, "ok")]
    assert own_calls(session) == expected
    read, failed, _, written, _ = session.calls
    assert read.output.startswith("def total(") and read.read_all_lines
    assert failed.result.exit_code == 1 and written.created_file
    # The model reported 1000 in, of which 600 cached, and 50 out, of which 10 reasoning.
    tokens = {(u.input_tokens, u.cache_read_tokens, u.output_tokens) for u in requests(session)}
    assert tokens == {(400, 600, 50)}
    files = cli.json("sql", "SELECT DISTINCT path FROM files WHERE op = 'write' ORDER BY 1")
    assert [row["path"].rpartition("/")[2] for row in files] == ["CHANGELOG.md", "cart.py"]


def test_a_patch_names_its_files(cli, database):
    database("1-patch")
    cli("import")
    assert "README.md" in cli("sql", "SELECT path FROM files WHERE op = 'write'").stdout


def test_a_subagent_is_in_its_parents_log(cli, store, database):
    database("1-subagent")
    cli("import")
    [session] = sessions(store)
    assert [bool(call.subagent) for call in session.calls] == [False, True, True, True]
    assert len(requests(session)) == 6


@pytest.mark.parametrize("version", [1, 2])
def test_a_fork_counts_only_what_it_added(cli, store, database, version):
    database(f"{version}-resume")
    cli("import")
    original, fork = sessions(store)
    assert fork.header.parent == original.id
    assert (len(own_calls(original)), len(requests(original))) == (2, 4)
    assert (len(fork.calls), len(own_calls(fork)), len(requests(fork))) == (3, 1, 2)


def test_a_session_that_version_2_copied_counts_once(cli, store, database):
    database("2-upgrade")
    cli("import")
    copied, newer = sessions(store)
    assert [call.tool for call in copied.calls] == ["task", "read", "bash", "bash"]
    assert (len(requests(copied)), own_calls(newer)) == (6, [("shell", "ok")])


@pytest.mark.parametrize("version, refused", [(1, [6, 7, 9]), (2, [2, 4, 8])])
def test_refusals(cli, store, database, version, refused):
    database(f"{version}-decisions")
    cli("import")
    calls = [call for session in sessions(store) for call in session.calls]
    assert [n for n, call in enumerate(calls, 1) if call.outcome == "refused"] == refused


def test_scripts_and_odd_calls_of_version_2(cli, store, database):
    database("2-tools")
    cli("import")
    [session] = sessions(store)
    assert own_calls(session)[6:11] == [
        ("execute", "ok"),
        ("mcp__stock__count", "ok"),
        ("mcp__stock__count", "ok"),
        ("execute", "failed"),
        ("mcp__stock__fail", "failed"),
    ]
    assert [call.tool for call in session.calls if call.event.rejected] == ["no_such_tool"]
    assert session.calls[-1].event.cwd == "/home/dev/shop/shop"


def test_a_denial_inside_a_script_is_a_refusal(cli, store, database):
    denied = "UPDATE session_message SET data = replace(data, 'No such item.', 'curt: no')"
    database("2-tools").execute(denied)
    cli("import")
    assert ("mcp__stock__fail", "refused") in own_calls(sessions(store)[0])


def test_a_background_command_gets_its_outcome_when_it_ends(cli, store, database):
    connection = database("2-background")
    cli("import")
    background, timed_out, *_ = sessions(store)[0].calls
    assert (background.outcome, background.result.exit_code) == ("failed", 4)
    assert timed_out.outcome == "failed"
    connection.execute("DELETE FROM session_message WHERE type = 'synthetic'")
    assert curt.read(database.path).calls[0].outcome == "unknown"


def test_a_fork_that_the_hook_recorded_counts_no_copy(cli, store, database):
    database("1-resume")
    cli("import")
    expected = [(own_calls(each), len(requests(each))) for each in sessions(store)]
    ids = [each.id for each in sessions(store)]
    own = [(s.id, call) for s in sessions(store) for call in s.calls if not call.event.inherited]
    shutil.rmtree(store.root)
    for id, call in own:
        fields = {"opencodeEvent": "tool.execute.before", "sessionID": id, "directory": PROJECT}
        fields |= {"callID": call.id, "tool": call.tool, "args": call.input}
        hook(fields, mode="shadow", agent="opencode")
    assert cli.json("import")["calls"] == 0
    assert [(own_calls(each), len(requests(each))) for each in map(curt.read, ids)] == expected


def test_a_model_that_repeats_its_ids_loses_no_call(cli, store, database):
    same = "UPDATE part SET data = json_set(data, '$.callID', 'call_0')"
    database("1-bugfix").execute(same)
    cli("import")
    assert len(sessions(store)[0].calls) == 5


def test_a_change_that_is_only_in_the_write_ahead_log_is_seen(cli, store, database):
    connection = database("1-bugfix")
    last = "(SELECT max(id) FROM part WHERE data LIKE '%\"callID\"%')"
    status = f"UPDATE part SET data = json_set(data, '$.state.status', ?) WHERE id = {last}"
    connection.execute(status, ["running"])
    cli("import")
    assert sessions(store)[0].calls[-1].outcome == "unknown"
    assert cli.json("import")["unchanged_files"] == 1
    connection.execute(status, ["completed"])
    assert cli.json("import")["calls"] == 0
    assert sessions(store)[0].calls[-1].outcome == "ok"


def test_doctor_finds_calls_that_are_only_in_the_write_ahead_log(cli, database):
    cli("init", "--agent", "opencode", "--user")
    database("1-bugfix")
    os.utime(database.path, (0, 0))
    assert "5 " in next(line for line in cli("doctor").stdout.splitlines() if " calls " in line)


def test_a_closed_database_is_left_as_it_is(cli, database):
    database("2-bugfix").close()
    before = database.path.read_bytes()
    assert cli.json("import")["calls"] == 5
    assert [*database.path.parent.iterdir()] == [database.path]
    assert database.path.read_bytes() == before


def test_credentials_are_not_read(cli, store, database):
    database("1-bugfix").executescript(
        "CREATE TABLE credential (value); INSERT INTO credential VALUES ('plum-orchard');"
        "CREATE VIEW session_v2 AS SELECT value AS id, value AS directory FROM credential;"
    )
    assert cli.json("import")["calls"] == 5
    assert "plum-orchard" not in everything_in(store.root)


@pytest.mark.parametrize("table, calls", [("message", 5), ("part", 4)])
def test_a_damaged_row_loses_nothing_else(cli, store, database, table, calls):
    column = "message_id" if table == "message" else "id"
    row = f"(SELECT max({column}) FROM part WHERE data LIKE '%\"callID\"%')"
    database("1-bugfix").execute(f"UPDATE {table} SET data = substr(data, 1, 30) WHERE id = {row}")
    assert f"of `{table}` is damaged" in cli("import").stderr
    assert len(sessions(store)[0].calls) == calls


def test_a_cut_or_foreign_database_is_named(cli, database, project):
    database("1-bugfix").close()
    (project / "cut.db").write_bytes(database.path.read_bytes()[:9000])
    with closing(sqlite3.connect("other.db")) as other:
        other.execute("CREATE TABLE prices (cents)")
    for name in ("cut.db", "other.db"):
        assert "cannot be read as OpenCode's database" in cli("import", name, status=2).stderr


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_export(cli, store, project, version, encoding):
    text = (CAPTURES / f"{version}-export.json").read_text()
    (project / "saved.json").write_text(text, encoding=encoding, newline="\r\n")
    cli("import", ".")
    [session] = sessions(store)
    assert (session.id, session.project) == (json.loads(text)["info"]["id"], "/home/dev/shop")
    assert [(call.command, call.outcome) for call in session.calls] == [("touch more", "ok")]
    assert len(requests(session)) == 3


def test_a_cut_export_is_named(cli, project):
    (project / "cut.json").write_bytes((CAPTURES / "1-export.json").read_bytes()[:3000])
    assert "damaged export from OpenCode" in cli("import", "cut.json", status=2).stderr
