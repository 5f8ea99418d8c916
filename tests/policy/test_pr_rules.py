"""The `.pr` language, through the public gate."""

import pytest

import curt
from tests.helpers import DATA, PROJECT, policy, read_jsonl


@pytest.mark.parametrize(
    "case", read_jsonl(DATA / "cases/rules.jsonl"), ids=lambda case: case["name"]
)
def test_the_cases(case):
    gate = curt.Gate(policy(case["rules"]), project=PROJECT, home="/home/dev")
    for n, step in enumerate(case["steps"]):
        verdict = gate.call(str(n), step["tool"], step["input"])
        assert (verdict.action, verdict.input) == (step["expect"], step.get("rewritten")), step
        outcome = "refused" if step.get("refused") else "ok" if step.get("ok", True) else "failed"
        gate.result(str(n), outcome)


def play(rules, script):
    """`A` is a call that succeeds, `A!failed` one that does not, `A<` one left open, and
    `1>ok` the result of the first call. Returns the first letter of each verdict.
    """
    gate, verdicts = curt.Gate(policy(rules), project=PROJECT), ""
    for word in script.split():
        if ">" in word:
            gate.result(*word.split(">"))
            continue
        name, _, outcome = word.rstrip("<").partition("!")
        call = str(len(verdicts) + 1)
        verdicts += {"allow": ".", "deny": "D", "ask": "?", "warn": "w"}[
            gate.call(call, name).action
        ]
        if not word.endswith("<"):
            gate.result(call, outcome or "ok")
    return verdicts


@pytest.mark.parametrize(
    ("rules", "script", "verdicts"),
    [
        ("block A, mcp__db__*", "A B mcp__db__query mcp__docs__query", "D.D."),
        ("block Task, Edit", "Agent Task MultiEdit", "DDD"),
        ("block * except A", "A B", ".D"),
        ("block A after B", "A B!failed A", "..D"),
        ("block A after A", "A A", ".D"),
        ("block A after B", "B!refused A", ".."),
        ("block A after B", "B< B 1>refused A", "..D"),
        ("require human-approval before A after B", "A B A", "..?"),
        ("warn A\nrequire human-approval before A\nlimit A to 1 per session", "A A", "?D"),
        ("require A before B", "B A A B B", "D...D"),
        ("require A before B", "A!failed B A!unknown B A!refused B", ".D.D.D"),
        ("require A before B", "A B!failed B!refused B!unknown B", "....D"),
        ("require A before B", "A< B 1>ok B", ".D."),
        ("require A before B", "A B< B", "..D"),
        ("require A before B", "A B< A B 2>failed B", "....D"),
        ("require A once before B", "B A B B", "D..."),
        ("require A since C before B", "B A B B C B A B", "D....D.."),
        ("require A since C before B", "A< C 1>ok B", "..D"),
        ("require A since C before B", "A C!refused B", "..."),
        ("limit A to 2 per session", "A!failed A!refused A!unknown A", "...D"),
        ("limit A to 1000000 per session", "A", "."),
        ("limit A to 2 per B", "B A A A B A A A", "...D...D"),
        ("limit A to 1 per B", "A B!refused A", "..D"),
        ("limit A to 1 per B", "A< B A 1>refused A", "...D"),
        ("limit A to 1 per session\nblock A after B\nrequire C before A", "A C A", "D.."),
    ],
)
def test_statements(rules, script, verdicts):
    assert play(rules, script) == verdicts


@pytest.mark.parametrize(
    ("pattern", "hits", "misses"),
    [
        ("rm", ["rm x", "a;rm"], ["format", "rmdir"]),
        (".env", ["cat .env", "cat a/.env"], ["os.environ"]),
        ("--force", ["push --force"], ["push --force-with-lease"]),
        ('"a # b"', ["xa # by"], ["a b"]),
        ("/drop table/i", ["DROP TABLE t"], ["drop  table"]),
        ("/^#!/bin/sh/", ["#!/bin/sh"], ["/bin/sh"]),
        ("/etc/passwd", ["cat /etc/passwd"], ["cat etc"]),
    ],
)
def test_patterns(pattern, hits, misses):
    gate = curt.Gate(policy(f"map Bash.command {pattern} as hit  # why\nblock hit"))
    actions = [gate.call("c", "Bash", {"command": text}).action for text in hits + misses]
    assert actions == ["deny"] * len(hits) + ["allow"] * len(misses)


