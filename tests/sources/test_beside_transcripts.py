"""What the clients keep apart from the conversation: sessions' names, and long outputs."""

import json
import os
import shutil

import pytest

import curt
from tests.agents.test_claude import result, use, user, write
from tests.helpers import everything_in, feed, noise, payload

THREAD = "0ac6e5a1-dad5-5c87-aac4-1aa739de2820"
WHOLE = "start\n" + "row\n" * 9000 + "the end"


def test_claude_sessions_go_by_their_latest_name(cli, home):
    lines = [user("Why is it slow?")]
    for name in ("latency", "checkout", "latency"):
        lines.append({"type": "custom-title", "customTitle": name})
        write(home / "s1.jsonl", *lines)
        cli("import", home / "s1.jsonl")
        assert curt.read("s1").title == name


def test_a_codex_name_is_followed_though_the_rollout_is_unchanged(cli, home):
    rollout = home / f".codex/sessions/2026/11/03/rollout-2026-11-03T09-00-00-{THREAD}.jsonl"
    rollout.parent.mkdir(parents=True)
    lines = [
        {"type": "session_meta", "payload": {"id": THREAD, "cwd": "/home/dev/shop"}},
        {"type": "event_msg", "payload": {"type": "user_message", "message": "Export it"}},
    ]
    rollout.write_text("".join(json.dumps(line) + "\n" for line in lines))
    index = home / ".codex/session_index.jsonl"
    for name in ("export", "nightly"):
        with index.open("a") as file:
            print(json.dumps({"id": THREAD, "thread_name": name}), file=file)
        cli("import")
        assert curt.read(THREAD).title == name
    assert "session_index" not in cli("import", home / ".codex").stderr
    index.unlink()
    cli("import")
    assert curt.read(THREAD).title == "nightly"


def transcript_naming(home, path):
    notice = f"<persisted-output>\nOutput too large (35KB). Full output saved to: {path}\n\nstart"
    response = {"stdout": "start", "persistedOutputPath": str(path)}
    write(home / "s1.jsonl", use("c1"), result("c1", notice, toolUseResult=response))
    return home / "s1.jsonl"


@pytest.fixture
def saved(home):
    (home / "s1/tool-results").mkdir(parents=True)
    (home / "s1/tool-results/b1.txt").write_text(WHOLE)
    return home / "s1/tool-results/b1.txt"


def record_the_start():
    call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": "c1"}
    feed([payload("PostToolUse", **call, tool_response={"stdout": "start"}, duration_ms=7)])


@pytest.mark.parametrize("is_hooked", [False, True])
def test_a_saved_output_is_stored_whole_and_outlives_its_file(cli, home, store, saved, is_hooked):
    if is_hooked:
        record_the_start()
    transcript = transcript_naming(home, "/moved/s1/tool-results/b1.txt")
    cli("import", transcript)
    first = curt.read("s1")
    assert first.calls[0].output == WHOLE
    assert first.calls[0].duration_ms == (7 if is_hooked else 60_000)
    shutil.rmtree(store.cache)
    cli("import", transcript)
    saved.unlink()
    cli("import", transcript)
    assert curt.read("s1").events == first.events


def test_a_subagent_has_only_the_notice(home, saved):
    (home / "s1/subagents").mkdir()
    notice = f"<persisted-output>\nOutput too large (35KB). Full output saved to: {saved}\n"
    lines = (line | {"isSidechain": True} for line in (use("c1"), result("c1", notice)))
    write(home / "s1/subagents/agent-a.jsonl", *lines)
    assert curt.read(home / "s1/subagents/agent-a.jsonl").calls[0].output == WHOLE


def test_a_saved_output_is_redacted(cli, home, store, saved):
    saved.write_text(f"{WHOLE} ghp_{noise(36)}")
    cli("import", transcript_naming(home, saved))
    assert "the end" in everything_in(store.root) and noise(36) not in everything_in(store.root)


@pytest.mark.parametrize("name", ["../../private", "link", "pipe", "huge", "short", "..", "a\0b"])
def test_only_a_regular_file_in_the_sessions_folder_is_read(home, saved, name):
    (home / "private").write_text("private")
    (saved.parent / "link").symlink_to(home / "private")
    (saved.parent / "short").write_text("sta")
    os.mkfifo(saved.parent / "pipe")
    with (saved.parent / "huge").open("wb") as file:
        file.truncate(65 << 20)
    assert curt.read(transcript_naming(home, f"{saved.parent}/{name}")).calls[0].output == "start"


@pytest.mark.parametrize("folder", ["s1", "s1/tool-results"])
def test_a_link_to_another_folder_is_not_followed(home, saved, folder):
    (home / folder).rename(home / "elsewhere")
    (home / folder).symlink_to(home / "elsewhere")
    assert curt.read(transcript_naming(home, saved)).calls[0].output == "start"
