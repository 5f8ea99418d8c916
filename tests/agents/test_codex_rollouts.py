"""What a Codex rollout is read as: outcomes, tokens, prompts, subagents and line types."""

import json
import random
from pathlib import Path

import pytest

import curt
from tests.helpers import feed

PARENT = "01900000-0000-7000-8000-00000000000a"
CHILD = "01900000-5000-7000-8000-00000000000b"
PREAMBLE = "# Context from my IDE setup:\n\n## Open tabs:\n- a.py"
IDE_PROMPT = f"{PREAMBLE}\n\n## My request for Codex:\nRound down.\n"


def line(kind, envelope="event_msg", **fields):
    return {"type": envelope, "payload": {"type": kind, **fields}}


def meta(id=PARENT, **fields):
    return {"type": "session_meta", "payload": {"id": id, "cwd": "/w", **fields}}


def said(role, *texts):
    content = [{"type": "input_text", "text": text} for text in texts]
    return line("message", "response_item", role=role, content=content)


def prompt(text):
    return [said("user", text), line("user_message", message=text)]


def call(id, output, name="exec_command", **arguments):
    given = json.dumps(arguments or {"cmd": "make"})
    return [
        line("function_call", "response_item", name=name, call_id=id, arguments=given),
        line("function_call_output", "response_item", call_id=id, output=output),
    ]


def script(id, code, *printed, status="completed"):
    texts = [f"Script {status}\nWall time 1 seconds\nOutput:\n", *printed]
    output = [{"type": "input_text", "text": text} for text in texts]
    return [
        line("custom_tool_call", "response_item", name="exec", call_id=id, input=code),
        line("custom_tool_call_output", "response_item", call_id=id, output=output),
    ]


def tokens(sent, received):
    return {"input_tokens": sent, "output_tokens": received, "cached_input_tokens": 0}


def count(last, total):
    info = {"last_token_usage": tokens(*last), "total_token_usage": tokens(*total)}
    return line("token_count", info=info)


def write(lines, path="rollout-1.jsonl", day=1):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    stamps = ({"timestamp": f"2026-03-0{day}T10:00:00.{n:03}Z", "ordinal": n} for n in range(999))
    rows = (json.dumps(stamp | each) + "\n" for stamp, each in zip(stamps, lines, strict=False))
    Path(path).write_text("".join(rows))
    return path


def read(*lines):
    session = curt.read(write([meta(), *lines]))
    assert (session.problems, session.unknown_types) == ([], {})
    return session


def endings(session):
    return [(each.outcome, each.result.exit_code) for each in session.calls]


def header(status):
    return f"Chunk ID: a\nWall time: 0.1 seconds\nProcess {status}\nOutput:\n"


@pytest.mark.parametrize(
    ("output", "outcome", "code"),
    [
        ("Command: zsh -lc 'make'\n" + header("exited with code 2"), "failed", 2),
        ("Command: sh -c 'a\nOutput:\nExit code: 3'\n" + header("exited with code 0"), "ok", None),
        (header("exited with code 0") + "Exit code: 1\nOutput:\nerror: x", "ok", None),
        (header("exited with code -1").replace("\n", "\r\n"), "failed", -1),
        (
            "failed in sandbox X with execution error: sandbox denied exec error, exit code: 2,",
            "failed",
            2,
        ),
        ("failed in sandbox None with execution error: command timed out", "failed", None),
        (
            "exec_command failed: SandboxDenied { output: ExecToolCallOutput { exit_code: 7,",
            "failed",
            7,
        ),
        ("error: invalid hunk at line 2", "failed", None),
        (
            'exec_command failed: CreateProcess { message: "Rejected(\\"rejected by user',
            "refused",
            None,
        ),
        (
            'exec_command failed for `x`: { message: "Rejected(\\"Failed to create unified',
            "failed",
            None,
        ),
        ("`git push` rejected: blocked by policy", "refused", None),
        ("approval policy is Never; reject command", "refused", None),
        ("Wall time: 3.0 seconds\naborted by user", "unknown", None),
    ],
)
def test_the_ways_a_command_ends(output, outcome, code):
    assert endings(read(*call("a", output))) == [(outcome, code)]


def test_a_background_command_ends_with_its_poll_or_its_event():
    session = read(
        *call("a", header("running with session ID 41")),
        *call("b", header("running with session ID 42")),
        *call("c", header("exited with code 1"), "write_stdin", session_id=41),
        *call("d", header("exited with code 4"), "write_stdin", session_id=99),
        line("exec_command_end", call_id="b", exit_code=3, status="failed"),
    )
    assert endings(session) == [("failed", 1), ("failed", 3), ("ok", None), ("failed", 4)]