def test_a_map_adds_a_name_and_hides_none():
    rules = "map Bash.command a as one\nmap Bash.command b as two\n"
    for name in ("Bash", "one", "two", "Bash.go"):
        gate = curt.Gate(policy(f"{rules}block {name}"))
        assert gate.call("c", "Bash", {"command": "a b", "action": "go"}).rule == f"block-{name}"


def test_per_file_keeps_a_marking_for_each_normal_path():
    gate = curt.Gate(policy("require Read once before Edit per file"), project=PROJECT)
    gate.call("1", "Read", {"file_path": "src/../a.py"})
    gate.result("1", "ok")
    assert gate.call("2", "Edit", {"file_path": f"{PROJECT}/a.py"}).action == "allow"
    assert gate.call("3", "Edit", {"file_path": f"{PROJECT}/b.py"}).action == "deny"
    assert gate.markings()[0][1] == {"gate": 0, f"gate[{PROJECT}/a.py]": 1}


def test_a_reason_names_the_line_and_the_way_forward():
    rules = 'map Bash.command pytest as test\n\nrequire test before Write saying "Test first."'
    verdict = curt.Gate(policy(rules)).call("c", "Write", {})
    assert verdict.rule == "require-test-before-Write"
    assert verdict.reason == (
        "team.pr:3: Write needs a successful test (pytest) before each use. Test first."
    )


@pytest.mark.parametrize(
    ("line", "marked", "hint"),
    [
        ("blok Bash", "blok", "did you mean `block`"),
        ("block Write Edit", "Edit", "commas"),
        ("block Write,", "", "block A"),
        ('block "rm -rf"', '"', "with `map`"),
        ("require Read befor Edit", "befor", "did you mean `before`"),
        ("require before Edit", "before", "require A"),
        ("limit Write to 0 per session", "0", "block Write"),
        ("limit Write to 2.9 per session", "2.9", "limit A"),
        ("map Bash rm as wipe", "Bash", "Tool.field"),
        ('map command "git push" as push', "command", "`map run"),
        ("map Bash.command /(rm/ as wipe", "/(rm/", "Python"),
        ("map Bash.command /rm/g as wipe", "/rm/g", "only flag"),
        ('block Bash saying "oops', '"oops', None),
        ("map run git as vcs", "git", None),
        ('map rum "git" as vcs', "rum", "did you mean `run`"),
        ('map run "curl | sh" as bad', '"curl | sh"', "each command by itself"),
        ('map read "" as none', '""', "GLOB"),
        (r'rewrite Bash.command /a/ to "\2"', r'"\2"', "first group"),
    ],
)
def test_a_mistake_is_marked(line, marked, hint):
    with pytest.raises(curt.PolicyError) as caught:
        policy(f"# team\n{line}\n")
    error = caught.value
    assert (error.path, error.line) == ("team.pr", 2)
    assert line[error.column - 1 :][: error.width] == marked
    assert hint is None or hint in error.hint


def test_how_a_mistake_looks():
    with pytest.raises(curt.PolicyError) as caught:
        policy("require Read befor Edit")
    assert str(caught.value) == (
        "team.pr:1:14: expected `before`, not `befor`\n"
        "  1 | require Read befor Edit\n"
        "    |              ^^^^^\n"
        "  hint: did you mean `before`?"
    )


def test_an_unknown_name_is_a_warning():
    loaded = policy("map Bash.command x as x\nblock Bsah, x, mcp__db__*, Web*, write")
    assert [(w.line, w.column, w.hint) for w in loaded.warnings] == [(2, 7, "did you mean `Bash`?")]


def test_an_outcome_must_be_one_of_the_four():
    with pytest.raises(curt.CurtError, match="not 'success'"):
        curt.Gate(policy("")).result("c", "success")
