"""The state of a long session is rebuilt while other hooks go on writing to its log."""

import pytest

import curt
from curt.log.write import locked
from curt.model.events import Call, Message, Result, encode
from curt.recorder.history import History
from tests.helpers import PROJECT, decision, feed, hook, payload, policy_file, pre

CALLS = 600


@pytest.fixture(autouse=True)
def long_session(store):
    feed([payload("SessionStart")])
    events = []
    for n in range(CALLS):
        events += [
            Call(n, f"old{n}", "Bash", {"command": "ls"}, PROJECT),
            Result(n, f"old{n}", "ok"),
        ]
        events += [Message(n, "assistant", "Done."), Message(n, "user", "More.")] * (n % 100 == 0)
    with locked(store.log_path("s1")) as log:
        log.append([*map(encode, events)])


def meanwhile(monkeypatch, *payloads):
    """Send these to another hook once the first has begun to rebuild. A lock would stop them."""
    head_start, waiting = History.head_start, list(payloads)

    def interrupted(*arguments):
        feed([waiting.pop(0) for _ in range(len(waiting))])
        return head_start(*arguments)

    monkeypatch.setattr(History, "head_start", interrupted)
    return waiting


@pytest.mark.parametrize(("room", "expected"), [(1, "deny"), (2, None)])
def test_every_call_counts_once_even_one_that_came_meanwhile(monkeypatch, room, expected):
    waiting = meanwhile(monkeypatch, pre("ls", id="meanwhile"))
    rules = policy_file(f"limit Bash to {CALLS + room} per session")
    assert decision(hook(pre("ls"), rules)) == expected
    assert decision(hook(pre("ls", id="next"), rules)) == "deny"
    assert not waiting
    assert [call.id for call in curt.read("s1").calls[CALLS:]] == ["meanwhile", "c1", "next"]


@pytest.mark.parametrize(("stops", "is_denied"), [(6, True), (7, False)])
def test_every_stop_counts_once(monkeypatch, stops, is_denied):
    waiting = meanwhile(monkeypatch, payload("PreCompact"))
    rules = policy_file(f"limit stop to {stops} per session")
    reply = hook(payload("Stop", last_assistant_message="Done."), rules)
    assert ("block" in reply.stdout) == is_denied and not waiting
