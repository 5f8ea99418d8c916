"""`curt rm` beside a running import, and what becomes of the history that forks copied."""

import os
import shutil

import pytest

import curt
from curt.sources import importing
from curt.support.workers import Workers
from tests.agents.test_claude import result, use, user, write


@pytest.fixture
def transcript(home):
    def transcript(session, *words):
        turns = ([user(f"Say {w}"), use(w, command=f"echo {w}"), result(w, "ok")] for w in words)
        lines = (line | {"sessionId": session} for turn in turns for line in turn)
        (home / "history").mkdir(exist_ok=True)
        write(home / "history" / f"{session}.jsonl", *lines)
        return home / "history" / f"{session}.jsonl"

    return transcript


@pytest.mark.parametrize("is_named", [False, True])
def test_a_running_import_leaves_a_deleted_session_out(cli, store, transcript, is_named):
    cli("import", transcript("s1", "one"))
    path = transcript("s1", "one", "two")

    class Interrupted(Workers):
        def map(self, stage, *arguments):
            if stage == "Storing":
                store.remove([store.log_path("s1")])
            return super().map(stage, *arguments)

    report = importing.import_sessions(
        [path if is_named else path.parent], store, {}, Interrupted()
    )
    assert (report.removed_sessions, os.listdir(store.sessions)) == (1, [])


def holders(cli, word):
    """Where a word's prompt and call are found, which grep and SQL must agree on."""
    found = [hit["session"] for hit in cli.json("grep", word)]
    query = f"""select session from messages where text like '%{word}'
        union all select session from calls where id = '{word}'"""
    assert [row["session"] for row in cli.json("sql", query)] == found
    return found


def test_one_fork_adopts_each_part_of_a_deleted_history(cli, store, transcript):
    cli("import", transcript("parent", "one", "two"))
    cli("import", transcript("long", "one", "two", "three"))
    folder = transcript("short", "one", "other").parent
    cli("import", folder)
    assert holders(cli, "one") == ["parent"] * 2
    last = curt.read("last").id
    assert "short holds a copy" in cli("rm", "parent", "--yes").stderr
    assert last in (curt.read("last").id, "parent")
    for _ in range(2):
        assert (holders(cli, "one"), holders(cli, "two")) == (["short"] * 2, ["long"] * 2)
        assert cli.json("import", folder)["updated_sessions"] == 0
    cli("rm", "short", "--yes")
    assert holders(cli, "one") == holders(cli, "two") == ["long"] * 2
    assert [call.id for call in curt.read("long").calls] == ["one", "two", "three"]
    cli("verify")


def test_a_fork_keeps_inheriting_from_a_grandparent(cli, transcript):
    for session, count in (("first", 1), ("second", 2), ("third", 3)):
        cli("import", transcript(session, *["one", "two", "three"][:count]))
    cli("rm", "second", "--yes")
    assert (holders(cli, "one"), holders(cli, "two")) == (["first"] * 2, ["third"] * 2)


def test_a_fork_whose_parent_never_reached_the_store(cli, home, store, transcript):
    cli("import", transcript("parent", "one"))
    cli("import", transcript("fork", "one", "two"))
    shutil.move(store.log_path("fork"), home / "fork.curt")
    shutil.rmtree(store.root)
    cli("import", home / "fork.curt")
    assert holders(cli, "one") == ["fork"] * 2
