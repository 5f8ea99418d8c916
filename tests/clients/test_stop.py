"""A rule on `stop` in front of both real clients."""

import pytest

import curt
from tests.clients import sandbox
from tests.helpers import policy_file

pytestmark = [pytest.mark.clients, pytest.mark.parametrize("agent", ["claude-code", "codex"])]

RULES = 'map run "true" as test\nmap run "touch" as edit\nrequire test between edit and stop'


@pytest.fixture
def play(agent, cli, home, project):
    """The agent edits and tries to stop. If it is sent back, it does `then` and tries again."""

    def play(rules, then, mode="enforce"):
        policy_file(rules)
        cli("init", "--agent", agent, "--rules", "team.pr", "--mode", mode)
        if agent == "codex":
            script = sandbox.codex_script(["touch a"], "-s", "workspace-write")
            script["responses"] += sandbox.codex_script(then)["responses"]
            return sandbox.play_codex(script, home, project)
        script = sandbox.claude_script(["touch a"], "--allowedTools", "Bash")
        script["scripts"][sandbox.PROMPT] += sandbox.claude_script(then)["scripts"][sandbox.PROMPT]
        return sandbox.play_claude(script, home, project)

    return play


def story(cli):
    """The commands and the verdicts on the stops, which replay must repeat."""
    session = curt.read("last")
    live = [stop.verdict.action for stop in session.stops]
    replayed = cli.json("replay", "--rules", "team.pr", "--all", "--check")["stops"]
    assert [(stop["now"], stop["unsure"]) for stop in replayed] == [(each, None) for each in live]
    return [call.command for call in session.calls], live


def told(out):
    return "".join(path.read_text() for path in out.rglob("*.jsonl"))


def test_the_agent_is_sent_back_to_test(cli, play, home):
    out = play(RULES, ["true"])
    assert story(cli) == (["touch a", "true"], ["deny", "allow"])
    assert "needs a successful test" in told(out)
    [transcript] = [
        *home.glob(".claude/projects/*/*.jsonl"),
        *home.glob(".codex/sessions/**/*.jsonl"),
    ]
    replayed = cli.json("replay", transcript, "--rules", "team.pr", "--all")["stops"]
    assert [stop["now"] for stop in replayed] == ["deny", "allow"]


def test_a_stubborn_agent_is_sent_back_only_once(cli, play):
    play(RULES, [])
    assert story(cli) == (["touch a"], ["deny", "allow"])


def test_else_ask_lets_it_stop(cli, play):
    play(f"{RULES} else ask", ["true"])
    assert story(cli) == (["touch a"], ["ask"])


def test_shadow_mode_lets_it_stop(cli, play):
    play(RULES, ["true"], mode="shadow")
    assert story(cli) == (["touch a"], ["deny"])
