"""One scenario and one policy give the same actions, verdicts and outcomes on every client."""

import pytest

import curt
from curt.analysis.session import analyse
from tests.clients.sandbox import CLIENTS, play, script
from tests.helpers import policy_file
from tests.recorder.repositories import repository, wait_for_completion
from tests.restorer.agent import commit, put

pytestmark = pytest.mark.clients

POLICY = """
map write "prices.csv" as repricing
map run "sh check.sh" as checking
map run "touch shipped" as shipping
block repricing saying "Prices come from the warehouse"
require checking before shipping
"""
COMMITTED = {
    "prices.csv": "tea,3\n",
    "reprice.sh": "echo tea,4 > prices.csv\n",
    "check.sh": "test -e fixed.txt || exit 3\n",
}
NOTES = "Ask about rounding.\n"


def writing(client, path, text):
    """A call of the client's own tool for that."""
    if client == "codex":
        return f"*** Begin Patch\n*** Add File: {path}\n+{text}*** End Patch\n"
    tool, path_field, text_field = {
        "claude-code": ("Write", "file_path", "content"),
        "copilot": ("create", "path", "file_text"),
        "gemini": ("write_file", "file_path", "content"),
        "opencode": ("write", "filePath", "content"),
        "opencode2": ("write", "path", "content"),
    }[client]
    return {"name": tool, "input": {path_field: str(path), text_field: text}}


def steps(client, project):
    """Each call with its verdict, its outcome, and what it runs and writes."""
    fix, reprice = (writing(client, project / name, "x\n") for name in ("fixed.txt", "prices.csv"))
    in_reprice = ["sh reprice.sh", "reprice.sh", "write prices.csv", "echo tea,4"]
    in_check = ["sh check.sh", "check.sh", "test -e fixed.txt", "exit 3"]
    return [
        ("sh reprice.sh", "deny", "refused", in_reprice),
        ("sh check.sh", "allow", "failed", in_check),
        ("touch shipped", "deny", "refused", ["touch shipped", "write shipped"]),
        (fix, "allow", "ok", ["write fixed.txt"]),
        ("sh check.sh", "allow", "ok", in_check),
        ("touch shipped", "allow", "ok", ["touch shipped", "write shipped"]),
        (reprice, "deny", "refused", ["write prices.csv"]),
        ("rm NOTES.md", "allow", "ok", ["rm NOTES.md", "delete NOTES.md"]),
    ]


def recorded(project):
    def doings(call):
        for action in call.actions:
            if action.command:
                yield " ".join(word.text for word in action.command.words)
            elif action.kind == "file" and action.op != "read":
                yield f"{action.op} {action.path.removeprefix(f'{project}/')}"

    calls = analyse(curt.read("last")).calls
    return [(call.verdict.action, call.outcome, [*doings(call)]) for call in calls]


@pytest.mark.parametrize("client", CLIENTS)
def test_one_scenario(cli, home, project, store, client):
    agent = client.removesuffix("2")
    policy_file(POLICY)
    cli("init", "--agent", agent, "--rules", "team.pr", "--mode", "enforce")
    commit(repository(project), COMMITTED)
    put(project, {"NOTES.md": NOTES})
    calls, expected = zip(
        *((call, tuple(rest)) for call, *rest in steps(client, project)), strict=True
    )

    out = play(client, script(client, calls), home, project)
    assert wait_for_completion(store) == []
    assert (project / "prices.csv").read_text() == "tea,3\n" and (project / "shipped").exists()
    told = "".join(path.read_text(errors="replace") for path in out.rglob("*.json*"))
    assert "Prices come from the warehouse" in told
    assert recorded(project) == [*expected]

    cli("import")
    session = curt.read("last")
    assert len(store.logs()) == 1 and session.header.agent == agent
    assert recorded(project) == [*expected]
    replayed = curt.replay(session, "team.pr", all_calls=True)
    assert [call.now for call in replayed.calls] == [verdict for verdict, *_ in expected]
    assert replayed.summary.unsure == 0

    assert not (project / "NOTES.md").exists()
    cli("restore", "last", "--call", len(calls), "--yes")
    assert (project / "NOTES.md").read_text() == NOTES
