"""`--rules hook:COMMAND`, with real hooks in real processes."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from msgspec.structs import replace

import curt
from curt.model.events import Call, Header, PolicyEvent, PolicySource
from curt.replayer.explain import recorded_policy
from tests.helpers import (
    DATA,
    PROJECT,
    bash,
    capture,
    decision,
    feed,
    noise,
    policy_file,
    pre,
    read_jsonl,
    session_of,
    tool,
)

LOG = "hook:cat >> seen.jsonl"
GUARD = "hook:tee -a seen.jsonl | grep -q push && { echo 'No pushing.' >&2; exit 2; }; exit 0"
CASES = ("claude-scopes-hooks.jsonl", "claude-hook-answers.jsonl")  # answered by the real client
MARK = "hook:touch ran"


def says(decision=None, reason="r", top=(), **more):
    specific = {"hookEventName": "PreToolUse", **more}
    specific |= {"permissionDecision": decision} if decision else {}
    specific |= {"permissionDecisionReason": reason} if reason else {}
    return f"echo '{json.dumps({'hookSpecificOutput': specific, **dict(top)})}'"


def made_up(*calls, agent="claude-code", id="s1", project=PROJECT):
    return curt.Session(Header(0, 1, id, agent, project), list(calls))


def replayed(session, *rules):
    return curt.replay(session, curt.load_policy(*rules), all_calls=True)


def ls(**more):
    return Call(0, "c1", "Bash", {"command": "ls"}, **more)


def seen():
    return [each["tool_use_id"] for each in read_jsonl("seen.jsonl")]


@pytest.mark.parametrize(
    ("script", "claude", "codex"),
    [
        ("true", "allow", "allow"),
        ("echo hello", "allow", "allow"),
        (says("allow"), "allow", "allow"),
        (says("deny"), "deny", "deny"),
        (says("deny", reason=None), "deny", "failed"),
        (says("deny", top={"extra": 1}), "deny", "failed"),
        (says("deny", top={"continue": False}), "deny", "failed"),
        (says("deny", hookEventName=None), "failed", "failed"),
        (says("ask"), "ask", "failed"),
        (says(["deny"]), "failed", "failed"),
        (says(updatedInput="ls"), "failed", "failed"),
        ("""echo '{"decision": "block", "reason": "r"}'""", "deny", "deny"),
        ("""echo '{"permissionDecision": "deny"}'""", "allow", "failed"),
        ("echo no >&2; exit 2", "deny", "deny"),
        ("echo 'bash: not that' >&2; exit 2", "deny", "deny"),
        (r"printf '\377' >&2; exit 2", "deny", "deny"),
        (says("allow") + "; exit 2", "deny", "failed"),
        (says("deny") + "; exit 1", "deny", "failed"),
        ("echo hello; " + says("deny"), "allow", "allow"),
        ("""echo '{"a":'""", "failed", "failed"),
        ("exit 1", "failed", "failed"),
        ("kill -9 $$", "failed", "failed"),
        ("yes", "failed", "failed"),
        ("yes >&2", "failed", "failed"),
    ],
)
def test_each_client_reads_an_answer_in_its_own_way(script, claude, codex):
    for agent, expected in (("claude-code", claude), ("codex", codex)):
        report = replayed(made_up(ls(), agent=agent), f"hook:{script}")
        [call], failed = report.calls, expected == "failed"
        assert call.now == ("allow" if failed else expected)
        assert (report.summary.hook_failures, bool(call.unsure)) == (failed, failed)


def test_the_payload_is_what_the_client_sent():
    sent = capture("subagent")
    feed(sent)
    replayed(curt.read(sent[0]["session_id"]), LOG)
    fields = ("session_id", "cwd", "tool_name", "tool_input", "tool_use_id")
    fields += ("agent_id", "prompt_id")
    calls = [each for each in sent if each["hook_event_name"] == "PreToolUse"]
    assert any("agent_id" in each for each in calls)
    assert [[each.get(name) for name in fields] for each in read_jsonl("seen.jsonl")] == [
        [each.get(name) for name in fields] for each in calls
    ]


@pytest.mark.parametrize(
    "flags",
    [
        *(["--format", form] for form in ("text", "json", "csv", "markdown", "html")),
        ["--explain", "2"],
        ["--explain", "2", "--check"],
        ["--against", GUARD, "--format", "html"],
        ["--rules", GUARD],
    ],
)
def test_it_hears_of_each_call_once_and_in_order(cli, flags):
    calls = bash("pytest", "unknown"), bash("git push"), bash("$X"), bash("x", "rejected")
    session_of(*calls, tool("Read"))
    rules = policy_file("map Bash.command pytest as test\nrequire test before Read")
    status = int("--check" in flags)
    done = cli("replay", "s1", "--rules", GUARD, "--rules", rules, *flags, status=status)
    assert "No pushing." in done.stdout
    assert seen() == ["s1-1", "s1-2", "s1-3", "s1-5"]


def test_workers_keep_each_session_in_order(cli):
    for id in "abc":
        session_of(bash("ls"), bash("git push"), id=id)
    report = cli.json("replay", "--rules", GUARD, "--against", "hook:true", "-j", "2")
    assert report["summary"]["tightened"] == 3
    assert sorted(seen(), key=lambda id: id[0]) == ["a-1", "a-2", "b-1", "b-2", "c-1", "c-2"]


def test_a_second_replay_asks_again():
    session, policy = made_up(ls()), curt.load_policy("hook:test ! -e flag || exit 2")
    assert curt.replay(session, policy).summary.deny == 0
    Path("flag").touch()
    assert curt.replay(session, policy).summary.deny == 1


def test_it_hears_only_what_the_client_would_tell_it():
    inherited, typed = replace(ls(), id="old", inherited=True), Call(0, "in", "write_stdin", {})
    script = Call(0, "js", "exec", {"code": "run(x)"})
    report = replayed(made_up(inherited, typed, script, ls(), agent="codex"), LOG)
    assert seen() == ["c1"]
    assert [bool(call.unsure) for call in report.calls] == [False, True, False]


def test_recorded_text_reaches_it_only_on_stdin(tmp_path):
    folder = tmp_path / "recorded-$(touch ran)"
    folder.mkdir()
    call = Call(0, "recorded-id", "Bash", {"command": "touch ran # recorded-"}, str(folder))
    session = made_up(call, id="recorded-session", project=str(folder))
    replayed(session, 'hook:{ env; pwd; echo "$@"; } > got')
    got = Path("got").read_text()
    assert "recorded-" not in got and not Path("ran").exists()
    assert f"CLAUDE_PROJECT_DIR={os.getcwd()}\n" in got


def test_a_redacted_or_unrecorded_input_is_unsure():
    [call] = replayed(session_of(bash(f"git push ghp_{noise(36)}")), GUARD).calls
    assert call.now == "deny" and "redacted" in call.unsure
    [call] = replayed(made_up(Call(0, "c", "Bash")), MARK).calls
    assert "not recorded" in call.unsure and not Path("ran").exists()


def test_other_rules_judge_the_updated_input():
    rules = policy_file("map Bash.command rm as rm\nblock rm")
    hook = "hook:" + says("allow", None, updatedInput={"command": "rm x"})
    for agent in ("claude-code", "codex"):
        assert replayed(made_up(ls(), agent=agent), hook).calls[0].rewritten == {"command": "rm x"}
        assert replayed(made_up(ls(), agent=agent), rules, hook).calls[0].now == "deny"


@pytest.mark.parametrize("script", ["wait", "exec >&- 2>&-; wait"])
def test_a_timeout_ends_the_whole_group(cli, script):
    session_of(bash("ls"))
    hook = f"hook:sleep 60 >&- 2>&- & echo $! > child; {script}"
    shown = cli("replay", "s1", "--rules", hook, env={"CURT_HOOK_TIMEOUT": "0.5"}).stdout
    assert "1 call made the hook crash" in shown and "limit of 0.5 s" in shown
    child = ["ps", "-o", "stat=", "-p", Path("child").read_text().strip()]
    assert subprocess.run(child, capture_output=True, text=True).stdout.strip()[:1] in ("", "Z")


def test_neither_an_unread_input_nor_a_lingering_child_holds_it_up():
    large = Call(0, "c", "Write", {"file_path": "a", "content": "x" * 1_000_000})
    [call] = replayed(made_up(large), "hook:sleep 60 & exit 2").calls
    assert (call.now, call.unsure) == ("deny", None)


@pytest.mark.parametrize(
    "command",
    [
        "./none.sh",
        "./plain.sh",
        "./crlf.sh",
        "sh none.sh",
        "python3 none.py",
        "python3 bad.py",
        "'",
    ],
)
def test_a_hook_that_cannot_start_is_one_error(cli, command):
    session_of(bash("ls"), bash("ls"))
    policy_file("exit 0", "plain.sh")
    policy_file("def (:", "bad.py")
    Path(policy_file("#!/usr/bin/env sh\r\nexit 0\r\n", "crlf.sh")).chmod(0o755)
    assert cli.error("replay", "--rules", f"hook:{command}").count("cannot start") == 1


def test_mistakes_in_naming_it(cli):
    session_of(bash("ls"))
    assert "names no command" in cli.error("replay", "--rules", "hook: ")
    error = cli.error("replay", "--rules", MARK, env={"CURT_HOOK_TIMEOUT": "soon"})
    assert "number of seconds" in error


def test_it_runs_only_when_named_for_replay(cli):
    session_of(bash("ls"))
    assert "only replay runs a hook" in cli.error("init", "--rules", MARK)
    assert "only replay runs a hook" in cli("run", "--rules", MARK, "codex", "hi", status=1).stderr
    refusal = cli("record", "--rules", MARK, "--mode", "enforce", stdin=pre("ls", "s2"))
    assert decision(refusal) == "deny" and "only replay runs a hook" in refusal.stdout
    assert "not checked" in cli("check", MARK).stderr
    for line in ('include "hook:touch ran"', 'include "hook:touch ran #.pr"', "include hook:true"):
        cli.error("replay", "--rules", policy_file(line))
    stored = PolicyEvent(0, "hash", [PolicySource(MARK, "hook", "touch ran")])
    assert recorded_policy(made_up(stored)) is None
    assert not Path("ran").exists()


def test_examples_and_the_gate_ask_it_too(cli):
    report = cli.json("check", GUARD, "--try", "ls", "--try", "git push")
    assert [each["got"] for each in report["examples"]] == ["allow", "deny"]
    verdict = curt.Gate(curt.load_policy(GUARD)).call("c", "Bash", {"command": "git push"})
    assert (verdict.action, verdict.reason) == ("deny", "No pushing.")
    assert seen() == ["0", "1", "c"]


def beside_settings(permissions, script, call):
    settings = policy_file(json.dumps({"permissions": permissions}), "settings.json")
    return replayed(made_up(call), settings, f"hook:{script}").calls[0]


@pytest.mark.parametrize(
    "case",
    [each for name in CASES for each in read_jsonl(DATA / "cases" / name) if "hook" in each],
    ids=lambda case: case["name"],
)
def test_beside_settings_it_agrees_with_claude_code(case):
    call = Call(0, "c", case["tool"], case["input"], PROJECT)
    assert beside_settings(case["permissions"], case["hook"], call).now == case["expect"]


@pytest.mark.parametrize(
    ("answer", "command", "expected"),
    [("allow", "rm x", "deny"), ("allow", "mytool", "allow"), (None, "mytool", "ask")],
)
def test_settings_judge_the_updated_input(answer, command, expected):
    script = says(answer, updatedInput={"command": command})
    assert beside_settings({"deny": ["Bash(rm *)"]}, script, ls()).now == expected


def test_a_hook_in_the_settings_is_not_run():
    hooks = {"PreToolUse": [{"hooks": [{"type": "command", "command": "touch ran"}]}]}
    settings = policy_file(json.dumps({"permissions": {}, "hooks": hooks}), "settings.json")
    assert replayed(made_up(ls()), settings).summary.allow == 1
    assert not Path("ran").exists()


def test_a_group_of_denials_gives_each_of_its_reasons(cli):
    session_of(bash("ls"), bash("ls"), id="a")
    session_of(bash("git push"), id="b")
    hook = "hook:grep -o -e push -e '\"ls\"' >&2; exit 2"
    assert '"ls" (2); push (1)' in cli("replay", "--rules", hook).stdout
