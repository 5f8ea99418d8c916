"""Gemini CLI's hooks, chat files and settings."""

import json
import shutil
from pathlib import Path

import pytest

import curt
from tests.helpers import DATA, PROJECT, feed, hook, policy_file, read_jsonl

GEMINI = DATA / "gemini"
SHELL = "run_shell_command"
BUGFIX = [
    ("read_file", "ok"),
    (SHELL, "failed"),
    ("replace", "ok"),
    ("write_file", "ok"),
    (SHELL, "ok"),
]


def story(session):
    return [(call.tool, call.outcome) for call in session.calls]


def talk(session):
    return [(message.role, message.text) for message in session.messages if not message.subagent]


def history(name, folder="shop"):
    """Put a capture's chats where the client keeps them. Returns the main one."""
    target = Path.home() / ".gemini" / "tmp" / folder
    shutil.copytree(GEMINI / name, target, dirs_exist_ok=True)
    [chat] = (target / "chats").glob("session-*")
    return chat


def payloads(name):
    return read_jsonl(GEMINI / name / "hooks.jsonl")


def event(name, chat="", second=0, **fields):
    always = {"session_id": "s1", "cwd": PROJECT, "transcript_path": str(chat)}
    return always | {"hook_event_name": name, "timestamp": time(second)} | fields


def time(second):
    return f"2026-01-05T10:00:{second:02}.000Z"


def before(command, chat="", second=0):
    return event("BeforeTool", chat, second, tool_name=SHELL, tool_input={"command": command})


def answer(payload, *rules, agent="gemini", **options):
    reply = hook(payload, *rules, agent=agent, **options)
    assert reply.status == 0
    return json.loads(reply.stdout or "{}")


