import html
import json

import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace

import curt
from curt.model.session import Session
from tests.helpers import (
    SAMPLES,
    bash,
    capture,
    feed,
    hook,
    noise,
    payloads_of,
    policy,
    policy_file,
    pre,
    session_of,
    tool,
)

MAPS = "map Bash.command pytest as test\nmap Bash.command push as push\n"
TEST_FIRST = MAPS + "require test before push\n"


def replayed(rules, *calls, name="team.pr"):
    return curt.replay([session_of(*calls)], policy(rules, name), all_calls=True).calls


def test_the_json(cli):
    session_of(bash("ls"), bash("git push"))
    report = cli.json("replay", "s1", "--rules", policy_file(TEST_FIRST + "block Write"))
    counts = {"sessions": 1, "calls": 2, "allow": 1, "deny": 1, "newly_denied": 1}
    zeros = dict.fromkeys(["warn", "ask", "newly_allowed", "unsure", "rejected", "rewritten"], 0)
    zeros |= {"left_out": 0, "without_client_rules": 0, "hook_failures": 0, "unseen": 0}
    assert report["summary"] == counts | zeros | {"loosened": 0, "tightened": 1}
    assert report["calls"] == [
        {
            "session": "s1",
            "n": 2,
            "id": "s1-2",
            "tool": "Bash",
            "target": "git push",
            "outcome": "ok",
            "was": "allow",
            "now": "deny",
            "rule": "require-test-before-push",
            "at": "team.pr:3",
            "reason": "team.pr:3: push (push) needs a successful test (pytest) before each use.",
            "because": None,
            "unsure": None,
            "rewritten": None,
            "cause": "require-test-before-push",
            "was_cause": None,
            "unseen": False,
        }
    ]
    assert [(r["rule"], r["at"], r["matched"], r["denied"]) for r in report["rules"]] == [
        ("require-test-before-push", "team.pr:3", 1, 1),
        ("block-Write", "team.pr:4", 0, 0),
    ]


def test_the_report_leads_with_the_answer(cli):
    session_of(bash("pytest"), bash("git push"), tool("Read"))
    rules = policy_file(TEST_FIRST + "block test\nblock Write")
    text = cli("replay", "last", "--rules", rules).stdout
    assert text.startswith("2 of 3 calls would now be denied.\n")
    for part in ("Bash git push", "team.pr:3: push", "follows from the denial of #1"):
        assert part in text
    assert text.endswith("never matched\n") and "a.py" not in text
    assert "allow  Read a.py" in cli("replay", "last", "--rules", rules, "--all").stdout


def test_many_sessions_are_grouped_by_rule(cli):
    for n in range(30):
        session_of(bash(f"git push {n}"), bash("git push"), id=f"s{n}")
    lines = cli("replay", "--rules", policy_file(TEST_FIRST)).stdout.splitlines()
    assert lines[0] == "60 of 60 calls in 30 sessions would now be denied."
    assert "team.pr:3 denies 60 calls in 30 sessions" in lines and len(lines) < 20


def test_against_and_check(cli):
    session_of(tool("Read"), tool("Write"))
    old, new = policy_file("block Read", "old.pr"), policy_file("block Write", "new.pr")
    report = cli.json("replay", "--rules", new, "--against", old, "--check", status=1)
    assert [(c["was"], c["now"]) for c in report["calls"]] == [("deny", "allow"), ("allow", "deny")]
    assert (report["summary"]["newly_denied"], report["summary"]["newly_allowed"]) == (1, 1)
    cli("replay", "--rules", new, "--against", new, "--check")
    cli("replay", "--rules", policy_file("", "none.pr"), "--against", new, "--check", status=1)
    cli("replay", "--rules", "none.pr", "--check")


def test_a_check_of_no_sessions_does_not_pass(cli):
    assert "nothing to work on" in cli.error("replay", "--rules", "safe-coding", "--check")


def test_several_policies_must_all_agree(cli):
    session_of(bash("ls"), tool("Write"), tool("Read"))
    report = cli.json("replay", "--rules", "safe-coding", "--rules", policy_file("block Write"))
    assert [call["rule"] for call in report["calls"]] == ["safe-coding", "block-Write"]


@pytest.mark.parametrize("name", ["team.pr", "team.rules"])
def test_a_denial_follows_from_the_denied_call_that_would_have_unlocked_it(name):
    calls = replayed(
        TEST_FIRST + "block test", bash("pytest"), bash("push"), bash("push"), name=name
    )
    assert [(call.now, call.because) for call in calls] == [
        ("deny", None),
        ("deny", 1),
        ("deny", None),
    ]


def test_a_denied_test_that_failed_anyway_is_no_cause():
    calls = replayed(TEST_FIRST + "block test", bash("pytest", "failed"), bash("push"))
    assert calls[1].because is None


def test_a_denied_refill_is_the_cause_of_each_denial_it_would_have_spared():
    edits = [tool("Edit")] * 2
    calls = replayed("limit Edit to 2 per Bash\nblock Bash", *edits, bash("ls"), *edits, *edits[:1])
    assert [call.because for call in calls[3:]] == [3, 3, None]


def test_a_verdict_that_hangs_on_an_unknown_outcome_is_unsure():
    calls = replayed(TEST_FIRST, bash("pytest", "unknown"), bash("push"), bash("push"))
    assert [call.unsure for call in calls] == [
        None,
        "it depends on call 1: its outcome is unknown",
        None,
    ]


@pytest.mark.parametrize("word", ["$flags", "$redacted_flags"])
def test_a_computed_word_is_unsure_whatever_it_is_called(word):
    rules = policy_file('map run "git push --force" as force\nblock force')
    hook(pre(f"git push {word}"), rules)
    [call] = curt.replay(curt.read("s1"), curt.load_policy(rules)).calls
    assert call.unsure == f"`{word}` is computed"


