"""What is particular to Gemini CLI, on the real client."""

import pytest

import curt
from tests.clients import sandbox
from tests.helpers import policy_file

pytestmark = pytest.mark.clients

RULES = """
map run "true" as test
map run "touch" as edit
map run "mkdir" as making
require human-approval before making
require test between edit and stop
rewrite Bash.command /echo one/ to "echo two"
"""


def story(session):
    return [
        (call.command or call.tool, call.outcome, bool(call.subagent)) for call in session.calls
    ]


def test_a_headless_run_with_a_question_twins_a_subagent_and_a_stop(cli, home, project):
    cli("init", "--agent", "gemini", "--rules", policy_file(RULES), "--mode", "enforce")
    helper = {"name": "invoke_agent", "input": {"agent_name": "generalist", "prompt": "Help out."}}
    done = {"name": "complete_task", "input": {"result": {"response": "Helped."}}}
    scenario = sandbox.script("gemini", ["mkdir a", ["exit 3"] * 2, "echo one", helper, "touch b"])
    for trigger, calls in {"Help out.": ["mkdir c", done], "Sent back by a hook": ["pwd"]}.items():
        scenario["scripts"][trigger] = sandbox.script("gemini", calls)["scripts"][sandbox.PROMPT]
    out = sandbox.play("gemini", scenario, home, project)

    assert "curt allow" in (out / "requests.jsonl").read_text()
    assert not (project / "a").exists() and not (project / "c").exists()
    cli("import")
    session = curt.read("last")
    assert story(session) == [
        ("mkdir a", "refused", False),
        *[("exit 3", "failed", False)] * 2,
        ("echo one", "ok", False),
        ("invoke_agent", "ok", False),
        ("mkdir c", "refused", True),
        ("complete_task", "ok", True),
        ("touch b", "ok", False),
        ("pwd", "ok", False),
    ]
    assert session.calls[3].output == "two"
    assert [message.text for message in session.messages if message.role == "user"] == [
        sandbox.PROMPT
    ]
    assert [stop.verdict.action for stop in session.stops] == ["deny", "allow"]
    cli("replay", "--rules", "team.pr", "--check")


def test_an_entry_that_was_migrated_from_claude_code(cli, home, project, run):
    cli("init", "--rules", policy_file(RULES), "--mode", "enforce")
    client = [sandbox.NODE, sandbox.MODULES / "@google/gemini-cli/bundle/gemini.js"]
    trusting = {
        "HOME": str(home),
        "PATH": sandbox.SYSTEM_PATH,
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
    }
    run(*sandbox.UNSHARE, *client, "hooks", "migrate", "--from-claude", env=trusting)
    assert "--agent claude-code" in (project / ".gemini/settings.json").read_text()
    sandbox.play("gemini", sandbox.script("gemini", ["mkdir a", "true"]), home, project)

    session = curt.read("last")
    assert session.agent == "gemini" and not (project / "a").exists()
    assert story(session) == [("mkdir a", "refused", False), ("true", "ok", False)]
