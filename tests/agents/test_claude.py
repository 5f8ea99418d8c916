"""Claude Code's transcripts and hooks: outcomes, tokens, prompts and titles."""

import json
import random
from pathlib import Path

import pytest

import curt
from curt.agents.claude.transcript import reaches_hooks
from tests.helpers import feed, payload


def user(content, **fields):
    return {"type": "user", "message": {"content": content}} | fields


def reply(*blocks, id="msg_01aaaaaaaaaaaaaaaaaa", usage=None, **fields):
    message = {"id": id, "model": "main", "content": [*blocks], "usage": usage}
    return {"type": "assistant", "message": message} | fields


def said(text):
    return {"type": "text", "text": text}


def use(id, tool="Bash", **tool_input):
    block = {"type": "tool_use", "id": id, "name": tool, "input": tool_input or {"command": "make"}}
    return reply(block, id=f"msg_for_the_call_{id}")


def result(id, text="", is_error=False, **fields):
    block = {"type": "tool_result", "tool_use_id": id, "content": text, "is_error": is_error}
    return user([block], **fields)


def attachment(kind, **fields):
    return {"type": "attachment", "attachment": {"type": kind} | fields}


def queue(operation, content=None):
    return {"type": "queue-operation", "operation": operation, "content": content}


def tokens(sent, received, **more):
    return {"input_tokens": sent, "output_tokens": received} | more


def notification(status, summary):
    return (
        "<task-notification>\n<task-id>b1</task-id>\n<tool-use-id>c1</tool-use-id>\n"
        f"<status>{status}</status>\n<summary>Background command {summary}</summary>\n"
        "</task-notification>"
    )


def write(path, *lines):
    common = {"sessionId": "s1", "cwd": "/home/dev/shop", "version": "2.1.76"}
    stamped = (
        common | {"uuid": f"{path.stem}-{n}", "timestamp": f"2026-01-01T10:{n:02}:00Z"} | line
        for n, line in enumerate(lines)
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(line) + "\n" for line in stamped))
    return path


def read(*lines):
    return curt.read(write(Path("s1.jsonl"), *lines))


def ending(call):
    return call.outcome, call.result.exit_code


def prompts(session):
    return [message.text for message in session.messages if message.role == "user"]


@pytest.mark.parametrize(
    ("tool", "version", "error", "expected"),
    [
        ("Bash", "2.1.39", "Exit code 2\nboom", ("failed", 2)),
        ("Bash", "2.1.39", "Exit code -1073741819\r\nboom", ("failed", -1073741819)),
        ("Bash", "2.1.39", "Error: Exit code 127", ("failed", 127)),
        ("Bash", "2.1.39", "Command failed with exit code 3: make", ("failed", 3)),
        ("Bash", "2.1.39", "Exit code 1\nPermission to use it is denied", ("failed", 1)),
        ("Bash", "2.1.39", "Command timed out after 2m 0s", ("failed", None)),
        ("Bash", "2.1.39", "spawn /bin/zsh ENOENT", ("failed", None)),
        ("Bash", "2.1.39", "Lint gate: fix the warnings first.", ("refused", None)),
        ("Bash", "1.0.51", "Traceback (most recent call last):", ("failed", None)),
        ("Read", "2.1.39", "EISDIR: illegal operation on a directory", ("failed", None)),
        ("Edit", "2.1.39", "Hook PreToolUse:Edit denied this tool", ("refused", None)),
        ("ExitPlanMode", "2.1.11", "User chose to stay in plan mode", ("refused", None)),
    ],
)
def test_an_error_is_a_failure_or_a_refusal(tool, version, error, expected):
    [call] = read(use("c1", tool), result("c1", error, True, version=version)).calls
    assert ending(call) == expected


FAILED = notification("failed", '"expect exit code 0" failed with exit code 3')
PRINTED = "<status>running</status><output><status>completed</status></output>"