def test_a_redacted_input_is_unsure_only_where_a_map_reads_it():
    call = bash("echo ghp_" + noise(36))
    assert "redacted" in replayed("map Bash.command /ghp_/ as leak\nblock leak", call)[0].unsure
    assert replayed("block Bash", call)[0].unsure is None


def test_a_refused_call_gives_back_and_a_rejected_one_is_not_judged():
    outcomes = ("rejected", "refused", "ok", "rejected", "ok")
    calls = replayed("limit Edit to 1 per session", *(tool("Edit", outcome=o) for o in outcomes))
    assert [call.now for call in calls] == ["allow"] * 4 + ["deny"]


def test_subagents_share_their_sessions_nets():
    feed(capture("subagent"))
    report = curt.replay(curt.read("last"), policy("limit Read to 1 per session"))
    assert [call.target for call in report.calls] == ["README.md"]


def test_a_typo_is_a_warning_and_a_broken_rule_an_error(cli):
    hasty = SAMPLES / "hasty.curt"
    assert (
        "did you mean `Bash`" in cli("replay", hasty, "--rules", policy_file("block Bsah")).stderr
    )
    assert "team.pr:1:7" in cli.error("replay", hasty, "--rules", policy_file("limit"))
    assert "did you mean `safe-coding`" in cli.error("replay", hasty, "--rules", "safe-codng")
    assert "gone.pr: no such policy" in cli.error("replay", hasty, "--rules", "gone.pr")


@pytest.mark.parametrize(
    ("rules", "denied"),
    [
        ("team.pr", {"careful": [], "hasty": [2, 6, 8], "loop": []}),
        ("strict.pr", {"careful": [], "hasty": [2, 6, 8], "loop": [5, 6, 7]}),
        ("petriflow.rules", {"careful": [], "hasty": [6, 8], "loop": []}),
    ],
)
def test_the_samples_tell_their_story(rules, denied):
    loaded = curt.load_policy(SAMPLES / rules)
    for name, numbers in denied.items():
        report = curt.replay([curt.read(SAMPLES / f"{name}.curt")], loaded)
        assert [call.n for call in report.calls if call.now == "deny"] == numbers


def test_the_sample_policy_passes_its_checks(cli):
    cli("check", SAMPLES / "strict.pr")
    assert cli.json("check", SAMPLES / "team.pr", "--test", SAMPLES / "team.test")["passed"] > 10
    table = cli("replay", SAMPLES / "hasty.curt", "--rules", SAMPLES / "team.pr").stdout
    assert "block force-push" in table and "destructive-cloud" not in table


def test_markdown_renders_recorded_text_as_text(cli):
    text = "a | b `c` <img src=x> [d](http://e.example) **f** @g \\"
    session_of(bash(text + "\n# h"))
    comment = cli("replay", "--rules", policy_file("block Bash"), "--format", "markdown").stdout
    page = MarkdownIt("commonmark").enable("table").render(comment)
    assert "<h3>1 of 1 call would now be denied.</h3>" in page
    assert f"<td><code>Bash {html.escape(text)} # h</code></td>" in page


def test_the_documented_check_of_a_policy_change(cli):
    new, old = ("--rules", SAMPLES / "strict.pr"), ("--against", SAMPLES / "team.pr")
    comment = cli("replay", SAMPLES, *new, *old, "--check", "-f", "markdown", status=1).stdout
    assert comment.count("| allow | **deny** |") == 3


def recorded_under(rules, mode, *calls):
    for sent in payloads_of(calls):
        hook(sent, policy_file(rules, "old.pr"), mode=mode)
    return curt.read("s1")


def test_a_call_that_is_still_denied_is_neither_newly_allowed_nor_newly_denied():
    session = recorded_under("block Bash\nblock Edit", "shadow", bash("ls"), tool("Edit"))
    summary = curt.replay(session, policy("block Bash")).summary
    assert (summary.deny, summary.newly_allowed, summary.newly_denied) == (1, 1, 0)


@pytest.mark.parametrize(
    ("mode", "outcome", "is_unsure"), [("shadow", "ok", False), ("enforce", "refused", True)]
)
def test_only_an_enforced_denial_hides_how_a_call_would_have_ended(mode, outcome, is_unsure):
    session = recorded_under(MAPS + "block test", mode, bash("pytest", outcome), bash("push"))
    push = curt.replay(session, policy(TEST_FIRST), all_calls=True).calls[1]
    assert (push.unsure is not None) == is_unsure


def test_a_result_that_is_dated_before_its_call_still_counts():
    session = session_of(bash("pytest"), bash("push"))
    result = session.calls[0].result
    others = [event for event in session.events if event is not result]
    early = Session(session.header, [*others, replace(result, ts=1, origin="transcript")])
    assert curt.replay(early, policy(TEST_FIRST)).summary.deny == 0


def test_of_two_denied_calls_that_a_denial_waits_on_the_later_is_its_cause():
    moves = [
        {"name": "read", "tools": ["Read"], "inputs": [], "outputs": ["seen"]},
        {"name": "edit", "tools": ["Edit"], "inputs": [], "outputs": ["edited"]},
        {"name": "run", "tools": ["Bash"], "inputs": ["seen", "edited"], "outputs": []},
    ]
    net = {"name": "n", "places": ["seen", "edited"], "initialMarking": {}, "transitions": moves}
    files = policy_file(json.dumps(net), "net.json"), policy_file("block Read\nblock Edit")
    session = session_of(tool("Read"), tool("Edit"), bash("ls"))
    assert curt.replay(session, curt.load_policy(*files)).calls[2].because == 2
