"""The real Codex, with the hook that `curt init` wrote."""

import shlex
from collections import Counter

import pytest

import curt
from curt.agents.codex.trust import listed_hooks
from tests.clients.sandbox import UNSHARE, codex_binary, play_codex, scenario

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
    [missed] = [f for f in cli.json("doctor", status=1) if f["check"] == "missed-calls"]
    assert missed["status"] == "ok"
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


def test_doctor_asks_codex_whether_it_trusts_the_hook(cli, home, project):
    offline = home / "codex"
    offline.write_text(f'#!/bin/sh\nexec {shlex.join(UNSHARE)} {codex_binary()} "$@"')
    offline.chmod(0o755)
    config = home / ".codex" / "config.toml"
    config.parent.mkdir()
    config.write_text(f'[projects."{project}"]\ntrust_level = "trusted"\n')
    cli("init", "--agent", "codex")
    found = {"env": {"CODEX_PATH": str(offline)}}
    assert "not trusted" in cli("doctor", status=1, **found).stdout
    with config.open("a") as file:
        for hook in listed_hooks(str(offline), [], str(project)):
            file.write(f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')
    cli("doctor", **found)
    cli("init", "--agent", "codex", "--rules", "recommended")
    assert "not trusted" in cli("doctor", status=1, **found).stdout
