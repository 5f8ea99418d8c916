"""Copilot in VS Code runs the entry that was written for Claude Code."""

import json

import pytest

from curt.recorder.reply import Reply
from tests.helpers import DATA, decision, hook, policy_file, pre, read_jsonl

CALL_EVENTS = ("PreToolUse",)
SHELLS = {"copilot": "run_in_terminal"}
clients = pytest.mark.parametrize("client", SHELLS)


def payloads(client):
    return read_jsonl(DATA / "unsupported" / f"{client}.jsonl")


def call(client, tool, tool_input):
    first = next(each for each in payloads(client) if each.get("hook_event_name") in CALL_EVENTS)
    return first | {"tool_name": tool, "tool_input": tool_input}


def shell(client, command):
    return call(client, SHELLS[client], {"command": command})


def answer(reply):
    assert reply.status == 0
    return decision(reply) or json.loads(reply.stdout).get("decision")


@clients
@pytest.mark.parametrize("rules", [[], ["recommended"], ["missing.pr"]])
def test_a_recording_entry_blocks_nothing_and_stores_nothing(client, rules, store):
    for each in [*payloads(client), shell(client, "git push --force")]:
        assert hook(each, *rules, mode="shadow") == Reply()
    assert store.logs() == []


@clients
def test_an_enforcing_entry_passes_no_call_in_silence(client, store):
    for each in payloads(client):
        reply = hook(each, "recommended")
        if each.get("hook_event_name") in CALL_EVENTS:
            assert "is not supported" in reply.stdout and reply.status == 0
        else:
            assert reply == Reply()
    assert store.logs() == []


@clients
def test_shell_calls_are_judged(client):
    def judged(command, rules="recommended"):
        return answer(hook(shell(client, command), rules))

    assert judged("git status") is None
    assert judged("git push --force") == "deny"
    assert judged("git reset --hard") == "ask"
    assert judged("git merge --abort", "missing.pr") == judged("git reset --hard")
    assert judged("ls", "missing.pr") == "deny"
    assert judged("ls", policy_file('rewrite Bash.command /ls/ to "true"')) == "deny"


@pytest.mark.parametrize(
    ("client", "tool", "tool_input"),
    [
        ("copilot", "run_in_terminal", {"command": "touch a.lock"}),
    ],
)
def test_files_are_judged(client, tool, tool_input):
    rules = policy_file('map write "./a.lock" as locking\nblock locking')
    reply = hook(call(client, tool, tool_input), rules)
    assert answer(reply) == "deny" and "locking" in reply.stdout


def test_a_call_that_is_too_large_to_read():
    huge = shell("copilot", "x" * (33 << 20))
    assert hook(huge, mode="shadow") == Reply()
    assert answer(hook(huge, "recommended")) == "deny"


def test_a_time_in_claude_codes_own_payload_does_not_stop_the_recording(store):
    hook(pre("ls") | {"prompt_id": "p1", "timestamp": "2026-01-05T10:00:00Z"})
    assert len(store.logs()) == 1


@pytest.mark.parametrize("mode", ["shadow", "enforce"])
def test_on_windows_it_says_what_it_needs_and_still_enforces(cli, home, mode):
    (home / "fcntl.py").write_text("raise ModuleNotFoundError('as on Windows')")
    windows = {"PYTHONPATH": str(home)}
    assert "WSL" in cli.error("ls", env=windows)
    for fields in (pre("ls"), shell("copilot", "ls")):
        done = cli("record", "--rules", "recommended", "--mode", mode, stdin=fields, env=windows)
        assert "WSL" in done.stderr
        assert decision(done) == ("deny" if mode == "enforce" else None)
