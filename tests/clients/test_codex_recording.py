"""The real Codex, with the hook that `curt init` wrote."""

from collections import Counter

import pytest

import curt
from tests.clients.sandbox import play_codex, scenario

pytestmark = pytest.mark.clients


def story(session):
    return Counter((c.tool, c.command, c.outcome) for c in session.calls if c.tool != "write_stdin")


@pytest.mark.parametrize("name", ["bugfix", "bugfix-direct", "deny", "resume", "subagent"])
def test_the_hook_records_what_the_rollout_holds(cli, home, project, name):
    cli("init", "--agent", "codex")
    out = play_codex(scenario(f"codex-{name}"), home, project)
    hooked = curt.read("last")
    assert (hooked.agent, hooked.project) == ("codex", str(project))
    assert ("Bash", "python3 -m unittest -q", "failed") in story(hooked)
    assert story(hooked) == story(curt.read(min(out.glob("rollout-*"))))
    report = cli.json("import")
    assert (report["new_sessions"], report["problems"], report["unknown_types"]) == (0, [], {})
    assert story(curt.read(hooked.id)) == story(hooked)
    assert curt.read(hooked.id).usage


def test_until_it_is_trusted_the_hook_is_skipped(cli, home, project, store):
    cli("init", "--agent", "codex")
    untrusted = scenario("codex-bugfix")
    untrusted["runs"][0].remove("--dangerously-bypass-hook-trust")
    play_codex(untrusted, home, project)
    assert store.logs() == []
