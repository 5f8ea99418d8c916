"""`curt replay --against`: looser verdicts, and the rules that changed."""

from itertools import permutations

import pytest

import curt
from tests.helpers import bash, feed, payload, policy, policy_file, session_of, tool

BY_STRICTNESS = ["block Glob", "warn Read", "require human-approval before Read", "block Read"]


@pytest.mark.parametrize(("old", "new"), list(permutations(range(4), 2)))
def test_any_loosening_fails_the_check(cli, old, new):
    session_of(tool("Read"))
    words = ["--rules", policy_file(BY_STRICTNESS[new], "new.pr"), "--check"]
    words += ["--against", policy_file(BY_STRICTNESS[old], "old.pr")]
    summary = cli.json("replay", *words, status=int(new < old or new == 3))["summary"]
    assert (summary["loosened"], summary["tightened"]) == (new < old, new > old)
    assert (summary["newly_allowed"], summary["newly_denied"]) == (old == 3, new == 3)


@pytest.mark.parametrize("new", ["require Read once before stop else warn", "block Glob"])
def test_a_looser_stop_fails_it_too(cli, new):
    session_of(tool("Write"))
    feed([payload("Stop", last_assistant_message="Done.")])
    old = policy_file("require Read once before stop", "old.pr")
    report = cli.json("replay", "--rules", policy_file(new), "--against", old, "--check", status=1)
    assert report["summary"]["loosened"] == report["changes"][0]["loosened"] == 1
    assert report["summary"]["newly_allowed"] == 0


def test_the_name_of_a_policy_changes_no_verdict(cli):
    session_of(tool("Write", "old.pr"), tool("Write", "new.pr"))
    old, new = (policy_file("block Read", name) for name in ("old.pr", "new.pr"))
    report = cli.json("replay", "--rules", new, "--against", old, "--check")
    assert [(call["was"], call["now"]) for call in report["calls"]] == [("ask", "ask")] * 2


def changes(old, new, suffix="pr"):
    session = session_of(bash("git push"), tool("Read"))
    report = curt.replay(session, policy(new, f"new.{suffix}"), policy(old, f"old.{suffix}"))
    return [(c.change, c.text, c.maps, c.matched, c.loosened, c.tightened) for c in report.changes]


PUSH = 'map run "git push" as push\n'
SHIP = "map push as ship\nblock ship"
LIMIT = "limit call to 1 per session"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("block Write,Edit\nwarn Read", 'warn  Read saying "Hm."\nblock Write, Edit', []),
        (PUSH + "block Read", 'map run "hg push" as push\nblock Read', []),
        ("block Write\nblock Read", "block Read", [("removed", "block Write", [], 0, 0, 0)]),
        ("block Read", "warn Read", [("changed", "warn Read", [], 1, 1, 0)]),
        ("block Read", "block Read\nwarn Read", [("added", "warn Read", [], 1, 0, 0)]),
        (LIMIT, f"{LIMIT} else ask", [("changed", f"{LIMIT} else ask", [], 2, 1, 0)]),
        ("limit call to 5 per session", LIMIT, [("changed", LIMIT, [], 2, 0, 1)]),
        (
            PUSH + SHIP,
            PUSH.replace("git", "hg") + SHIP,
            [("changed", "block ship", ["push"], 1, 1, 0)],
        ),
        (
            'rewrite Bash.command /a/ to "b"',
            "",
            [("removed", 'rewrite Bash.command /a/ to "b"', [], 0, 0, 0)],
        ),
    ],
)
def test_which_rules_changed(old, new, expected):
    assert changes(old, new) == expected


def test_in_petriflow_an_earlier_map_changes_a_rule():
    old = "map Bash.command push as push\nblock push"
    found = changes(old, f"map Bash.command git as git\n{old}", "rules")
    assert found == [("changed", "block push", ["push"], 1, 1, 0)]


@pytest.mark.parametrize("form", ["text", "markdown", "html"])
def test_a_report_leads_with_what_changed(cli, form):
    for id in ("s1", "s2"):
        session_of(tool("Read"), tool("Write"), id=id)
    old = 'map run "<i>" as odd\nblock odd\nblock Write\nrequire human-approval before Read'
    new = 'map run "<b>" as odd\nblock odd\nblock Write'
    words = ["--rules", policy_file(new, "new.pr"), "--against", policy_file(old, "old.pr")]
    shown = cli("replay", *words, "--format", form, "--jobs", 2).stdout
    parts = ["2 rules changed. 2 verdicts loosened and 0 tightened", "old.pr:4", "loosened 2"]
    parts += ["never reached"] + ([] if form == "html" else ["Loosened from ask to allow"])
    places = [shown.index(part) for part in [*parts, "new.pr:3"]]
    assert places == sorted(places)
