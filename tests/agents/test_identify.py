"""Calls whose payloads have no ids, and subagents with sessions of their own."""

import random
from collections import Counter

import pytest

import curt
from curt.agents.identify import join_main_session, with_call_ids
from curt.agents.payload import Payload, mcp_tool_in
from curt.model.events import FORMAT, Call, Header, Result, VerdictEvent
from curt.model.session import Session
from curt.sources.merge import additions
from curt.sources.storing import add_to_store
from curt.store.ledger import Ledger
from curt.store.scrub import scrub
from curt.store.store import Store
from curt.store.subagents import SubagentLinks
from curt.support.workers import Workers

HEADER = Header(0, FORMAT, "s1")


class Hook:
    """The part of the hook that gives ids, with several entries in force."""

    def __init__(self, entries=("only",)):
        self.entries, self.ledger, self.events = entries, Ledger(), []

    def add(self, event):
        self.events += filter(None, [self.ledger.admit(event)])

    def send(self, sent, kind, command=None, output=None, call_ids=()):
        for entry in self.entries:
            payload = Payload({}, sent, "s1", kind, kind, sent=sent, entry=entry, call_ids=call_ids)
            events = [Call(sent, "", "Bash", {"command": command})] if command else []
            if output is not None:
                events.append(Result(sent, "", "ok", output, input={"command": command}))
            for event in with_call_ids(events, payload, self.ledger, lambda call: call):
                self.add(event)

    @property
    def session(self):
        return Session(HEADER, self.events)

    def calls(self):
        return [(call.command, call.outcome, call.output) for call in self.session.calls]


def transcript(calls):
    events = []
    for n, (ts, command, subagent) in enumerate(calls):
        told = {"origin": "transcript", "subagent": subagent}
        events.append(Call(ts, f"t{n}", "Bash", {"command": command}, **told))
        events.append(Result(ts, f"t{n}", "ok", **told))
    return Session(HEADER, events)


@pytest.mark.parametrize("seed", range(30))
def test_every_call_counts_once_and_gets_its_own_result(seed):
    rng = random.Random(seed)
    hook = Hook(["a", "b", "c"][: rng.randint(1, 3)])
    expected, asked = Counter(), []
    for turn in range(100, 1000, 100):
        commands = rng.choices("xyz", k=rng.randint(1, 4))
        for command in commands:
            hook.send(turn, "call", command)
            asked.append((turn, command, rng.choice([None, "helper"])))
        rng.shuffle(commands)
        for later, command in enumerate(commands, 1):
            is_refused = rng.random() < 0.2
            if not is_refused:
                hook.send(turn + later, "other", command, f"ran {command}")
            expected[
                (command, "refused", "") if is_refused else (command, "ok", f"ran {command}")
            ] += 1
    hook.send(1000, "stop")
    assert Counter(hook.calls()) == expected
    assert not [e for e in additions(hook.session, transcript(asked)) if isinstance(e, Call)]


def test_a_rewritten_call_is_found_by_its_result_and_in_the_transcript():
    hook = Hook()
    hook.send(1, "call", "pip install x")
    hook.send(1, "call", "ls")
    first = hook.session.calls[0].id
    hook.add(VerdictEvent(1, first, "", "enforce", "allow", input={"command": "uv add x"}))
    hook.send(2, "other", "uv add x", "added")
    hook.send(3, "other", "ls -l", "as another hook had it")
    assert [output for _, _, output in hook.calls()] == ["added", "as another hook had it"]
    assert additions(hook.session, transcript([(1, "uv add x", None), (1, "ls", None)])) == []


def test_an_import_adds_the_equal_call_that_the_hook_missed():
    hook = Hook()
    hook.send(5000, "call", "make")
    whole = transcript([(1000, "make", None), (4990, "make", None), (9000, "make", None)])
    added = additions(hook.session, whole)
    assert [event.id for event in added if isinstance(event, Call)] == ["t0", "t2"]
    assert additions(Session(HEADER, hook.events + added), whole) == []


def test_a_scrubbed_call_keeps_no_hash_of_its_secret_and_is_not_imported_again(store):
    hook = Hook()
    hook.send(1, "call", "login tulip42")
    hook.send(2, "other", "login tulip42", "welcome")
    add_to_store(hook.session, store)
    scrub(store.logs(), store, ["tulip42"], Workers())
    [call] = (stored := curt.read(store.logs()[0])).calls
    assert call.event.arrival == call.result.arrival == "scrubbed"
    assert additions(stored, transcript([(1, "login tulip42", None)])) == []


def test_known_ids_tell_equal_entries_from_equal_calls():
    hook = Hook(["same", "same"])
    hook.send(1, "call", "ls", call_ids=["one"])
    hook.send(2, "other", "ls", "a.py")
    assert [(call.id, call.output) for call in hook.session.calls] == [("one", "a.py")]


def test_a_subagents_subagent_joins_the_main_session(home):
    def joined(session, kind="call", **link):
        payload = Payload({}, 0, session, "", kind, **link)
        join_main_session(payload, SubagentLinks(Store(str(home / "store"))))
        return payload.session, payload.subagent, payload.kind

    assert joined("main", child="../child") == ("main", None, "call")
    assert joined("grandchild", "start", parent="../child") == ("main", "grandchild", "other")
    assert joined("grandchild") == ("main", "grandchild", "call")
    assert joined("stranger", "stop") == ("stranger", None, "stop")


def test_a_known_server_may_have_the_separator_in_its_name():
    assert mcp_tool_in("my_db_drop_table", "_", ["my", "my_db"]) == "mcp__my_db__drop_table"
    assert mcp_tool_in("db_drop_table", "_") == "mcp__db__drop_table"


def test_removing_a_session_forgets_its_subagents(store):
    add_to_store(Session(HEADER, [Call(1, "c1", "Bash", {"command": "ls"})]), store)
    links = SubagentLinks(store)
    links["child"], links["other"] = "s1", "s2"
    store.remove([store.log_path("s1")])
    assert (links.get("child"), links.get("other")) == (None, "s2")
