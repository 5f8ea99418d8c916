"""Copilot CLI's hooks, history and settings."""

import json
import os
import shutil
import subprocess

import pytest

import curt
from curt.agents.copilot.calls import tool_and_input
from curt.model.events import Message, Usage
from curt.recorder.reply import Reply
from tests.helpers import DATA, PROJECT, feed, hook, policy_file, read_jsonl

COPILOT = DATA / "copilot"
STORIES = {
    "bugfix": "view:ok bash:failed edit:ok create:ok bash:ok",
    "tools": "grep:ok glob:ok view:ok bash:ok bash:ok mcp__stock__count:ok mcp__stock__fail:failed"
    " view:failed no_such_tool:failed bash:failed edit:failed bash:failed bash:ok bash:ok bash:ok"
    " bash:failed read_bash:ok",
    "subagents": "bash:ok bash:ok grep:ok task:ok task:ok bash:ok bash:failed mcp__stock__count:ok"
    " bash:ok",
}


def story(session):
    return " ".join(f"{call.tool}:{call.outcome}" for call in session.calls)


def tokens(session):
    usage = [event for event in session.events if isinstance(event, Usage)]
    kinds = ("input_tokens", "cache_read_tokens", "output_tokens")
    return [sum(getattr(each, kind) for each in usage) for kind in kinds]


def prompts(session):
    return [e.text for e in session.events if isinstance(e, Message) and e.role == "user"]


def payloads(name):
    return read_jsonl(COPILOT / name / "hooks.jsonl")


def event(name, second=0, **fields):
    sent = f"2026-01-05T10:00:{second:02}.000Z"
    return {"hook_event_name": name, "session_id": "s1", "timestamp": sent, "cwd": PROJECT} | fields


def shell(command, second=0):
    return event("PreToolUse", second, tool_name="Bash", tool_input={"command": command})


def ended(call, text):
    result = {"result_type": "success", "text_result_for_llm": text}
    return call | {"hook_event_name": "PostToolUse", "tool_result": result}


def answer(payload, rules="recommended", agent="copilot"):
    reply = hook(payload, rules, agent=agent)
    assert reply.status == 0
    return json.loads(reply.stdout or "{}")


def history(home, lines):
    path = home / ".copilot/session-state/s1/events.jsonl"
    path.parent.mkdir(parents=True)
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


@pytest.mark.parametrize("name", STORIES)
def test_the_hook_and_the_history_tell_one_story_and_merge(name, cli, home):
    for each in payloads(name):  # by its own entry, and by Claude Code's
        feed([each], agent="copilot")
        if "hook_event_name" in each:
            feed([each], agent="claude-code")
    live = curt.read("last")
    assert (live.agent, live.project, story(live)) == ("copilot", PROJECT, STORIES[name])

    transcribed = curt.read(history(home, read_jsonl(COPILOT / name / "events.jsonl")))
    assert (story(transcribed), transcribed.unknown_types) == (STORIES[name], {})
    cli("import")
    merged = curt.read(live.id)
    assert [call.id for call in merged.calls] == [call.id for call in live.calls]
    assert (tokens(merged), prompts(merged)) == (tokens(transcribed), prompts(live))


@pytest.mark.parametrize("format", ["sessionId", "session_id"])
def test_either_format_is_enough(format):
    feed([each for each in payloads("bugfix") if format in each], agent="copilot")
    session = curt.read("last")
    assert story(session) == STORIES["bugfix"]
    assert session.calls[1].result.exit_code == 1
    assert session.calls[1].output.endswith("FAILED (failures=1)")


def test_a_subagents_subagent_belongs_to_the_main_session(store):
    feed(payloads("subagents"), agent="copilot")
    assert len(store.logs()) == 1
    for session in (curt.read("last"), curt.read(COPILOT / "subagents/hooks.jsonl")):
        owners = [call.subagent and call.subagent[:4] for call in session.calls[3:7]]
        assert owners == [None, "73da", "6a7f", None]


def test_with_two_entries_a_call_counts_once_and_its_twin_counts_too():
    rules = policy_file('map run "deploy" as deploy\nlimit deploy to 2 per session')
    said = [
        answer(call, rules, agent).get("permissionDecision")
        for call in (shell("deploy"), shell("deploy"), shell("deploy", second=1))
        for agent in ("copilot", "claude-code")
    ]
    assert said == [None, None, None, None, "deny", "deny"]
    assert [len(call.verdicts) for call in curt.read("last").calls] == [1, 1, 1]


def test_equal_entries_in_shared_and_local_settings_store_a_call_once(cli, project):
    cli("init")
    shutil.copy(project / ".claude/settings.json", project / ".claude/settings.local.json")
    for _ in range(2):
        cli.warm("record", stdin=shell("ls"), env={"COPILOT_PROJECT_DIR": str(project)})
    assert len(curt.read("s1").calls) == 1