RUN = "const r = await tools.exec_command({cmd: 'make'});"
FAILED = {"exit_code": 2, "output": "no"}


@pytest.mark.parametrize(
    ("code", "printed", "codes"),
    [
        (RUN, [json.dumps(FAILED, indent=2)], [2]),
        (RUN, ["building", json.dumps(FAILED)], [2]),
        (RUN, ["Exit code: 2\nWall time: 1 seconds\nOutput:\nno"], [2]),
        (RUN, ['Warning: truncated output (9)\n{"chunk_id":"a","exit_code":2,"output":"n…'], [2]),
        (RUN + "text(r.output); text(`exit=${r.exit_code}`)", ["no", "exit=2"], [2]),
        (RUN + "text(r.output)", ["exit=2"], [None]),
        (RUN + "text(r.output + r.exit_code)", ["exit 1\nexit=2"], [None]),
        (
            f"{{{RUN}}}{{{RUN}}}",
            [json.dumps([FAILED, {"value": FAILED | {"exit_code": 3}}])],
            [2, 3],
        ),
        (
            RUN + "tools.write_stdin({session_id: r.session_id})",
            ['{"output":""}', json.dumps(FAILED)],
            [2, None],
        ),
        ("for (const cmd of all) text(await tools.exec_command({cmd}))", [json.dumps(FAILED)], [2]),
    ],
)
def test_exit_codes_that_a_script_printed(code, printed, codes):
    session = read(*script("a", code, *printed))
    assert [each.result.exit_code for each in session.calls] == codes
    assert [each.outcome == "failed" for each in session.calls] == [*map(bool, codes)]


def test_end_events_tell_what_the_output_does_not():
    mcp, reply = call("a", "no such issue", "mcp__t__get", n=1)
    patch, declined = call("b", "not today", "apply_patch", input="*** Begin Patch")
    session = read(
        mcp,
        line("mcp_tool_call_end", call_id="a", result={"Ok": {"isError": True}}),
        reply,
        patch,
        line("patch_apply_end", call_id="b", success=False, status="declined"),
        declined,
    )
    assert [(c.outcome, c.output) for c in session.calls] == [
        ("failed", "no such issue"),
        ("refused", "not today"),
    ]


@pytest.mark.parametrize("seed", range(20))
def test_each_request_counts_once_and_has_the_same_id_in_a_copy(seed):
    chance = random.Random(seed)
    lines = []
    everything = counted = (0, 0)
    for n in range(12):
        used = (chance.choice([100, 100, 250]), 7)
        is_compaction = n > 0 and chance.random() < 0.3
        used = (1013 + n, 90) if is_compaction else used
        everything = (everything[0] + used[0], everything[1] + used[1])
        record = {
            "response_id": "same",
            "usage": tokens(*used),
            "thread_token_usage": tokens(*everything),
        }
        lines.append({"type": "token_usage_record", "payload": record})
        if is_compaction:
            lines += [{"type": "compacted", "payload": {}}, count((0, 0), counted)]
        else:
            counted = (counted[0] + used[0], counted[1] + used[1])
            lines += [count(used, counted)] * chance.randint(1, 2)
    session = read(*lines)
    assert session.tokens == everything
    copy = read(*(each for each in lines if each["type"] != "token_usage_record"))
    assert {used.id for used in copy.usage} <= {used.id for used in session.usage}


def conversation(session):
    return [(each.role, each.text, each.subagent) for each in session.messages]


def test_an_editors_preamble_is_not_the_prompt():
    submitted = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": IDE_PROMPT}
    feed([submitted | {"cwd": "/w"}], agent="codex")
    for session in (curt.read("last"), read(*prompt(IDE_PROMPT))):
        assert conversation(session) == [("system", PREAMBLE, None), ("user", "Round down.", None)]
        assert session.title == "Round down."


def test_a_prompt_typed_in_mid_turn_is_kept_once():
    session = read(
        said("user", "<environment_context>x</environment_context>"),
        said("user", "<image name=[Image #1]>", "</image>", "go"),
        line("user_message", message="go"),
        *call("a", ""),
        said("user", "use tabs"),
        said("user", "Warning: apply_patch was requested via exec_command."),
        line("user_message", message="and stop"),
        *call("b", ""),
        said("user", "and stop"),
        said("user", "go"),
    )
    assert [each.text for each in session.messages] == ["go", "use tabs", "and stop", "go"]


