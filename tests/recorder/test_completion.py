"""What a session's end takes from its transcript."""

import json
import os
import shutil
import time

import pytest

import curt
from curt.recorder import completion
from tests.helpers import PROJECT, feed, payload
from tests.recorder.repositories import wait_for_completion


@pytest.fixture
def transcript(home):
    usage = {"input_tokens": 7, "output_tokens": 3}
    message = {"id": "m1", "content": [{"type": "text", "text": "Looking."}], "usage": usage}
    line = {"type": "assistant", "sessionId": "s1", "cwd": PROJECT, "gitBranch": "main"}
    (home / "s1.jsonl").write_text(json.dumps(line | {"message": message}) + "\n")
    return home / "s1.jsonl"


@pytest.fixture
def end(cli, transcript):
    return lambda: cli("record", stdin=payload("SessionEnd", transcript_path=str(transcript)))


def test_tokens_and_replies_arrive_while_the_agent_goes_on(store, end):
    feed([payload("SessionStart", source="startup")])
    with store.removal_lock():  # the import cannot begin, and yet the hook returns
        assert end().stdout == ""
        assert curt.read("s1").tokens is None
    assert wait_for_completion(store) == []
    session = curt.read("s1")
    assert (session.tokens, session.messages[0].text) == ((7, 3), "Looking.")
    assert (session.facts.branch, session.facts.user) == ("main", None)


def test_doctor_tells_of_a_failure_until_an_import_makes_up_for_it(cli, store, transcript, end):
    def notes():
        return [f["message"] for f in cli.json("doctor", status=1) if f["check"] == "session-end"]

    feed([payload("SessionStart", source="startup")])
    with store.removal_lock():
        end()
        moved = transcript.rename(transcript.with_name("moved.jsonl"))
        assert notes() == []
        assert len([*completion.failures(store, time.time() + 3600)]) == 1  # as if it was killed
    wait_for_completion(store)
    [note] = notes()
    assert "s1.curt" in note and "no such file" in note
    cli("import", moved)
    assert notes() == []


def test_what_was_deleted_stays_deleted(cli, store, transcript, end):
    log = store.log_path("s1")
    feed([payload("SessionStart", source="startup")])
    store.remove([log])
    completion.complete(store, log, str(transcript))
    assert store.logs() == []

    end()  # the session was still under way
    assert wait_for_completion(store) == []
    assert curt.read("s1").messages == []

    shutil.rmtree(store.root)
    completion.complete(store, log, str(transcript))
    assert not os.path.exists(store.root)