def test_a_second_entry_is_sent_the_rewritten_call_and_the_start_after_the_prompt():
    rules = policy_file('rewrite Bash.command /^npm/ to "pnpm"\nblock WebSearch')
    for agent, command in (("copilot", "npm i"), ("claude-code", "pnpm i")):
        answer(event("SessionStart", source="new"), rules, agent)
        answer(event("UserPromptSubmit", prompt="Install."), rules, agent)
        answer(shell(command, 1), rules, agent)
    answer(shell("pnpm i", 1), rules)  # the model asked for this one too
    session = curt.read("last")
    assert [call.command for call in session.calls] == ["npm i", "pnpm i"]
    assert prompts(session) == ["Install."]


@pytest.mark.parametrize(("code", "decision"), [(0, None), (1, "deny")])
def test_a_test_that_ends_in_the_background_counts_by_its_exit_code(code, decision):
    rules = policy_file('include catalog\nmap run "deploy" as deploy\nrequire test before deploy')
    poll = event("PreToolUse", 2, tool_name="read_bash", tool_input={"shellId": "7"})
    running = "<command with shellId: 7 is still running after 30 seconds. Use read_bash.>"
    for each in (shell("pytest"), ended(shell("pytest", 1), f"...\n{running}"), poll):
        answer(each, rules)
    answer(ended(poll, f"done\n<shellId: 7 completed with exit code {code}>"), rules)
    assert answer(shell("deploy", 3), rules).get("permissionDecision") == decision


def test_replies_never_allow():
    assert answer(shell("ls")) == {}
    assert answer(shell("git push --force", 1))["permissionDecision"] == "deny"
    assert answer(shell("git reset --hard", 2))["permissionDecision"] == "ask"
    rules = policy_file('rewrite Bash.command /^npm/ to "pnpm"\nblock WebSearch')
    assert answer(shell("npm i", 3), rules) == {"modifiedArgs": {"command": "pnpm i"}}


@pytest.mark.skipif(not os.path.isdir("/proc/self"), reason="only Linux shows a process's flags")
def test_with_nobody_to_ask_it_denies_and_offers_an_exception(cli, home):
    folder = history(home, []).parent
    flags = ["-p", "Go", "--yolo"]
    with subprocess.Popen(["sh", "-c", "read line", *flags], stdin=subprocess.PIPE) as client:
        (folder / f"inuse.{client.pid}.lock").touch()
        entry = ("record", "--agent", "copilot", "--rules", "recommended", "--mode", "enforce")
        reply = json.loads(cli.warm(*entry, stdin=shell("git reset --hard")).stdout)
    assert reply["permissionDecision"] == "deny"
    assert "curt allow" in reply["permissionDecisionReason"]
    assert curt.read("s1").calls[0].event.permission_mode == "allow-all"


@pytest.mark.parametrize(
    ("tool", "given"),
    [
        ("Edit", {"path": f"{PROJECT}/a.lock", "old_str": "1", "new_str": "2"}),
        ("Edit", "*** Begin Patch\n*** Delete File: a.lock\n*** End Patch"),
        ("Write", {"path": "a.lock", "file_text": ""}),
        ("bash", '{"command": "touch a.lock"}'),
    ],
)
def test_files_are_judged(tool, given):
    rules = policy_file('map write "./a.lock" as locking\nblock locking')
    reply = answer(event("PreToolUse", tool_name=tool, tool_input=given), rules)
    assert "locking" in reply["permissionDecisionReason"]


@pytest.mark.parametrize(
    ("command", "is_held"),
    [
        ("rm .github/hooks/curt.json", True),
        ("rm -r .github", True),
        ("echo '{\"disableAllHooks\": true}' > .github/copilot/settings.local.json", True),
        ("rm ~/.copilot/hooks/curt.json", True),
        ("echo {} > ~/.copilot/config.json", True),
        ("rm .github/workflows/ci.yml", False),
    ],
)
def test_its_settings_are_protected(command, is_held, project):
    (project / ".github/hooks").mkdir(parents=True)
    (project / ".github/hooks/curt.json").write_text("{}")
    reply = answer(shell(command) | {"cwd": str(project)}, policy_file("block WebSearch"))
    assert ("permissionDecision" in reply) == is_held


def test_the_reason_for_a_denied_stop_is_not_the_persons_prompt():
    rules = policy_file("include catalog\nrequire test before stop")
    reply = answer(event("Stop", stop_hook_active=False), rules)
    assert reply["decision"] == "block"
    answer(event("UserPromptSubmit", 1, prompt=reply["reason"]), rules)
    assert prompts(curt.read("last")) == []


@pytest.mark.parametrize("agent", ["copilot", "claude-code"])
@pytest.mark.parametrize("size", [None, 33 << 20])
def test_a_call_that_cannot_be_read_is_blocked_only_in_enforce_mode(agent, size):
    bad = shell("x" * size) if size else event("PreToolUse")
    assert hook(bad, mode="shadow", agent=agent)._replace(stderr="") == Reply()
    assert answer(bad, agent=agent)["permissionDecision"] == "deny"


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("github-mcp-server-create_issue", "mcp__github-mcp-server__create_issue"),
        ("my-db-drop_table", "mcp__my-db__drop_table"),
        ("notion-delete-page", "mcp__notion__delete-page"),
        ("shop-mcp-list-orders", "mcp__shop-mcp__list-orders"),
    ],
)
def test_mcp_tools(name, stored):
    assert tool_and_input(name, {})[0] == stored


