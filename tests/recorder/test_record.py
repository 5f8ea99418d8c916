"""`curt record`, on what the real Claude Code sent."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import pytest

import curt
from curt.model import events
from curt.store import ledger
from curt.store.store import Store
from tests.helpers import DATA, PROJECT, bash, capture, feed, payload, payloads_of, pre

CAPTURES = sorted(path.name for path in (DATA / "claude").iterdir())


def recorded(name):
    payloads = capture(name)
    feed(payloads)
    return curt.read(payloads[0]["session_id"])


def story(session):
    return [(call.tool, call.outcome) for call in session.calls]


def timeless(store):
    sessions = map(curt.read, store.logs())
    return [[msgspec.structs.replace(e, ts=0) for e in session.events] for session in sessions]


def test_the_hook_records_a_session_in_silence(cli):
    for each in capture("bugfix"):
        done = cli("record", stdin=each)
        assert done.stdout == done.stderr == ""
    session = curt.read("last")
    assert story(session) == [("Bash", "failed")] + [
        (tool, "ok") for tool in ("Bash", "Read", "Edit", "Bash", "Write", "Bash")
    ]
    assert (session.agent, session.project) == ("claude-code", PROJECT)
    assert [message.role for message in session.messages] == ["user", "assistant"]
    failure = session.calls[0]
    assert (failure.result.exit_code, failure.duration_ms) == (1, 134)
    assert "190 != 180" in failure.output


def test_a_result_repeats_neither_its_input_nor_the_file():
    _, _, read, edit, _, write, _ = recorded("bugfix").calls
    assert read.output.startswith("def total(")
    assert b"subtotal" not in events.encode(edit.result)
    assert b"Changelog" not in events.encode(write.result)


def test_refusals_rejections_and_rewrites():
    calls = recorded("decisions").calls
    outcomes = ["refused", "refused", "ok", "ok", *["refused"] * 6, "unknown"]
    assert [call.outcome for call in calls] == outcomes
    assert [call.n for call in calls if call.event.rejected] == [7, 8, 9, 10]
    assert "Recursive deletes" in calls[0].output
    assert [(c.command, c.result.input["command"]) for c in calls[:10] if c.result.input] == [
        ("git log", "git log --oneline -5")
    ]


def test_a_prompt_that_a_person_rejects():
    assert [call.outcome for call in recorded("interactive").calls] == ["ok", "ok", "ok", "refused"]


def test_subagents_share_the_log_and_keep_their_names():
    session = recorded("subagent")
    launched = {call.result.detail["agentId"] for call in session.calls if call.tool == "Agent"}
    assert {call.subagent for call in session.calls} == {None, *launched}
    assert len(session.calls) == 7 and len(launched) == 3
    assert [message.role for message in session.messages].count("user") == 1


def test_resume_and_compaction_stay_in_one_log_and_a_fork_gets_its_own(store):
    session = recorded("compact")
    starts = [event.source for event in session.events if isinstance(event, events.Start)]
    assert starts == ["startup", "resume", "compact", "resume"]
    assert sum(isinstance(event, events.End) for event in session.events) == 3
    assert story(recorded("resume")) == [("Read", "ok"), ("Edit", "ok")]
    assert len(store.logs()) == 3


def test_unicode_survives_any_locale(cli):
    for each in capture("unicode-large")[:4]:
        stdin = json.dumps(each, ensure_ascii=False).encode()
        cli("record", stdin=stdin, env={"PYTHONIOENCODING": "cp932", "LC_ALL": "C"})
    assert "寿司 🍣\nمرحبا\nline\u2028separator" in curt.read("last").calls[0].input["content"]


def test_lone_surrogates_and_bad_bytes_are_replaced(cli):
    stdin = json.dumps(payload("UserPromptSubmit", prompt="a\ud83d BYTE 🌱")).encode()
    cli("record", stdin=stdin.replace(b"BYTE", b"\xff"))
    assert curt.read("s1").title == "a\ufffd \ufffd 🌱"


@pytest.mark.parametrize("name", CAPTURES)
def test_two_hooks_or_a_lost_cache_give_the_same_log(name, home):
    once, twice = Store(home / "once"), Store(home / "twice")
    feed(capture(name), once)
    for n, each in enumerate(capture(name)):
        feed([each], twice)
        if n % 2:
            shutil.rmtree(twice.cache)
        feed([each], twice)
    assert timeless(twice) == timeless(once)


def test_a_subagent_between_two_copies_does_not_make_them_two():
    stop = payload("Stop", last_assistant_message="Done.")
    feed([stop, payload("SubagentStart", agent_id="a1"), stop])
    assert len(curt.read("s1").messages) == 1


def test_the_same_prompt_twice_is_two_prompts():
    again = payload("UserPromptSubmit", prompt="go on")
    feed([again, payload("Stop"), again])
    assert len(curt.read("s1").messages) == 2


def test_a_repeat_from_beyond_the_window_still_counts_once(monkeypatch):
    monkeypatch.setattr(ledger, "WINDOW", 2)
    payloads = list(payloads_of([bash("a"), bash("b"), bash("c"), bash("d")]))
    feed([*payloads, payloads[2]])
    assert story(curt.read("s1")) == [("Bash", "ok")] * 4


def test_a_result_that_comes_after_its_batch_still_counts():
    before, result, batch = payloads_of([bash("ls")])
    feed([before, batch, result])
    assert story(curt.read("s1")) == [("Bash", "ok")]


def test_a_command_that_outlives_its_timeout_has_no_known_outcome():
    before, result, batch = payloads_of([bash("pytest")])
    result["tool_response"] |= {"backgroundTaskId": "b1", "timedOutAfterMs": 1000}
    feed([before, result, batch])
    assert story(curt.read("s1")) == [("Bash", "unknown")]


def test_the_project_is_the_root_and_not_the_current_folder(cli):
    cli("record", stdin=payload("SessionStart", cwd="/w/sub"), env={"CLAUDE_PROJECT_DIR": "/w"})
    assert curt.read("s1").project == "/w"


def test_an_event_that_curt_does_not_know_is_kept():
    feed([payload("SomethingNew", colour="red")])
    [note] = curt.read("s1").events
    assert (note.name, note.data) == ("SomethingNew", {"colour": "red"})


def test_parallel_hooks_racing_repacks_lose_nothing(cli, scale):
    sent, count = [], scale(6, 16)
    for n, call in enumerate(payloads_of([bash(str(n), "unknown") for n in range(count)])):
        sent += [call, call, payload("SessionEnd", reason=str(n))]
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda each: cli("record", stdin=each), sent))
    session = curt.read("s1")
    assert sorted(int(call.command) for call in session.calls) == list(range(count))
    assert (len(session.events), session.problems) == (2 * count, [])


@pytest.mark.parametrize(
    ("stdin", "arguments", "cause"),
    [
        (b"", [], "empty"),
        (b"{oops", [], "not JSON"),
        (b"[1]", [], "not a JSON object"),
        (b"[" * 100_000, [], "nested deeper than the limit"),
        ({"hook_event_name": "Stop"}, [], "no `session_id`"),
        (payload("PreToolUse", tool_name="Bash"), [], "no `tool_use_id`"),
        (payload("Stop"), ["--stor", "x"], "did you mean `--store`"),
        (payload("Stop"), ["--agent"], "expected one argument"),
        (payload("Stop"), ["--agent", "hal"], "unknown agent"),
        (payload("Stop"), ["--store", "/dev/null/x"], "not a directory"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_exits_1_with_its_cause(cli, store, stdin, arguments, cause):
    done = cli("record", *arguments, stdin=stdin, status=1)
    assert done.stdout == "" and cause in done.stderr
    assert store.logs() == []


@pytest.mark.parametrize("flags", [[], ["--rules", "recommended"]])
def test_the_hook_loads_no_heavy_library(cli, flags):
    command = [sys.executable, "-X", "importtime", cli.program, "record", *flags]
    stdin = json.dumps(pre("ls"))
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "msgspec" in loaded
    assert not loaded & {"typer", "rich", "duckdb", "deepdiff", "subprocess", "shutil"}
    assert ("curt.policy" in loaded) == bool(flags)


def test_the_default_store_is_the_data_folder(cli, home):
    cli("record", stdin=payload("Stop"), env={"CURT_HOME": "", "XDG_DATA_HOME": str(home / "d")})
    assert Path(home / "d/curt/sessions/s1.curt").exists()
