"""`curt check` and `curt replay --explain`."""

import json

import pytest

import curt
from curt.permissions.check import check
from curt.policy.load import built_in_policies
from curt.policy.nets.analysis import explore
from tests.helpers import DATA, SAMPLES, bash, policy, policy_file, read_jsonl, session_of


def findings(text, name="team.pr"):
    return check([policy_file(text, name)])[0].findings


def net(*transitions):
    listed = [{"name": f"t{n}"} | each for n, each in enumerate(transitions)]
    return json.dumps(
        {"name": "n", "places": ["a", "b"], "initialMarking": {"a": 1}, "transitions": listed}
    )


def test_what_ships_has_no_findings(cli):
    for name in [*built_in_policies(), *SAMPLES.glob("*.pr")]:
        assert cli("check", name).stdout.startswith("No findings")


def test_state_counts_are_petriflows_and_need_no_search_of_a_large_budget(cli):
    for case in read_jsonl(DATA / "cases/petriflow.jsonl"):
        nets = policy(case.get("rules", ""), "p.rules").nets
        assert [explore(each).size for each in nets] == [
            each["reachable"] for each in case["states"]
        ]
    large = (
        policy_file("limit Write to 1000000 per Bash"),
        policy_file("limit a to 9998 per session", "p.rules"),
    )
    assert [each["states"] for each in cli.json("check", *large)["nets"]] == [1_000_001, 10_000]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("block Bash\nrequire Read before Edit", []),
        ("require Read before Edit\nrequire Edit before Read", [("deadlock", 1), ("deadlock", 2)]),
        ("block Read\nrequire Read before Edit", [("deadlock", 2)]),
        ("block Write\nlimit Write to 3 per session", [("never-fires", 2)]),
        ('map run "rm" as wipe\nblock Bash\nwarn wipe', [("never-fires", 3)]),
        ("block Read\nblock Bash after Read", [("never-fires", 2)]),
        ("block Bash except Bash", [("never-fires", 1)]),
        ("block Bsah", [("typo", 1)]),
        ('map run "rm" as wipe\nblock Write', [("unused-map", 1)]),
    ],
)
def test_findings_in_a_pr_file(text, expected):
    assert [(each.kind, int(each.at.partition(":")[2])) for each in findings(text)] == expected


@pytest.mark.parametrize(
    ("transitions", "kind"),
    [
        ([{"inputs": ["a"], "outputs": ["a", "b"]}], "unbounded"),
        ([{"tools": ["Read"], "outputs": ["b"]}], "unbounded"),
        ([{"tools": ["Read"], "inputs": ["a", "a"], "outputs": ["b"]}], "never-fires"),
        ([{"tools": ["Raed"]}], "typo"),
    ],
)
def test_findings_in_a_net(transitions, kind):
    assert kind in [each.kind for each in findings(net(*transitions), "n.json")]


def test_a_net_that_would_run_away_after_a_call_is_refused_at_load():
    text = net(
        {"tools": ["Read"], "inputs": ["a"], "outputs": ["b"]},
        {"inputs": ["b"], "outputs": ["b", "b"]},
    )
    with pytest.raises(curt.PolicyError, match="unbounded"):
        policy(text, "n.json")


@pytest.mark.parametrize(
    ("text", "explanation"),
    [
        ("require Read before Edit", "a second `Read` is denied"),
        ("require human-approval before Edit", "always denied"),
        ("limit Edit to 2 per Bash", "gives back only one"),
        ("limit Edit to 1e3 per session", "read as 1"),
        ("limit Edit to 1 per minute", "name of a tool"),
        ("block Write,Edit", "one literal name"),
        ("block Task", "`Agent`"),
        ("map Read.file_path .env as x\nblock x", "beside its punctuation"),
        ("map Read.file_path /x/i as x\nblock x", "no flags"),
        ("map Bash.command rm as x\nblock x", "raw text"),
        ("map Read.file_path a as x\nblock x\nblock Read", "slips past p.rules:3"),
        (
            "map Read.file_path a as x\nmap Read.file_path b as y\nblock x\nblock y",
            "only the first map",
        ),
    ],
)
def test_petriflows_traps_are_explained(text, explanation):
    assert any(
        explanation in each.message for each in findings(text, "p.rules") if each.kind == "trap"
    )


def test_a_finding_exits_1_and_shows_the_line(cli):
    text = cli("check", policy_file("block Bsah"), status=1).stdout
    assert "  1 | block Bsah\n    |       ^^^^\n  hint: did you mean `Bash`?" in text


def test_drawings(cli):
    rules = policy_file("limit Edit to 2 per Bash")
    assert cli("check", rules, "--format", "mermaid").stdout == (
        "flowchart LR\n"
        '  subgraph n0 ["limit-Edit-2-per-Bash"]\n'
        '    n0p0(("budget: 2"))\n'
        '    n0t0["Edit"]\n'
        '    n0t1["Bash"]\n'
        "    n0p0 --> n0t0\n"
        '    n0t1 -.->|"= 2"| n0p0\n'
        "  end\n"
    )
    assert (
        'n0t1 -> n0p0 [label="= 2" style=dashed]' in cli("check", rules, "--format", "dot").stdout
    )


def test_explain(cli):
    session_of(bash("pytest"), bash("pytest | tail > log; git push"), bash("git push"))
    rules = policy_file(
        'map run "pytest" as test\nmap run "git push" as push\nrequire test before push\nblock Edit'
    )
    story = cli.json("replay", "s1", "--rules", rules, "--explain", 2)
    assert [(each["text"], each["names"], bool(each["unproven"])) for each in story["actions"]] == [
        ("Bash", ["Bash"], False),
        ("pytest", ["shell", "test"], True),
        ("/home/dev/shop/log", ["write"], True),
        ("tail", ["shell"], True),
        ("git push", ["shell", "push"], False),
    ]
    assert [(each["involved"], each["before"], each["after"]) for each in story["nets"]] == [
        (True, {"gate": 1}, {"gate": 0}),
        (False, {"open": 0}, {"open": 0}),
    ]
    text = cli("replay", "s1", "--rules", rules, "--explain", 3).stdout
    assert text.startswith("#3 deny Bash git push") and "piped" in text and "gate=0" in text
    assert "no call 9" in cli.error("replay", "s1", "--rules", rules, "--explain", 9)