HISTORY = [
    meta(),
    *prompt("Fix it."),
    *call("a", header("exited with code 0")),
    count((9, 1), (9, 1)),
]
SPAWN, HANDOVER = call("s", "You are the newly spawned agent. Go.", "spawn_agent", message="Look.")
LATER = {"timestamp": "2026-03-02T10:00:09Z"}
OWN = [*prompt("Look."), *(each | LATER for each in call("b", "")), count((5, 1), (14, 2)) | LATER]
SPAWNED = {"source": {"subagent": {"thread_spawn": {"parent_thread_id": PARENT}}}}
SUBAGENTS = {
    "ordinal": [meta(CHILD, **SPAWNED, subagent_history_start_ordinal=7), *HISTORY, *OWN],
    "no second header": [
        meta(CHILD, **SPAWNED, subagent_history_start_ordinal=6),
        *HISTORY[1:],
        *OWN,
    ],
    "turn id": [meta(CHILD, **SPAWNED), *HISTORY, line("task_started", turn_id=CHILD), *OWN],
    "handover": [meta(CHILD, **SPAWNED), *HISTORY, SPAWN, HANDOVER, *OWN],
    "task": [meta(CHILD, **SPAWNED), *HISTORY, SPAWN, *OWN],
    "time": [meta(CHILD, **SPAWNED), *HISTORY, *OWN],
}


@pytest.mark.parametrize("sign", SUBAGENTS)
@pytest.mark.parametrize("named", ["child", "parent", "both"])
def test_copied_history_is_the_parents(cli, sign, named):
    child = write(SUBAGENTS[sign], f"sessions/2026/03/02/rollout-2-{CHILD}.jsonl", day=2)
    parent = write(HISTORY, f"sessions/2026/03/01/rollout-1-{PARENT}.jsonl")
    cli("import", *{"child": [child], "parent": [parent], "both": [child, parent]}[named])
    session = curt.read(PARENT)
    assert conversation(session) == [("user", "Fix it.", None), ("system", "Look.", CHILD)]
    assert [(c.id, c.subagent) for c in session.calls if c.id != "s"] == [("a", None), ("b", CHILD)]
    assert not any("newly spawned" in each.output for each in session.calls)
    assert session.tokens == (14, 2)
    has_original_time = session.calls[-1].ts - session.calls[0].ts > 60_000
    assert has_original_time == (named != "child")


def test_a_copy_without_the_lines_that_name_its_calls_adds_none(cli):
    request, reply = script("a", RUN, "done")
    ran = {"type": "CommandExecution", "id": "exec-1", "command": ["sh", "-c", "make"]}
    search = line("web_search_call", "response_item", action={"query": "q"})
    first = meta(history_mode="paginated")
    write([first, request, line("item_completed", item=ran), reply, search])
    own = meta(CHILD, **SPAWNED, subagent_history_start_ordinal=5)
    write([own, first, request, reply, search, *OWN], "rollout-2.jsonl", day=2)
    cli("import", "rollout-2.jsonl", "rollout-1.jsonl")
    calls = [(each.tool, each.subagent) for each in curt.read(PARENT).calls]
    assert calls == [("Bash", None), ("web_search", None), ("Bash", CHILD)]


def test_todays_line_types_are_known_and_those_that_are_calls_become_calls():
    search = {"type": "search", "query": "q"}
    session = read(
        line("thread_goal_updated", goal={"objective": "Ship it."}),
        line("thread_goal_updated", goal={"objective": "Ship it."}),
        line("dynamic_tool_call_request", callId="d", tool="lookup", arguments={"n": 1}),
        line("dynamic_tool_call_response", call_id="d", tool="lookup", success=False, error="no"),
        line("image_generation_begin", call_id="i"),
        line("image_generation_end", call_id="i", status="generating", result="AAAA"),
        line("image_generation_call", "response_item", id="i", status="completed", result="AAAA"),
        line("collab_waiting_begin", call_id="w"),
        line("collab_waiting_end", call_id="w", statuses={}),
        line("item_completed", item={"type": "WebSearch", "id": "ws", "query": "q"}),
        line("web_search_call", "response_item", action=search),
        line("web_search_call", "response_item", action=search, status="failed"),
        line("sub_agent_activity", kind_of="started"),
        line("context_compaction", "response_item"),
        {"type": "inter_agent_communication", "payload": {"author": "/root/a", "content": "Done."}},
    )
    assert [(each.tool, each.outcome) for each in session.calls] == [
        ("lookup", "failed"),
        ("image_generation", "ok"),
        ("wait_agent", "ok"),
        ("web_search", "ok"),
        ("web_search", "failed"),
    ]
    assert conversation(session) == [("user", "Ship it.", None), ("system", "Done.", None)]
    assert not any("AAAA" in each.output for each in session.calls)