@pytest.mark.parametrize(
    "start",
    [
        result("c1", toolUseResult={"stdout": "", "backgroundTaskId": "b1"}),
        result("c1", "Command running in background with ID: b1. Output is being written"),
    ],
)
@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ([], ("unknown", None)),
        ([user(FAILED)], ("failed", 3)),
        ([queue("enqueue", FAILED)], ("failed", 3)),
        ([attachment("queued_command", prompt=FAILED)], ("failed", 3)),
        ([user(notification("completed", '"job" completed (exit code 0).'))], ("ok", 0)),
        ([user(notification("killed", '"job" was stopped'))], ("unknown", None)),
        ([use("c2", "TaskOutput", task_id="b1"), result("c2", PRINTED)], ("unknown", None)),
        (
            [
                use("c2", "BashOutput", bash_id="b1"),
                result("c2", "<status>completed</status>\n\n<exit_code>2</exit_code>"),
            ],
            ("failed", 2),
        ),
    ],
)
def test_a_background_command_ends_when_the_transcript_says_so(start, later, expected):
    session = read(use("c1", command="make", run_in_background=True), start, *later)
    assert ending(session.calls[0]) == expected


def test_the_hook_joins_a_notification_to_its_command():
    call = {"tool_name": "Bash", "tool_use_id": "c1"}
    call["tool_input"] = {"command": "make", "run_in_background": True}
    feed([payload("PostToolUse", **call, tool_response={"backgroundTaskId": "b1"})])
    assert ending(curt.read("s1").calls[0]) == ("unknown", None)
    typed = "<ide_selection>lines 1 to 2</ide_selection>\nWhy?"
    feed([payload("UserPromptSubmit", prompt=text) for text in (FAILED, typed)])
    session = curt.read("s1")
    assert (ending(session.calls[0]), prompts(session)) == (("failed", 3), ["Why?"])


@pytest.mark.parametrize("seed", range(40))
def test_each_request_counts_once_whatever_its_ids(seed):
    chance = random.Random(seed)
    same_id, has_request_id, counts_come_last = (chance.random() < 0.5 for _ in range(3))
    lines, expected = [], []
    for n in range(5):
        final = tokens(1000 + 100 * n, chance.randint(5, 90))
        early = tokens(0, 0) if counts_come_last else final | {"output_tokens": 1}
        fields = {"id": "relay" if same_id else f"msg_{n}"}
        fields |= {"requestId": f"req_{n}"} if has_request_id else {}
        for _ in range(chance.randint(0, 2)):
            lines.append(reply(said("a"), usage=early, **fields))
            if chance.random() < 0.5:
                lines.append(result("early"))  # a call ends while the reply still streams
        lines += [reply(said("b"), usage=final, **fields), user("go on")]
        expected.append((final["input_tokens"], final["output_tokens"]))
    assert [(u.input_tokens, u.output_tokens) for u in read(*lines).usage] == expected


def test_a_subagent_behind_a_gateway_keeps_its_own_tokens():
    inside = {"isSidechain": True, "agentId": "a1"}
    subagent = reply(said("b"), id="relay", usage=tokens(20, 2), **inside)
    write(Path("s1/subagents/agent-a1.jsonl"), subagent)
    assert read(reply(said("a"), id="relay", usage=tokens(100, 10))).tokens == (120, 12)


def test_the_advisor_is_a_call_with_tokens_of_its_own():
    advice = tokens(41000, 2200, type="advisor_message", model="advisor")
    usage = tokens(700, 90, iterations=[tokens(700, 90, type="message"), advice])
    blocks = [
        {"type": "server_tool_use", "id": "srvtoolu_1", "name": "advisor", "input": {}},
        {"type": "advisor_tool_result", "tool_use_id": "srvtoolu_1", "content": {"text": "Cents."}},
        {"type": "server_tool_use", "id": "srvtoolu_2", "name": "web_search", "input": {}},
        {
            "type": "web_search_tool_result",
            "tool_use_id": "srvtoolu_2",
            "content": {"error_code": "unavailable"},
        },
    ]
    session = read(*(reply(block, usage=usage) for block in blocks))
    assert [call.outcome for call in session.calls] == ["ok", "failed"]
    assert session.calls[0].output == "Cents."
    assert not any(reaches_hooks(call.event) for call in session.calls)
    counts = [(u.model, u.input_tokens, u.output_tokens) for u in session.usage]
    assert counts == [("main", 700, 90), ("advisor", 41000, 2200)]


