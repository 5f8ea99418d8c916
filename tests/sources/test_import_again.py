"""Importing into a store that has the session already: corrections, damage and deletions."""

import json
import os
import random
import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

import curt
from curt.log import frames
from curt.model import events
from curt.model.events import Call, Message, Result, Usage
from curt.model.session import Session
from curt.sources.merge import additions
from curt.store.verify import verify
from tests.helpers import DATA, everything_in, feed, noise, payload, read_jsonl
from tests.sources.test_import import CAPTURES, bring_in, by_capture, transcripts_of

HOOKS = next(DATA.glob("claude/b*/hooks.jsonl"))
SECRET = "ghp_" + noise(36)


@pytest.fixture
def history():
    """A folder with one Claude Code session."""
    return Path(shutil.copytree(HOOKS.parent / "projects", "history"))


@pytest.fixture
def transcript(history):
    return next(history.glob("*/*.jsonl"))


def story(session):
    calls = [(call.n, call.event, call.result) for call in session.calls]
    said = [event for event in session.timeline if isinstance(event, Message)]
    return calls, said, session.tokens, session.title


def only_log(store):
    (log,) = store.logs()
    return Path(log)


def misread(store, change):
    """Make the log what an earlier curt, with other faults, would have imported."""
    for log in store.logs():
        session = curt.read(log)
        wrong = [session.header, *(each for event in session.events for each in change(event))]
        Path(log).write_bytes(frames.pack([*map(events.encode, wrong)]))


def faults(seed):
    chance = random.Random(seed)

    def change(event):
        if chance.random() < 0.6:
            return [event]
        match event:
            case Call():
                return [replace(event, cwd="")]
            case Result():
                return chance.choice([[], [replace(event, outcome="ok", exit_code=0, output="?")]])
            case Usage():
                return chance.choice([[], [event, replace(event, id=f"{event.id}-twice")]])
            case Message():
                return chance.choice([[], [replace(event, text="<markup>", role="system")]])
        return [event]

    return change


@pytest.mark.parametrize("hooks", CAPTURES[::3], ids=by_capture)
def test_a_misread_log_is_corrected_and_still_verifies_against_its_old_head(hooks, store):
    bring_in(*transcripts_of(hooks))
    right = {log: story(curt.read(log)) for log in store.logs()}
    misread(store, faults(by_capture(hooks)))
    heads = {log: verify(log).head for log in right}

    bring_in(*transcripts_of(hooks))

    assert {log: story(curt.read(log)) for log in right} == right
    assert all(verify(log, head).status == "intact" for log, head in heads.items())
    corrected = everything_in(store.sessions)
    store.drop_caches()
    assert bring_in(*transcripts_of(hooks)).updated_sessions == 0
    assert everything_in(store.sessions) == corrected


def test_a_call_that_was_missed_gets_the_next_number_and_its_place_in_time(history, store):
    bring_in(history)
    first, *rest = [call.id for call in curt.read("last").calls]
    misread(store, lambda e: [] if first in (getattr(e, "id", 0), getattr(e, "call", 0)) else [e])

    assert bring_in(history).calls == 1

    session = curt.read("last")
    assert [call.id for call in session.calls] == [*rest, first]
    assert [e.id for e in session.timeline if isinstance(e, Call)] == [first, *rest]


def test_corrections_reach_sql_and_survive_an_export(history, store, cli):
    bring_in(history)
    query = "select n, outcome from calls order by n"
    right = cli("sql", query, "-f", "json").stdout
    misread(store, lambda e: [replace(e, outcome="failed") if isinstance(e, Result) else e])
    assert cli("sql", query, "-f", "json").stdout != right
    bring_in(history)
    assert cli("sql", query, "-f", "json").stdout == right
    cli("export", "last", "--to", "jsonl", "-o", "copy.jsonl")
    assert story(curt.read("copy.jsonl")) == story(curt.read("last"))


def test_an_older_copy_of_a_transcript_takes_nothing_back(transcript):
    bring_in(transcript)
    whole = story(curt.read("last"))
    lines = transcript.read_bytes().splitlines(keepends=True)
    for end in range(4, len(lines), 3):
        Path("older.jsonl").write_bytes(b"".join(lines[:end]))
        bring_in("older.jsonl")
        assert story(curt.read("last")) == whole


def test_what_the_hook_recorded_is_never_corrected(history):
    feed(read_jsonl(HOOKS))
    recorded = curt.read("last").events
    bring_in(history)
    assert curt.read("last").events[: len(recorded)] == recorded


