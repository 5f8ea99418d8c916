"""PetriFlow's files mean here what they mean there. PetriFlow itself computed these answers."""

import json

import pytest

import curt
from tests.helpers import DATA, policy, policy_file, read_jsonl

CASES = read_jsonl(DATA / "cases" / "petriflow.jsonl")
ODD_TEXTS = read_jsonl(DATA / "cases" / "petriflow-errors.jsonl")
OVER_THE_CAP = [case for case in ODD_TEXTS if "over-state-cap" in case["name"]]


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=[case["name"] for case in cases])


def agree(case, loaded):
    gate = curt.Gate(loaded)
    for step in case["steps"]:
        if "result" in step:
            gate.result(step["result"], "ok" if step["ok"] else "failed")
        else:
            verdict = gate.call(step["call"], step["tool"], step["input"])
            assert (verdict.action, verdict.rule) == (step["expect"], step.get("net")), step
    assert gate.markings() == [(net["net"], net["marking"]) for net in case["final"]]
    counted = [(net.name, len([*net.reachable()])) for net in loaded.nets[: len(case["states"])]]
    assert counted == [(net["net"], net["reachable"]) for net in case["states"]]


@each(CASES + [case for case in ODD_TEXTS if case["accepted"]])
def test_verdicts_markings_and_state_counts(case):
    files = [policy_file(case["rules"], "p.rules")] if "rules" in case else []
    files += [policy_file(json.dumps(case["nets"]), "p.json")] if "nets" in case else []
    agree(case, curt.load_policy(*files))


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f'"{key}" = {as_toml(item)}' for key, item in value.items()) + "}"
    return f"[{', '.join(map(as_toml, value))}]" if isinstance(value, list) else json.dumps(value)


@each([case for case in CASES if "rules" not in case])
def test_the_same_nets_in_toml(case):
    agree(case, policy(f"nets = {as_toml(case['nets'])}", "p.toml"))


def test_built_in_safe_coding():
    [case] = [case for case in CASES if case["name"] == "safe-coding-default"]
    agree(case, curt.load_policy("safe-coding"))


@each([case for case in ODD_TEXTS if not case["accepted"] and case not in OVER_THE_CAP])
def test_what_petriflow_rejects(case):
    with pytest.raises(curt.PolicyError) as caught:
        policy(case["rules"], "p.rules")
    assert caught.value.path == "p.rules"
    assert caught.value.line == (case["line"] or case["rules"].count("\n") + 1)


@each(OVER_THE_CAP)
def test_limits_have_no_cap(case):
    assert policy(case["rules"], "p.rules").nets[0].initial["budget"] == 9999


@pytest.mark.parametrize(
    ("regex", "text", "matches"),
    [
        ("^..$", "😀", True),
        ("😀", "a😀", True),
        ("😀", "😁", False),
        (r"^[\x80-\uffff]+$", "😀é", True),
    ],
)
def test_regexes_match_utf16_units(regex, text, matches):
    gate = curt.Gate(policy(f"map Bash.command /{regex}/ as hit\nblock hit", "p.rules"))
    assert (gate.call("c", "Bash", {"command": text}).action == "deny") == matches


def test_a_regex_that_cannot_be_matched_exactly_is_refused_by_name():
    with pytest.raises(curt.PolicyError, match=r"cannot match `\\ud83d` exactly"):
        policy(r"map Bash.command /\ud83d/ as hit", "p.rules")


def test_a_net_in_code_can_ask():
    ask = curt.Transition("confirm", ["ready"], ["ready"], tools=["Bash"], type="ask")
    gate = curt.Gate(curt.load_policy(curt.Net("careful", ["ready"], {"ready": 1}, [ask])))
    verdict = gate.call("c1", "Bash", {"command": "ls"})
    assert (verdict.action, verdict.rule) == ("ask", "careful")


NET = {"name": "n", "places": ["ready"], "initialMarking": {"ready": 1}}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("n.json", '{\n  "name": }', "n.json:2:11: not valid JSON"),
        ("n.toml", 'name = "n"\nplaces = ]', "n.toml:2:10: not valid TOML"),
        ("n.json", "3", "holds no net"),
        ("n.json", json.dumps(NET), "missing required field `transitions`"),
        ("n.json", json.dumps(NET | {"transitions": [{"name": "t", "tool": ["Bash"]}]}), "`tool`"),
        (
            "n.json",
            json.dumps(NET | {"transitions": [{"name": "t", "inputs": ["redy"]}]}),
            "did you mean `ready`",
        ),
        (
            "n.json",
            json.dumps(NET | {"transitions": [{"name": "t", "outputs": ["ready"]}]}),
            "unbounded",
        ),
        ("n.yaml", "name: n", "not a kind of policy"),
    ],
)
def test_a_broken_net_is_refused(name, text, message):
    with pytest.raises(curt.PolicyError) as caught:
        policy(text, name)
    assert message in str(caught.value)


def test_a_file_that_petriflow_reads_as_one_comment_draws_a_warning():
    [warning] = policy("# team\rblock Bash\r", "p.rules").warnings
    assert "allows everything" in warning.message and "CR" in warning.hint