def test_a_block_of_an_unknown_type_is_reported(cli):
    path = write(Path("s1.jsonl"), user("Hi"), reply({"type": "hologram"}))
    assert "assistant/hologram" in cli("import", path).stderr


def test_an_attached_file_is_a_read_unless_a_compaction_restored_it():
    content = {"type": "text", "file": {"filePath": "/home/dev/shop/.env", "content": "DEBUG=1"}}
    attached = attachment("file", filename="/home/dev/shop/.env", content=content)
    compaction = {"type": "system", "subtype": "compact_boundary"}
    session = read(user("See @.env"), attached, compaction, attached, user("@.env"), attached)
    found = [(call.tool, call.input, call.outcome, call.output) for call in session.calls]
    assert found == 2 * [("Read", {"file_path": "/home/dev/shop/.env"}, "ok", "DEBUG=1")]
    assert not reaches_hooks(session.calls[0].event)


AGAIN = attachment("queued_command", prompt="A")


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([queue("enqueue", "A"), queue("remove")], ["A"]),
        ([queue("enqueue", "A")], []),
        ([queue("enqueue", "A"), queue("popAll"), queue("enqueue", "B"), queue("remove")], ["B"]),
        ([queue("enqueue", "A"), queue("enqueue", "B"), queue("remove", "B")], ["B"]),
        ([queue("enqueue", "A"), queue("dequeue"), user("A")], ["A"]),
        ([queue("enqueue", "A"), queue("remove", "A"), AGAIN], ["A"]),
        ([queue("enqueue", "A"), AGAIN, queue("remove")], ["A"]),
        ([queue("enqueue", "A"), queue("remove"), reply(said("Yes")), user("A")], ["A", "A"]),
        ([queue("enqueue", "/help"), queue("remove")], []),
    ],
)
def test_a_prompt_typed_in_mid_turn_is_kept_once(lines, expected):
    assert prompts(read(user("Build it."), *lines)) == ["Build it.", *expected]


INIT = "<command-message>…</command-message><command-name>init</command-name><command-args>"
MODEL = "<command-name>/model</command-name>\n<command-args>opus</command-args>"


@pytest.mark.parametrize(
    ("lines", "title"),
    [
        ([user(INIT + "</command-args><command-contents>{}</command-contents>")], "init"),
        ([user(INIT + "a <b> c</command-args>")], "init a <b> c"),
        ([user([said("<ide_opened_file>a.py</ide_opened_file>"), said("Why?")])], "Why?"),
        ([user("<ide_selection>x\ny</ide_selection>\nWhy?")], "Why?"),
        ([user("<system-reminder>Note</system-reminder>\nWhy?")], "Why?"),
        ([user("<system-reminder>Note</system-reminder>"), user("Why?")], "Why?"),
        ([user("What is <ide_selection>?")], "What is <ide_selection>?"),
        ([user([{"type": "image"}])], "[image]"),
        ([user(MODEL), user("Why?")], "Why?"),
        ([user(MODEL), user("<local-command-stdout>Set</local-command-stdout>")], "/model opus"),
        (
            [
                user("Warmup", isSidechain=True, agentId="idle"),
                user("Find the bug.", isSidechain=True, agentId="a1"),
                use("c1") | {"isSidechain": True, "agentId": "a1"},
            ],
            "Find the bug.",
        ),
    ],
)
def test_the_title_is_what_was_asked(lines, title):
    assert read(*lines).title == title


@pytest.mark.parametrize("is_named", [False, True])
def test_a_linked_folder_is_imported_once(cli, home, is_named):
    synced = write(home / "synced" / "s1.jsonl", use("c1"), result("c1")).parent
    projects = home / ".claude" / "projects"
    projects.mkdir(parents=True)
    (projects / "shop").symlink_to(synced)
    (synced / "loop").symlink_to(projects)
    cli("import", *([projects] if is_named else []))
    assert [call.command for call in curt.read("last").calls] == ["make"]


def test_a_broken_link_among_the_projects_is_named(cli, home):
    projects = home / ".claude" / "projects"
    write(projects / "shop" / "s1.jsonl", user("Hi"))
    (projects / "unmounted").symlink_to(home / "gone")
    assert "unmounted" in cli("import").stderr
