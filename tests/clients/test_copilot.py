"""What only Copilot CLI does: it runs Claude Code's entry beside its own, and gives no call ids."""

import pytest

import curt
from curt.model.events import Message
from tests.clients.sandbox import play, script
from tests.helpers import policy_file

pytestmark = pytest.mark.clients

RULES = """
include catalog
map run "echo twin" as twin
limit twin to 2 per session
map run "touch asked" as asked
require human-approval before asked
rewrite Bash.command /^touch old/ to "touch new"
require test before stop
"""


def test_with_several_entries_each_call_is_stored_and_judged_once(cli, home, project):
    enforce = ("--rules", project / policy_file(RULES), "--mode", "enforce")
    cli("init", *enforce)
    cli("init", "--agent", "copilot", *enforce)
    cli("init", "--agent", "copilot", "--user", *enforce)
    calls = [["echo twin", "echo twin"], "echo twin", "touch asked", "touch old"]
    out = play("copilot", script("copilot", calls), home, project)

    assert (project / "new").exists() and not (project / "old").exists()
    sent = (out / "requests.jsonl").read_text()
    assert "curt allow" in sent and "needs a successful test" in sent
    cli("import")
    session = curt.read("last")
    assert [call.outcome for call in session.calls] == ["ok", "ok", "refused", "refused", "ok"]
    assert [len(call.verdicts) for call in session.calls] == [1] * 5
    assert sum(isinstance(e, Message) and e.role == "user" for e in session.events) == 1