def chat_file(*lines):
    path = Path.home() / ".gemini/tmp/shop/chats/session-s1.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = [{"sessionId": "s1", "projectHash": "0"}, *lines]
    path.write_text("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines))
    return path


def prompt(text, second=0):
    return {
        "id": f"u{second}",
        "timestamp": time(second),
        "type": "user",
        "content": [{"text": text}],
    }


def calling(id, *calls):
    return {"id": id, "timestamp": time(1), "type": "gemini", "content": "", "toolCalls": calls}


def ran(command, id="c", status="success"):
    return {"id": id, "name": SHELL, "args": {"command": command}, "status": status}


@pytest.mark.parametrize("name", ["bugfix", "older-0.36.0"])
def test_hooks_and_chat_files_tell_the_same_story(name):
    feed(payloads(name), agent="gemini")
    for session in (curt.read("last"), curt.read(history(name))):
        assert (session.agent, session.project, session.problems) == ("gemini", PROJECT, [])
        assert story(session) == BUGFIX
        failed = session.calls[1]
        assert failed.result.exit_code == 1
        assert failed.output.startswith("=====") and failed.output.endswith("FAILED (failures=1)")


@pytest.mark.parametrize("name", ["older-0.36.0", "resume", "subagent", "tools"])
def test_an_import_adds_to_the_hooks_record_and_repeats_nothing(name, cli):
    chat = history(name)
    alone = curt.read(chat)
    for each in payloads(name):  # its own entry, and one that was migrated
        feed([each], agent="gemini")
        feed([each], agent="claude-code")
    for _ in range(2):
        cli("import")
        merged = curt.read("last")
        assert sorted(story(merged)) == sorted(story(alone))
        assert len(merged.usage) == len(alone.usage)
        assert [m for m in talk(merged) if m[0] == "user"] == [
            m for m in talk(alone) if m[0] == "user"
        ]


def test_every_kind_of_tool():
    calls = curt.read(history("tools")).calls
    assert [(call.tool, call.outcome) for call in calls if call.outcome != "ok"] == [
        ("mcp__stock__fail", "failed"),
        ("read_file", "failed"),
        ("no_such_tool", "refused"),
        (SHELL, "refused"),
        ("replace", "failed"),
        (SHELL, "failed"),
        (SHELL, "unknown"),
        ("web_fetch", "failed"),
    ]
    by_command = {call.command: call for call in calls}
    assert by_command["pwd"].event.cwd == f"{PROJECT}/shop"
    assert by_command["seq 1 14000"].output.startswith("1\n")


def test_a_call_that_the_clients_policy_refused_gets_its_reason_at_the_stop():
    chat = history("permissions")
    feed(
        [each | {"transcript_path": str(chat)} for each in payloads("permissions")], agent="gemini"
    )
    call = next(call for call in curt.read("last").calls if call.command == "touch plain.mark")
    assert (call.outcome, call.output) == ("refused", "Tool execution denied by policy.")


def test_tokens_count_once_with_thoughts_and_without_the_cached():
    usage = curt.read(history("resume")).usage
    counts = [(u.model, u.input_tokens, u.cache_read_tokens, u.output_tokens) for u in usage]
    assert counts == [("gemini-2.5-pro", 400, 600, 50)] * 4


def test_a_subagent_is_part_of_its_parents_session():
    session = curt.read(history("subagent"))
    assert [(call.tool, call.outcome, bool(call.subagent)) for call in session.calls] == [
        ("invoke_agent", "ok", False),
        ("read_file", "ok", True),
        (SHELL, "ok", True),
        (SHELL, "refused", True),
        ("complete_task", "ok", True),
    ]
    assert [m.role for m in session.messages] == ["user", "system", "assistant"]


def test_the_hook_finds_a_calls_id_and_subagent_in_the_chat_files():
    chat = chat_file(calling("m1", ran("ls", "ended_1798581753174_0")))
    (chat.parent / "s1").mkdir()
    twins = [ran("ls", f"call_1798581753174_{n}", "scheduled") for n in range(2)]
    (chat.parent / "s1/helper.jsonl").write_text(
        json.dumps(calling("m2", *twins), separators=(",", ":"))
    )
    feed([before("ls", chat)] * 2, agent="gemini")
    found = [(call.id, call.subagent) for call in curt.read("last").calls]
    assert found == [(twin["id"], "helper") for twin in twins]


def test_the_last_message_of_a_turn_is_stored_once(cli):
    chat = history("bugfix")
    stop = next(each for each in payloads("bugfix") if each["hook_event_name"] == "AfterAgent")
    feed([stop | {"transcript_path": str(chat)}], agent="gemini")
    cli("import")
    assert sorted(talk(curt.read("last"))) == sorted(talk(curt.read(chat)))


@pytest.mark.parametrize(
    ("text", "shown", "outcome", "code", "output"),
    [
        ("Output: (empty)\nProcess Group PGID: 1", "", "ok", None, ""),
        ("Output: a\nExit Code: 3\nProcess Group PGID: 1", "a", "failed", 3, "a"),
        ("Output: Exit Code: 3\nProcess Group PGID: 1", "Exit Code: 3", "ok", None, "Exit Code: 3"),
        ("Output: a\nExit Code: 3", "a\nExit Code: 3", "ok", None, "a\nExit Code: 3"),
        ("Output: a\nExit Code: 3", [[{"text": "Exit Code: 3 "}]], "ok", None, "a\nExit Code: 3"),
        ("Output: Exit Code: 3\nExit Code: 3", "Exit Code: 3", "failed", 3, "Exit Code: 3"),
        ("Output: a\nSignal: 9\nProcess Group PGID: 1", "a", "failed", None, "a"),
        ("Command: x\nOutput: a\nError: (none)\nExit Code: 0\nSignal: (none)", "", "ok", None, "a"),
        ("Command was automatically cancelled", "", "unknown", None, None),
        ("A model's summary of the output.", "", "unknown", None, None),
    ],
)
def test_a_commands_outcome(text, shown, outcome, code, output):
    wrapped = f'<untrusted_context source="x">\n{text}\n</untrusted_context>'
    response = {"llmContent": wrapped, "returnDisplay": shown}
    feed(
        [before("x") | {"hook_event_name": "AfterTool", "tool_response": response}], agent="gemini"
    )
    [call] = curt.read("last").calls
    assert (call.outcome, call.result.exit_code) == (outcome, code)
    assert call.output == (text if output is None else output)


@pytest.mark.parametrize("entry", ["gemini", "claude-code"])
@pytest.mark.parametrize(
    ("tool", "fields"),
    [
        (SHELL, {"command": "touch ../a.lock", "dir_path": "src"}),
        ("write_file", {"file_path": "a.lock", "content": ""}),
        ("write_file", {"file_path": "@a.lock", "content": ""}),
        ("replace", {"file_path": f"{PROJECT}/a.lock", "old_string": "1", "new_string": "2"}),
        ("read_file", {"file_path": "key.txt"}),
        ("grep_search", {"pattern": ".", "dir_path": "key.txt"}),
        ("read_many_files", {"include": ["a.txt", "key.txt"]}),
        ("web_fetch", {"prompt": "Sum up https://example.org/a and https://example.com/b"}),
    ],
)
def test_rules_on_actions(entry, tool, fields):
    maps = ['write "./a.lock"', 'read "./key.txt"', 'net "example.com"']
    rules = policy_file("".join(f"map {each} as risky\n" for each in maps) + "block risky")
    reply = answer(event("BeforeTool", tool_name=tool, tool_input=fields), rules, agent=entry)
    assert reply["decision"] == "deny" and "risky" in reply["reason"]


@pytest.mark.parametrize("path", [".gemini/settings.json", "/home/dev/.gemini/trustedFolders.json"])
def test_its_settings_are_protected(path):
    write = event(
        "BeforeTool", tool_name="write_file", tool_input={"file_path": path, "content": ""}
    )
    assert "curt's hook" in answer(write, "recommended")["reason"]


def test_a_reply_never_allows_and_a_rewrite_keeps_the_other_fields():
    assert answer(before("ls"), "recommended") == {}
    rules = policy_file('rewrite Bash.command /ls/ to "true"')
    call = before("", second=1) | {"tool_input": {"command": "ls", "dir_path": "src"}}
    reply = answer(call, rules)
    assert reply["hookSpecificOutput"] == {"tool_input": {"command": "true", "dir_path": "src"}}
    assert "decision" not in reply


@pytest.mark.parametrize(
    ("typed", "prompts", "decision"),
    [
        ([("s1", "Go.", 1)], [("Go.", 2)], "ask"),
        ([("s1", "Go.", 3), ("s2", "Hi.", 5)], [("Hi.", 2), ("Go.", 4)], "ask"),
        ([("s1", "Go.", 1)], [("Go.", 2), ("Sent back by a hook: test", 3)], "ask"),
        ([], [("Go.", 2)], "deny"),
        ([("s2", "Go.", 1)], [("Go.", 2)], "deny"),
        ([("s1", "Go.", 1)], [("Go.", 2), ("Go.", 9)], "deny"),  # a script resumed it
        ([("s1", "Go.", 1)], [("Go.", 2), ("System: be brief.", 9)], "deny"),
        ([("s1", "/quit", 3)], [("Go.", 2), ("More.", 9)], "deny"),
        ([("s1", "Go.", 1)], [], "deny"),
    ],
)
def test_it_asks_only_if_a_person_typed_this_turns_prompt(typed, prompts, decision):
    chat = chat_file(*(prompt(*each) for each in prompts))
    entries = [{"sessionId": id, "message": text, "timestamp": time(at)} for id, text, at in typed]
    (chat.parents[1] / "logs.json").write_text(json.dumps(entries))
    reply = answer(
        before("ls", chat), policy_file('map run "ls" as look\nrequire human-approval before look')
    )
    assert reply["decision"] == decision
    assert (
        "curt allow" in reply["reason"] if decision == "deny" else "look" in reply["systemMessage"]
    )


def test_a_denied_question_can_be_allowed_once(cli):
    rules = policy_file('map run "ls" as look\nrequire human-approval before look')
    assert answer(before("ls"), rules)["decision"] == "deny"
    cli("allow", "s1", "--call", "1", "--reason", "It only looks.")
    assert [answer(before("ls", second=n), rules).get("decision") for n in (1, 2)] == [None, "deny"]


def test_what_the_client_adds_is_not_the_persons_prompt():
    text = "<hook_context>a</hook_context>\n\nGo.<hook_context>b</hook_context>"
    chat = chat_file(prompt("<session_context>"), prompt(text, 1), prompt("<state_snapshot>", 2))
    assert talk(curt.read(chat)) == [("user", "Go."), ("system", "<state_snapshot>")]


def test_the_files_that_a_prompt_names_are_reads(cli):
    text = "See @a and @b\n--- Content from referenced files ---"
    text += "\nContent from @a:\none\n\nContent from @b:\ntwo\n--- End of content ---"
    (chat_file(prompt(text)).parents[1] / ".project_root").write_text(PROJECT)
    for entry in ("gemini", "claude-code"):
        feed([event("BeforeAgent", prompt=text)], agent=entry)
    cli("import")
    session = curt.read("last")
    assert talk(session) == [("user", "See @a and @b")]
    reads = [(call.input["file_path"], call.output) for call in session.calls]
    assert reads == [("a", "one\n"), ("b", "two")]


def test_an_edit_of_a_missing_file_is_judged_by_the_file_that_the_client_finds(project):
    def edit(path, second):
        fields = {"file_path": path, "old_string": "1", "new_string": "2"}
        call = event("BeforeTool", second=second, tool_name="replace", tool_input=fields)
        return answer(call | {"cwd": str(project)}, rules).get("decision")

    rules = policy_file('map write "./db/**" as migrating\nblock migrating')
    for path in ("db/old/a.sql", "db/b.sql", "b.sql"):
        (project / path).parent.mkdir(parents=True, exist_ok=True)
        (project / path).write_text("1")
    paths = ["a.sql", "old/a.sql", "b.sql", "c.sql"]
    assert [*map(edit, paths, range(4))] == ["deny", "deny", None, None]

    call = ran("") | {"name": "replace", "args": {"file_path": "a.sql"}}
    chat = chat_file(calling("m", call | {"resultDisplay": {"filePath": f"{PROJECT}/db/a.sql"}}))
    (chat.parents[1] / ".project_root").write_text(PROJECT)
    assert curt.read(chat).calls[0].input == {"file_path": "db/a.sql"}


def test_a_rewound_or_rewritten_chat_keeps_all_that_happened():
    first, second = calling("m1", ran("a")), calling("m2", ran("b"))  # with the same call id
    shortened = {"$set": {"messages": [calling("m1"), calling("m3", ran("c"))]}}
    chat = chat_file(
        first, {"$rewindTo": "m1"}, second, {"$patch": {"removeIds": ["m2"]}}, shortened
    )
    assert [call.command for call in curt.read(chat).calls] == ["a", "b", "c"]


@pytest.mark.parametrize("name", ["bugfix", "older-0.36.0"])
def test_a_cut_chat_keeps_its_start(name):
    chat = history(name)
    data = chat.read_bytes()
    chat.write_bytes(data[: data.index(b'"write_file"')])
    session = curt.read(chat)
    assert story(session)[:2] == BUGFIX[:2]
    assert "cut short" in session.problems[0]


@pytest.mark.parametrize("name", ["bugfix", "older-0.36.0"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_chat_that_an_editor_saved(name, encoding):
    chat = history(name)
    chat.write_text(chat.read_text(), encoding, newline="\r\n")
    assert story(curt.read(chat)) == BUGFIX


def test_an_old_folder_and_its_migrated_copy_are_one_session(cli):
    old = history("older-0.36.0", folder="e828acfc")
    (old.parents[1] / ".project_root").unlink()
    assert curt.read(old).project == PROJECT  # a path in a result has the header's hash
    history("older-0.36.0")
    cli("import")
    session = curt.read("last")
    assert (story(session), len(session.usage)) == (BUGFIX, len(curt.read(old).usage))


@pytest.mark.parametrize("odd", [None, 7, "x", [None, [1]], {"text": {}}])
def test_odd_values_lose_nothing_else(odd):
    fields = ["id", "timestamp", "content", "tokens", "model", "toolCalls"]
    call_fields = ["id", "name", "args", "status", "result", "resultDisplay", "displayName"]
    chat = chat_file(
        *(calling(f"m{name}") | {name: odd} for name in fields),
        *(calling(f"c{name}", ran("a") | {name: odd}) for name in call_fields),
        {"$set": odd, "type": odd},
        calling("last", ran("kept")),
    )
    assert curt.read(chat).calls[-1].command == "kept"


def test_init_doctor_and_remove(cli, home, project):
    def problems():
        return cli("doctor", status=1).stdout

    settings = project / ".gemini/settings.json"
    settings.parent.mkdir()
    settings.write_text(original := '{\n  // ours\n  "ui": {"theme": "x"}\n}\n')
    cli("init", "--agent", "gemini", "--rules", "recommended", "--mode", "enforce")
    assert "does not trust this folder" in problems()
    (home / ".gemini").mkdir()
    (home / ".gemini/trustedFolders.json").write_text(json.dumps({f"{home}/x": "TRUST_PARENT"}))
    (home / ".gemini/settings.json").write_text('{"hooksConfig": {"disabled": ["curt"]}} // off')
    found = problems()
    assert "hooksConfig.disabled" in found and "does not trust" not in found
    cli("init", "--agent", "gemini", "--remove")
    assert settings.read_text() == original


def test_init_takes_over_a_migrated_entry(cli, project):
    [group] = json.loads(cli("init", "--print").stdout)["hooks"]["PreToolUse"]
    settings = project / ".gemini/settings.json"
    settings.parent.mkdir()
    settings.write_text(json.dumps({"hooks": {"BeforeTool": [group], "Interrupt": [group]}}))
    cli("init", "--agent", "gemini")
    assert "claude-code" not in settings.read_text() and "Interrupt" not in settings.read_text()