def test_a_background_command_gets_its_output_from_the_history(cli, home):
    feed(payloads("subagents"), agent="copilot")
    text = (COPILOT / "subagents/events.jsonl").read_text()
    history(home, []).write_text(text.replace("\\n<shellId: 3 c", "2 failed\\n<shellId: 3 c"))
    cli("import")
    assert curt.read("last").calls[6].output == "2 failed"


def test_tokens_count_once_across_a_resume():
    assert tokens(curt.read(COPILOT / "resume/events.jsonl")) == [1600, 2400, 200]


def as_an_older_version(lines):
    """Without exit codes, usage records and context, and with output tokens on messages."""
    for line in lines:
        line["data"].pop("shellExecution", None)
        line["data"].pop("context", None)
        if line["type"] == "assistant.message":
            line["data"]["outputTokens"] = 50
        if line["type"] != "session.usage_record":
            text = json.dumps(line).replace("<shellId: 0 completed with", "<exited with")
            yield json.loads(text)


@pytest.mark.parametrize("name", ["bugfix", "resume"])
def test_an_older_history_reads_the_same(name, home):
    path = history(home, as_an_older_version(read_jsonl(COPILOT / name / "events.jsonl")))
    workspace = f"cwd: {PROJECT}\r\nname: 'Cart: discounts'\r\nuser_named: true\r\n"
    path.with_name("workspace.yaml").write_text(workspace)
    old, new = curt.read(path), curt.read(COPILOT / name / "events.jsonl")
    assert (story(old), tokens(old), old.project) == (story(new), tokens(new), PROJECT)
    assert old.title == "Cart: discounts"


def test_a_damaged_history_loses_only_the_damaged_lines(home):
    path = history(home, [])
    shutil.copy(COPILOT / "bugfix/events.jsonl", path)
    first, rest = path.read_bytes().split(b"\n", 1)
    path.write_bytes(first[:90] + b"\n" + rest[:-40])
    session = curt.read(path)
    assert (session.id, story(session), len(session.problems)) == ("s1", STORIES["bugfix"], 2)


def test_fields_of_any_type_do_no_harm(home):
    lines = read_jsonl(COPILOT / "subagents/events.jsonl")
    odd = [
        line | {"id": f"{line['id']}{value}", "data": dict.fromkeys(line["data"], value)}
        for value in (None, 7, [[]], {"usage": []})
        for line in lines
    ]
    assert story(curt.read(history(home, lines + odd))).startswith(STORIES["subagents"])


def test_init_doctor_and_remove(cli, home, project):
    cli("init", "--agent", "copilot", "--rules", "recommended", "--mode", "enforce")
    settings = json.loads((project / ".github/hooks/curt.json").read_text())
    assert settings["version"] == 1 and "curt" in settings["hooks"]["PreToolUse"][0]["bash"]
    assert "does not trust" in cli("doctor", status=1).stdout
    (home / ".copilot").mkdir()
    trust = json.dumps({"trustedFolders": [str(project)]})
    (home / ".copilot/config.json").write_text(f"// This file is managed automatically.\n{trust}")
    cli("doctor")
    cli("init", "--agent", "copilot", "--remove")
    assert not (project / ".github/hooks/curt.json").exists()


def test_a_call_in_the_history_has_its_duration(cli, store):
    cli("import", COPILOT / "bugfix" / "events.jsonl")
    [session] = map(curt.read, store.logs())
    assert [call.duration_ms for call in session.calls] == [411, 1296, 542, 537, 1150]


@pytest.mark.parametrize("more_lines", [0, 1])
def test_an_import_just_before_a_calls_hook_adds_no_second_call(cli, store, project, more_lines):
    def line(kind, **data):
        envelope = {"id": repr([kind, data]), "parentId": None, "timestamp": "2026-01-05T10:00:00Z"}
        return json.dumps({"type": kind, "data": data} | envelope) + "\n"

    lines = [
        line("session.start", sessionId="s1", copilotVersion="1.0.102", context={"cwd": PROJECT}),
        line("user.message", content="Go."),
        line("hook.start", hookType="sessionStart"),
        line("hook.end", hookType="sessionStart"),
        line("tool.execution_start", toolCallId="a", toolName="bash", arguments={"command": "ls"}),
        line("hook.start", hookType="preToolUse"),
        line("hook.end", hookType="preToolUse"),
    ]
    history = project / "events.jsonl"
    history.write_text("".join(lines[: 5 + more_lines]))
    cli("import", history)
    feed([event("PreToolUse", tool_name="Bash", tool_input={"command": "ls"})], agent="copilot")
    history.write_text("".join(lines))
    cli("import", history)
    assert story(curt.read("s1")) == "bash:unknown"
    assert story(curt.read(history)) == "bash:unknown"
