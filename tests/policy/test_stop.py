"""`stop`, through the gate."""

import pytest

import curt
from curt.model.events import Message, Stop
from tests.helpers import policy

MAPS = 'map run "pytest" as test\nmap run "touch" as edit\n'
TESTED = "require test between edit and stop"


def play(rules, script):
    """The verdicts on the stops, and on the calls that are not allowed."""
    gate, verdicts = curt.Gate(policy(MAPS + rules)), []
    for id, word in enumerate(script.split()):
        if word == "prompt":
            gate.prompt()
        elif word.startswith("stop"):
            verdicts.append(gate.stop(word.partition("@")[2] or None).action)
        else:
            action = gate.call(str(id), "Bash", {"command": word}).action
            gate.result(str(id), "ok")
            verdicts += [f"{word}:{action}"] if action != "allow" else []
    return " ".join(verdicts)


@pytest.mark.parametrize(
    ("rules", "script", "expected"),
    [
        (TESTED, "stop touch stop pytest stop", "allow deny allow"),
        (TESTED, "touch stop stop touch stop prompt stop", "deny allow allow deny"),
        (f"{TESTED} else ask", "touch stop stop", "ask ask"),
        (f"{TESTED}\nwarn stop", "touch stop stop", "deny warn"),
        (f'{TESTED} on branch "main"', "touch stop@fix stop stop@main", "allow allow deny"),
        (f"{TESTED} in subagent", "touch stop", "allow"),
        ("limit edit to 1 per stop", "touch touch stop touch", "touch:deny allow"),
        ("require stop before edit", "touch stop touch", "touch:deny allow"),
        ("block *\nblock st*\nblock call\nblock * except test", "stop", "allow"),
        ("limit * to 1 per session", "stop stop stop", "allow allow allow"),
        ('map run "halt" as stop\nblock stop', "stop halt", "allow halt:deny"),
        ("map stop as done\nblock done", "stop", "deny"),
    ],
)
def test_verdicts(rules, script, expected):
    assert play(rules, script) == expected


@pytest.mark.parametrize("name", ["recommended", "guardrails", "safe-coding"])
def test_other_policies_never_hear_of_a_stop(name):
    gate = curt.Gate(curt.load_policy(name))
    before = gate.save()
    assert {gate.stop() for _ in range(20)} == {curt.Verdict()}
    assert gate.save() == before


def test_the_reason_fed_back_is_no_prompt():
    gate = curt.Gate(policy("block stop"))
    gate.feed(Message(0, "user", f"A hook says: {gate.stop().reason}"))
    assert gate.stop().action == "allow"


def test_a_stop_that_the_client_calls_a_second_one_is_never_denied():
    verdict = curt.Gate(policy("block stop")).feed(Stop(0, again=True)).verdict
    assert verdict.action == "allow"
    assert "sent back once already" in verdict.reason
