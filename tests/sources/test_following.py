"""`curt show --follow`."""

import json
import signal
import subprocess
from pathlib import Path

import pytest

import curt
from curt.errors import CurtError
from curt.log import frames
from curt.log.write import locked
from curt.model import events
from curt.sources.following import LiveTimeline
from curt.store.store import Store
from tests.helpers import DATA, bash, feed, hook, payload, payloads_of, policy_file, pre, session_of


def told(timeline):
    rows = (each.as_json() for each in timeline.news())
    return [(row["type"], row.get("n") or row.get("name") or row["text"]) for row in rows]


def append(path, *added):
    with locked(path) as log:
        log.append([*map(events.encode, added)])


def test_each_thing_is_told_once_across_the_repack_and_a_resume():
    feed([payload("UserPromptSubmit", prompt="go")])
    timeline = LiveTimeline("s1", Store(), pytest.fail)
    assert told(timeline) == [("message", "go")]
    asked, *ended = payloads_of([bash("ls")])
    feed([asked])
    assert (told(timeline), told(timeline)) == ([("call", 1)], [])
    feed([*ended, payload("SessionEnd")])
    assert told(timeline) == [("update", 1), ("note", "end")]
    feed([payload("UserPromptSubmit", prompt="go"), pre("make", id="c2")])
    assert told(timeline) == [("message", "go"), ("call", 2)]


def test_a_correction_updates_the_call_and_keeps_its_number():
    path = session_of(bash("ls")).path
    call = events.Call(5, "t", "Bash", {"command": "make"}, origin="transcript")
    append(path, call, events.Result(6, "t", "ok", origin="transcript"))
    timeline = LiveTimeline(path, Store(), pytest.fail)
    assert sorted(told(timeline)) == [("call", 1), ("call", 2)]
    note = events.Note(7, events.CORRECTED, data={"withdrawn": ["result t"]}, origin="curt")
    append(path, note, events.Result(6, "t", "failed", origin="transcript"))
    update, said = timeline.news()
    assert (update.type, update.record.n, update.record.outcome) == ("update", 2, "failed")
    assert said.record.name == "corrected"


def test_a_write_that_is_cut_at_any_byte_is_waited_for_and_left_alone():
    path = Path(session_of(bash("ls")).path)
    whole = path.read_bytes()
    line = events.encode(events.Call(curt.read(path).ended + 1, "t", "Read"))
    frame, _ = frames.sealed_frame([line], frames.scan(whole).head)
    for cut in range(1, len(frame)):
        path.write_bytes(whole + frame[:cut])
        timeline = LiveTimeline(str(path), Store(), pytest.fail)
        assert told(timeline) == [("call", 1)]
        assert path.read_bytes() == whole + frame[:cut]
        path.write_bytes(whole + frame)
        assert told(timeline) == [("call", 2)]


def test_a_tail_that_stays_torn_is_reported_once_until_the_hook_mends_it():
    path = Path(session_of(bash("ls")).path)
    path.write_bytes(path.read_bytes() + frames.ZSTD_MAGIC)
    problems = []
    timeline = LiveTimeline("s1", Store(), problems.append)
    assert [told(timeline) for _ in range(3)] == [[("call", 1)], [], []]
    feed([pre("make", id="c2")])
    assert sorted(told(timeline)) == [("call", 2), ("note", "set-aside")]
    assert len(problems) == 1 and "torn" in problems[0]


def test_it_needs_no_lock_and_does_not_bring_back_a_removed_log():
    path = session_of(bash("ls")).path
    timeline = LiveTimeline("last", Store(), pytest.fail)
    with locked(path):
        assert told(timeline) == [("call", 1)]
    Path(path).unlink()
    with pytest.raises(CurtError, match="has been removed"):
        timeline.news()
    assert not Path(path).exists()


@pytest.mark.parametrize("form", ["text", "json"])
def test_the_command_shows_verdicts_until_ctrl_c(cli, form):
    session_of(bash("ls"))
    words = [cli.program, "show", "last", "--follow", "-f", form]
    with subprocess.Popen(
        words,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert "ls" in process.stdout.readline()
            hook(pre("make", id="c2"), policy_file('map run "make" as make\nblock make'))
            line = process.stdout.readline()
            if form == "json":
                assert (json.loads(line)["n"], json.loads(line)["verdict"]) == (2, "deny")
            else:
                assert "#2" in line and "deny" in process.stdout.readline()
        finally:
            process.send_signal(signal.SIGINT)
        assert (process.wait(30), process.stderr.read()) == (0, "")


def test_only_a_log_can_be_followed(cli):
    [transcript] = (DATA / "claude" / "bugfix").rglob("????????-*.jsonl")
    assert "only a curt log" in cli.error("show", transcript, "--follow")
    assert "text or json" in cli.error("show", "last", "--follow", "-f", "csv")
