"""What was released keeps working: its flags, JSON keys, SQL columns, Python names and log tags."""

import json
import re

import curt
from curt.model.events import encode
from tests.helpers import DATA, read_jsonl
from tests.interface import interface

RELEASES = [json.loads(path.read_text()) for path in sorted((DATA / "released").glob("*.json"))]


def test_the_interface_has_only_grown(cli):
    now = interface(lambda arguments, variables: cli.execute(arguments, b"", variables).stdout)
    assert RELEASES
    for released in RELEASES:
        lost = {part: sorted({*facts} - {*now[part]}) for part, facts in released.items()}
        assert not any(lost.values()), lost
        # A new parameter needs a default, or an existing call would lack it.
        callables = {fact.partition("(")[0] for fact in released["python"]}
        for fact in {*now["python"]} - {*released["python"]}:
            assert fact.partition("(")[0] not in callables or re.search(r": \w+=", fact), fact


def test_a_call_whose_secret_was_redacted_keeps_its_recorded_verdict():
    """The rule matches the secret itself, inside a loop over known words."""
    session = curt.read(DATA / "golden" / "format-1-redacted-loop.curt")
    policy = curt.load_policy(DATA / "golden" / "format-1-redacted-loop.pr")
    report = curt.replay(session, policy, all_calls=True)
    assert [(call.was, call.now, call.unsure) for call in report.calls] == [
        ("allow", "allow", None),
        ("deny", "deny", None),
        ("deny", "deny", None),
    ]


def test_a_log_with_facts_and_stops_keeps_its_events_and_verdicts():
    session = curt.read(DATA / "golden" / "format-1-stop.curt")
    stored = [json.loads(encode(event)) for event in (session.header, *session.events)]
    assert not session.problems
    assert stored == read_jsonl(DATA / "golden" / "format-1-stop.jsonl")
    assert {"facts", "stop", "policy", "verdict"} <= {event["type"] for event in stored}
    policy = curt.load_policy(DATA / "golden" / "format-1-stop.pr")
    report = curt.replay(session, policy, all_calls=True)
    assert [call.was for call in report.calls] == [call.now for call in report.calls]
    assert {call.was for call in report.calls} == {"allow", "deny"}
