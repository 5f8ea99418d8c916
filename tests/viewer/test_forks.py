"""A viewer that is open while a fork's parent is deleted."""

from tests.agents.test_claude import result, use, user, write


def test_the_search_finds_history_that_a_fork_adopted(cli, view, home):
    history = [user("Go"), use("c1", command="echo needle"), result("c1", "ok")]
    for session, more in (("parent", []), ("fork", [user("Go on")])):
        lines = (line | {"sessionId": session} for line in history + more)
        write(home / f"{session}.jsonl", *lines)
        cli("import", home / f"{session}.jsonl")
    viewer = view()
    assert "id=fork" not in viewer.get("?q=needle").text
    cli("rm", "parent", "--yes")
    assert "id=fork" in viewer.get("?q=needle").text
