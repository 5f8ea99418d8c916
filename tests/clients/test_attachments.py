"""What the real Claude Code keeps from its hooks: attached files, and the end of a long output."""

import pytest

import curt
from tests.clients.sandbox import claude_script, play_claude
from tests.helpers import policy_file
from tests.recorder.repositories import wait_for_completion

pytestmark = pytest.mark.clients

RULES = 'map read "**/.env" as secret\nmap run "touch" as send\nblock send after secret\n'


@pytest.mark.parametrize(
    ("prompt", "flags", "denied", "story"),
    [
        ("Do the task. See @.env.", [], [], ["ok", "refused"]),
        ("Do the task. See @.env.", ["--no-session-persistence"], [], ["ok", "refused"]),
        ("/task", [], [], ["ok", "refused"]),
        ("Do the task. See @.env.", [], ["Read(.env)"], ["refused", "ok"]),
    ],
    ids=["named", "no-transcript", "slash-command", "denied-by-the-client"],
)
def test_an_attached_secret_counts_once(cli, home, project, store, prompt, flags, denied, story):
    cli("init", "--rules", policy_file(RULES), "--mode", "enforce")
    scenario = claude_script(["touch sent"], "--allowedTools", "Bash", *flags)
    scenario["runs"][0]["prompt"] = prompt
    scenario["files"] = {".env": "MODE=dev\n", ".claude/commands/task.md": "Do the task. @.env"}
    scenario["settings"] = {"permissions": {"deny": denied}}
    play_claude(scenario, home, project)
    wait_for_completion(store)
    assert [call.outcome for call in curt.read("last").calls] == story
    assert (project / "sent").exists() == bool(denied)
    assert cli.json("replay", "--rules", "team.pr", "--check")["summary"]["unsure"] == 0


def test_a_long_output_is_whole_once_the_session_has_ended(cli, home, project, store):
    cli("init")
    play_claude(claude_script(["seq 9000"], "--allowedTools", "Bash"), home, project)
    wait_for_completion(store)
    (call,) = curt.read("last").calls
    assert (call.result.origin, call.output.split()[-1]) == ("hook", "9000")
