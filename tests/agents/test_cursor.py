"""Cursor, on made-up payloads in the forms that it documents or that others have published."""

import json
import os
import subprocess
from pathlib import Path

import pytest

import curt
from curt.model.events import Stop
from curt.model.stops import with_stops
from tests.helpers import DATA, PROJECT, everything_in, hook, long, policy_file, read_jsonl
from tests.recorder import entries

EXAMPLE = DATA / "cursor" / "hooks.jsonl"
SETTINGS = Path(".cursor/hooks.json")
ENFORCE = ("--rules", "recommended", "--mode", "enforce")
# The events that Cursor also sends to the hooks in Claude Code's settings, by their names there.
CLAUDES_EVENTS = {
    "sessionStart": "SessionStart",
    "beforeSubmitPrompt": "UserPromptSubmit",
    "preToolUse": "PreToolUse",
    "postToolUse": "PostToolUse",
    "stop": "Stop",
    "sessionEnd": "SessionEnd",
}


def event(name, root=PROJECT, **fields):
    common = {"conversation_id": "s1", "generation_id": "g1", "cursor_version": "3.18.25"}
    return common | {"hook_event_name": name, "workspace_roots": [str(root)]} | fields


def call(tool, tool_input, id="c1", name="preToolUse", **fields):
    return event(name, tool_name=tool, tool_input=tool_input, tool_use_id=id, **fields)


def shell(command, **fields):
    return call("Shell", {"command": command, "cwd": ""}, cwd="", **fields)


def stop(**fields):
    return event("stop", **{"status": "completed", "loop_count": 0} | fields)


def answer(fields, *rules, agent="cursor", mode="enforce"):
    reply = hook(fields, *rules, agent=agent, mode=mode if rules else "shadow")
    assert reply.status == 0, reply.stderr
    return json.loads(reply.stdout)


def run_entry(command, fields, cwd=None):
    project = os.getcwd()
    variables = os.environ | {"CURSOR_PROJECT_DIR": project, "CLAUDE_PROJECT_DIR": project}
    options = {"env": variables, "cwd": cwd, "capture_output": True, "text": True, "timeout": 120}
    return subprocess.run(["/bin/sh", "-c", command], input=json.dumps(fields), **options)


def play(fields, settings=SETTINGS):
    """Run the installed entries for an event as Cursor would, and return their replies."""
    name, commands = fields["hook_event_name"], []
    if settings.exists():
        commands += [h["command"] for h in json.loads(settings.read_text())["hooks"].get(name, [])]
    if os.path.exists(entries.SETTINGS) and name in CLAUDES_EVENTS:
        commands.append(entries.command_for(CLAUDES_EVENTS[name]))
    folder = settings.parent if settings.is_absolute() else None  # the user's run in their own
    finished = [run_entry(command, fields, folder) for command in commands]
    assert all(done.returncode == 0 for done in finished), finished
    return [json.loads(done.stdout) for done in finished]


@pytest.mark.parametrize("agents", [long(["cursor"]), ["claude-code"], ["cursor", "claude-code"]])
def test_the_example_is_stored_and_judged_once_by_any_entries(cli, project, store, agents):
    for agent in agents:
        cli("init", "--agent", agent, *ENFORCE)
    for line in EXAMPLE.read_text().replace(PROJECT, str(project)).splitlines():
        fields = json.loads(line)
        replies = play(fields)
        if fields["hook_event_name"] == "preToolUse" and "--force" in line:
            assert [reply["permission"] for reply in replies] == ["deny"] * len(agents)
        else:
            assert not any(replies)
    session = curt.read("last")
    assert (len(store.logs()), session.agent) == (1, "cursor")
    assert [(each.tool, each.outcome, each.verdict.action) for each in session.calls] == [
        ("Read", "ok", "allow"),
        ("Shell", "ok", "allow"),
        ("Write", "ok", "allow"),
        ("Shell", "refused", "deny"),
    ]
    kinds = [type(each).__name__ for each in session.events]
    assert [kinds.count(kind) for kind in ("Start", "VerdictEvent", "Note", "End")] == [1, 4, 1, 1]
    assert kinds.count("Message") == 1 + ("cursor" in agents)
    assert "dev@example.com" not in everything_in(store.root)
    replayed = cli.json("replay", "--rules", "recommended", "--all")["calls"]
    assert [each["now"] for each in replayed] == ["allow", "allow", "allow", "deny"]


