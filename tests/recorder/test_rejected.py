"""A call that the client rejected before any hook saw it counts for the loop guard alone."""

import pytest

import curt
from tests.helpers import hook, payloads_of, policy_file, tool

REJECTED, EDIT = tool("Edit", outcome="rejected"), tool("Edit")
PAST_THE_LIMIT = "guard loops repeat_warn=0 repeat_deny=2"


@pytest.mark.parametrize("mode", ["enforce", "shadow"])
@pytest.mark.parametrize(
    ("rules", "calls", "verdict"),
    [
        ("guard loops", [REJECTED, EDIT], "allow"),
        ("guard loops", [REJECTED] * 2 + [EDIT], "warn"),
        ("guard loops", [REJECTED] * 4 + [EDIT], "deny"),
        ("guard loops", [REJECTED] * 4 + [tool("Edit", "b.py")], "allow"),
        ("limit Edit to 1 per session", [REJECTED] * 2 + [EDIT], "allow"),
        ("require Edit before Write", [REJECTED, tool("Write")], "deny"),
    ],
)
def test_the_hook_and_replay_count_alike(rules, calls, verdict, mode):
    assert last_verdicts(rules, calls, mode)[:2] == (verdict, verdict)


def test_those_past_the_limit_count_too():
    """No denial could have stopped them, so the reason gives the true number."""
    live, replayed, *reasons = last_verdicts(PAST_THE_LIMIT, [REJECTED] * 6 + [EDIT], "enforce")
    assert (live, replayed) == ("deny", "deny")
    assert all("the same call 7 times" in reason for reason in reasons)


def last_verdicts(rules, calls, mode):
    """The last call's verdict from the hook and from replay, and then their reasons."""
    file = policy_file(rules)
    for payload in payloads_of(calls):
        hook(payload, file, mode=mode)
    session = curt.read("s1")
    report = curt.replay(session, curt.load_policy(file), all_calls=True)
    assert report.summary.rejected == calls.count(REJECTED)
    live, replayed = session.calls[-1].verdict, report.calls[-1]
    return live.action, replayed.now, live.reason, replayed.reason
