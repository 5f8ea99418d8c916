"""What is particular to OpenCode, on both real clients."""

import pytest

import curt
from curt.model.events import Usage
from tests.clients import sandbox
from tests.helpers import policy_file

pytestmark = pytest.mark.clients

RULES = """
map run "touch denied" as denied
block denied
map run "touch asked" as asked
require human-approval before asked
map run "touch warned" as warned
warn warned
block mcp__stock__fail
map run "true" as test
require test between warned and stop
"""


def calls_of(client):
    """A call that starts a subagent, and those that use both tools of the MCP server."""
    task = {"description": "Look", "prompt": "Look around."}
    if client == "opencode":
        tools = [{"name": f"stock_{name}", "input": {"item": "pen"}} for name in ("count", "fail")]
        return {"name": "task", "input": task | {"subagent_type": "general"}}, tools
    code = 'await tools.stock.count({item: "pen"}); await tools.stock.fail({item: "pen"})'
    script = {"name": "execute", "input": {"code": code}}
    return {"name": "subagent", "input": task | {"agent": "general"}}, [script]


@pytest.mark.parametrize("client", ["opencode", "opencode2"])
def test_two_plugins_and_an_import_tell_one_story(client, cli, home, project):
    def turns(*calls):
        return sandbox.script(client, calls)["scripts"][sandbox.PROMPT]

    cli("init", "--agent", "opencode", "--user")
    cli("init", "--agent", "opencode", "--rules", policy_file(RULES), "--mode", "enforce")
    subagent, tools = calls_of(client)
    scenario = sandbox.script(client, ["touch asked", "touch warned", subagent, *tools], "--auto")
    scenario["scripts"] |= {"Look around.": turns("touch denied"), "See to that": turns("true")}
    out = sandbox.play(client, scenario | {"mcp": True}, home, project)

    assert {"asked", "denied", "warned"} & {path.name for path in project.iterdir()} == {"warned"}
    assert "curt allow" in (out / "requests.jsonl").read_text()
    cli("import")
    session = curt.read("last")
    story = [
        (call.command or call.tool, call.outcome, bool(call.subagent))
        for call in session.calls
        if call.tool != "execute"
    ]
    assert story == [
        ("touch asked", "refused", False),
        ("touch warned", "ok", False),
        (subagent["name"], "ok", False),
        ("touch denied", "refused", True),
        ("mcp__stock__count", "ok", False),
        ("mcp__stock__fail", "refused", False),
        ("true", "ok", False),
    ]
    assert {call.event.origin for call in session.calls} == {"hook"}
    assert [stop.verdict.action for stop in session.stops] == ["deny", "allow"]
    assert sum(isinstance(event, Usage) for event in session.events) == 8 + len(tools)
    assert "REDACTED" not in session.calls[2].output
    cli("replay", "--rules", "team.pr", "--check")