def test_init_keeps_other_hooks_doctor_passes_and_remove_undoes_it(cli):
    theirs = {"version": 1, "hooks": {"stop": [{"command": "./notify.sh"}]}}
    SETTINGS.parent.mkdir()
    SETTINGS.write_text(json.dumps(theirs))
    assert "untried" in cli("init", "--agent", "cursor", *ENFORCE).stdout
    hooks = json.loads(SETTINGS.read_text())["hooks"]
    assert hooks["stop"][0] == {"command": "./notify.sh"}
    assert [name for name, listed in hooks.items() if listed[-1].get("failClosed")] == [
        "preToolUse"
    ]
    assert "cursor" in cli("doctor").stdout
    cli("init", "--agent", "cursor", "--remove")
    assert json.loads(SETTINGS.read_text()) == theirs


def test_a_users_entry_finds_the_project_and_its_deleted_file_comes_back(cli, home, project, run):
    run("git", "init", "-q")
    cli("init", "--agent", "cursor", "--user")
    notes = project / "notes.txt"
    notes.write_text("mine\n")
    deletion = call("Delete", {"file_path": str(notes)}, root=project)
    play(deletion, home / SETTINGS)
    notes.unlink()
    play(deletion | {"hook_event_name": "postToolUse", "tool_output": "{}"}, home / SETTINGS)
    assert curt.read("s1").header.project == str(project)
    cli("restore", "s1", "--call", 1, "--yes")
    assert notes.read_text() == "mine\n"


@pytest.mark.parametrize(
    ("tool", "tool_input"),
    [
        ("Write", {"file_path": f"{PROJECT}/a.lock", "content": ""}),
        ("Write", {"path": "a.lock", "contents": ""}),
        ("StrReplace", {"path": "a.lock", "old_string": "1", "new_string": "2"}),
        ("Delete", {"file_path": f"{PROJECT}/a.lock"}),
        ("Shell", {"command": "touch ../a.lock", "cwd": f"{PROJECT}/src"}),
        ("Shell", {"command": "touch ../a.lock", "working_directory": "src"}),
        ("Read", {"file_path": f"{PROJECT}/.env"}),
        ("Grep", {"pattern": "KEY", "file_path": f"{PROJECT}/.env", "output_mode": "content"}),
        ("MCP:drop_table", '{"table": "users"}'),
        ("Task", {"prompt": "Look around"}),
    ],
)
def test_each_kind_of_call_is_judged(tool, tool_input):
    maps = ['write "./a.lock"', 'delete "./a.lock"', 'read "./.env"', "Agent.prompt /Look/"]
    maps.append("mcp____drop_table.table /users/")
    rules = policy_file("".join(f"map {each} as risky\n" for each in maps) + "block risky")
    reply = answer(call(tool, tool_input), rules)
    assert reply["permission"] == "deny" and "risky" in reply["agent_message"]


@pytest.mark.parametrize("path", [f"{PROJECT}/.cursor/hooks.json", "/home/dev/.cursor/hooks.json"])
def test_its_settings_are_protected(path):
    rules = policy_file("block WebFetch")
    reply = answer(call("Write", {"file_path": path, "content": "{}"}), rules)
    assert reply["permission"] == "deny"


def test_a_question_is_a_denial_that_a_person_can_lift(cli):
    rules = policy_file("map Bash.command /deploy/ as deploy\nrequire human-approval before deploy")
    reply = answer(shell("./deploy"), rules)
    assert reply["permission"] == "deny"
    assert "curt allow" in reply["agent_message"] and "curt allow" in reply["user_message"]
    cli("allow", "s1", "--call", 1, "--reason", "agreed")
    assert "permission" not in answer(shell("./deploy", id="c2"), rules)


def test_a_rewrite_grants_no_permission():
    reply = answer(shell("ls"), policy_file('rewrite Bash.command /ls/ to "true"\nblock WebFetch'))
    assert reply == {"updated_input": {"command": "true", "cwd": ""}}