def test_a_correction_does_not_bring_back_what_was_scrubbed(history, store, cli):
    bring_in(history)
    outcomes = [call.outcome for call in curt.read("last").calls]
    cli("scrub", "--pattern", "cart")
    misread(store, lambda e: [replace(e, outcome="unknown") if isinstance(e, Result) else e])
    bring_in(history)
    assert [call.outcome for call in curt.read("last").calls] == outcomes
    assert "cart" not in everything_in(store.sessions)


def test_a_secret_that_was_stored_is_not_hidden_behind_a_correction(history, cli):
    bring_in(history)
    before = story(curt.read("last"))
    cli("redaction", "--add", "cart")
    os.utime(next(history.glob("*/*.jsonl")))
    bring_in(history)
    assert story(curt.read("last")) == before


def flip_a_bit(log):
    times = log.stat()
    data = bytearray(log.read_bytes())
    data[len(data) // 2] ^= 1
    log.write_bytes(data)
    os.utime(log, ns=(times.st_atime_ns, times.st_mtime_ns))
    return bytes(data)


def test_a_corrupt_log_is_restored_from_its_transcript_and_kept(history, store, cli):
    bring_in(history)
    log = only_log(store)
    right, head = story(curt.read(log)), verify(str(log)).head
    damaged = flip_a_bit(log)

    assert "restored from its transcript" in " ".join(cli("import", history).stderr.split())

    assert story(curt.read(log)) == right
    report = verify(str(log), head)
    assert report.status == "intact"
    assert "restored from its transcript after damage" in report.history
    assert [each.read_bytes() for each in log.parent.glob("*.damaged-*")] == [damaged]
    assert bring_in(history).problems == []
    cli("rm", "last", "--yes")
    assert os.listdir(store.sessions) == []


def test_restoring_keeps_what_survives_of_the_hooks_record(history, store):
    feed(each for each in read_jsonl(HOOKS) if each["hook_event_name"] != "SessionEnd")
    log = only_log(store)
    calls = [(call.id, call.outcome) for call in curt.read(log).calls]
    flip_a_bit(log)
    survivors = curt.read(log).events
    bring_in(history)
    restored = curt.read(log)
    assert not restored.problems
    assert all(event in restored.events for event in survivors)
    assert sorted((call.id, call.outcome) for call in restored.calls) == sorted(calls)


def test_a_call_that_ran_is_not_taken_for_a_blocked_one_with_the_same_input():
    header, push = events.Header(0, 1, "s"), {"command": "git push"}
    blocked = [Call(9, "b", "Bash", push), events.VerdictEvent(9, "b", "p", "enforce", "deny")]
    ran = [Call(1, "a", "Bash", push, origin="transcript"), Result(2, "a", "ok")]
    assert additions(Session(header, blocked), Session(header, ran)) == ran


def test_a_corrupt_log_is_reported_each_time_if_its_transcript_is_damaged(transcript, store):
    bring_in(transcript)
    transcript.write_bytes(b"{broken\n" + transcript.read_bytes())
    flip_a_bit(only_log(store))
    for _ in range(2):
        assert any("corrupt" in problem for problem in bring_in(transcript).problems)
    assert verify(str(only_log(store))).status == "corrupt"


def test_what_was_deleted_stays_deleted_until_its_file_is_named(history, transcript, store, cli):
    bring_in(history)
    whole = story(curt.read("last"))
    cli("rm", "last", "--yes")

    assert "Left out 1 session" in cli("import", history).stdout
    bring_in(history)
    assert store.logs() == []

    assert bring_in(transcript).new_sessions == 1
    assert story(curt.read("last")) == whole
    only_log(store).unlink()
    assert bring_in(history).new_sessions == 1


def test_a_deleted_session_that_is_resumed_does_not_get_its_past_back(history, store, cli):
    bring_in(history)
    id = curt.read("last").id
    cli("rm", "last", "--yes")
    feed([payload("UserPromptSubmit", id, prompt="Go on.")])
    bring_in(history)
    assert curt.read(id).calls == []


def test_unknown_fields_of_another_curts_log_are_kept_and_redacted(store):
    lines = [
        {"type": "header", "ts": 1, "format": 1, "session": "s", "team": "payments"},
        {"type": "call", "ts": 2, "id": "c", "tool": "Bash", "trace": {"token": SECRET, "n": 7}},
        {"type": "result", "ts": 3, "call": "c", "outcome": "ok", "cost": 0},
    ]
    Path("other.curt").write_bytes(frames.pack([json.dumps(line).encode() for line in lines]))
    bring_in("other.curt")
    header, call, result = map(json.loads, curt.read("s").lines)
    assert (header["team"], call["trace"]["n"], result["cost"]) == ("payments", 7, 0)
    assert SECRET not in everything_in(store.root)