def test_the_halves_of_an_edit_are_two_calls_although_they_share_an_id():
    path = {"file_path": f"{PROJECT}/a.py"}
    for tool, tool_input in [("Read", path), ("Write", path | {"content": "x"})]:
        for name in ("preToolUse", "postToolUse"):
            answer(call(tool, tool_input, "call-1\nfc_1", name, tool_output="{}"))
    calls = curt.read("s1").calls
    assert [(each.tool, each.outcome) for each in calls] == [("Read", "ok"), ("Write", "ok")]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"tool_output": '{"exitCode":0,"stdout":"hi"}'}, ("ok", None, "hi")),
        ({"tool_output": '{"output":"no","exitCode":3}'}, ("failed", 3, "no")),
        ({"tool_output": "hi"}, ("unknown", None, "hi")),
        ({"tool_output": '{"cut'}, ("unknown", None, '{"cut')),
        ({"error_message": "Exit code 2", "failure_type": "error"}, ("failed", 2, "Exit code 2")),
        ({"error_message": "slow", "failure_type": "timeout"}, ("failed", None, "slow")),
        ({"error_message": "no", "failure_type": "permission_denied"}, ("refused", None, "no")),
    ],
)
def test_a_commands_outcome_goes_by_its_exit_code(fields, expected):
    name = "postToolUse" if "tool_output" in fields else "postToolUseFailure"
    answer(shell("make", name=name, duration=5.7, **fields))
    [made] = curt.read("s1").calls
    assert (made.outcome, made.result.exit_code, made.output) == expected


def test_a_denial_that_cursor_reports_as_an_error_stays_a_refusal():
    answer(shell("git push --force"), "recommended")
    answer(shell("git push --force", name="postToolUseFailure", failure_type="error"))
    assert curt.read("s1").calls[0].outcome == "refused"


def test_a_subagents_end_is_the_result_of_its_task():
    answer(call("Task", {"prompt": "Look"}, "call-1\nfc_1"))
    answer(event("subagentStop", subagent_id="call-1\nfc_1", status="completed", summary="Fine"))
    [task] = curt.read("s1").calls
    assert (task.outcome, task.output) == ("ok", "Fine")


def test_a_stop_is_sent_back_once_and_never_after_an_interruption(cli):
    rules = policy_file(
        'include recommended\nmap write "**" as edit\nrequire test between edit and stop'
    )
    write = call("Write", {"file_path": f"{PROJECT}/a.py", "content": "x"})
    for each in [write, write | {"hook_event_name": "postToolUse"}, stop(status="aborted")]:
        assert answer(each, rules) == {}
    answer(event("afterAgentResponse", text="Done."), rules)
    reason = answer(stop(), rules)["followup_message"]
    assert "needs a successful test" in reason
    assert answer(stop(), rules, agent="claude-code") == {}
    answer(event("beforeSubmitPrompt", prompt=reason), rules)
    assert answer(stop(loop_count=1), rules) == {}
    timeline = with_stops(curt.read("s1").timeline)
    assert [each.again for each in timeline if isinstance(each, Stop)] == [False, True]
    assert [getattr(each, "role", "") for each in timeline].count("user") == 0


def test_a_turns_tokens_count_once_and_without_the_cached_ones():
    counts = {"input_tokens": 1000, "output_tokens": 50, "cache_read_tokens": 600}
    answer(event("afterAgentResponse", text="Done.", **counts))
    for agent in ("cursor", "claude-code"):
        answer(stop(model="gpt-5", cache_write_tokens=100, **counts), agent=agent)
    session = curt.read("s1")
    [usage] = session.usage
    assert (usage.model, usage.input_tokens, usage.cache_read_tokens) == ("gpt-5", 300, 600)
    assert sum(isinstance(each, Stop) for each in with_stops(session.timeline)) == 1


@pytest.mark.parametrize("agent", ["cursor", "claude-code"])
def test_what_cannot_be_judged_is_denied_only_in_enforce_mode(agent):
    nameless = {name: value for name, value in shell("ls").items() if name != "conversation_id"}
    for fields, rules in [(nameless, "recommended"), (shell("ls"), "missing.pr")]:
        assert answer(fields, rules, agent=agent)["permission"] == "deny"
        reply = hook(fields, rules, agent=agent, mode="shadow")
        assert (reply.stdout, reply.status) == ("{}", 1)


def test_a_call_that_is_too_large_is_denied():
    huge = call("Write", {"file_path": "a", "content": "x" * (33 << 20)})
    assert answer(huge, "recommended", agent="claude-code")["permission"] == "deny"
    assert curt.read("s1").agent == "cursor"


def test_a_file_of_payloads_reads_as_the_hook_records_them():
    for fields in read_jsonl(EXAMPLE):
        answer(fields)
    live, filed = curt.read("last"), curt.read(EXAMPLE)
    assert (filed.agent, filed.header.project, len(filed.calls)) == ("cursor", PROJECT, 4)
    assert [(c.id, c.outcome) for c in filed.calls] == [(c.id, c.outcome) for c in live.calls]
