"""A runner's summary in place of its exit status. runners.jsonl holds real runners' output."""

import re

import pytest

import curt
from curt.actions.request import Request
from curt.actions.summaries import state_in, view_of
from curt.analysis.session import analyse
from curt.analysis.testing import runs_in
from curt.model.events import Result
from curt.model.site import Site
from tests.helpers import DATA, hook, payload, policy, policy_file, read_jsonl

RUNS = read_jsonl(DATA / "runners.jsonl")
RULES = 'include catalog\nrequire test before push\nmap run "ci.sh" as test'
PASSED = "..     [100%]\n2 passed in 0.01s"
FAILED = "FAILED test_a.py::test_a\n1 failed, 1 passed in 0.01s"
GO = "ok  \tx/a\t0.1s\nok  \tx/b\t(cached)"


def state_of(command, output):
    view = view_of(Request("Bash", {"command": command}, Site.of("/p"), "/p"), 1)
    return view and state_in(Result(0, "1", "ok", output.strip()), view)


def cuts(output):
    """Filters, each with what it would leave of the output."""
    lines = output.splitlines()
    for count in (1, 2, 3, 4, 5, 6, 8, 10, 20):
        yield f"tail -{count}", "\n".join(lines[-count:])
        yield f"head -n {count}", "\n".join(lines[:count])
    for word in ("pass", "ok", "FAIL"):
        yield f"grep {word}", "\n".join(line for line in lines if word in line)
        yield f"grep -v {word}", "\n".join(line for line in lines if word not in line)


def test_no_cut_of_a_real_run_gives_the_wrong_answer():
    for run in RUNS:
        is_bad = run["code"] or run["name"] == "none"
        for cut, output in cuts(run["output"]):
            state = state_of(f"{run['command']} 2>&1 | {cut}", output)
            assert state != ("passed" if is_bad else "failed"), (run, cut)


def test_the_end_of_a_plain_real_run_gives_the_answer():
    for run in RUNS:
        if expected := {"pass": "passed", "fail": "failed"}.get(run["name"][:4]):
            end = "\n".join(run["output"].splitlines()[-50:])
            assert state_of(f"{run['command']} 2>&1 | tail -50", end) == expected, run


@pytest.mark.parametrize(
    ("command", "output", "decision"),
    [
        ("cd api && uv run pytest -q 2>&1 | tail -5", PASSED, "allow"),
        ("pytest || true", PASSED, "allow"),
        ("pytest > log 2>&1; tail -n 20 log", PASSED, "allow"),
        ("pytest | tee log; git status -s", f"{PASSED}\n M a.py", "allow"),
        ('npm test | tail; echo "status $?"', f"{GO}\nstatus 0", "allow"),
        ("go test ./... | grep -v 'null character' | tail -2", GO, "allow"),
        ("pytest a | tail; pytest b | tail", f"{PASSED}\n{PASSED}", "allow"),
        ("npm test | tail && echo fine", f"{GO}\nfine", "allow"),
        ("npm test | tail && echo fine", f"{GO}\na.ts: bad type", "deny"),
        ("echo 'pytest && echo done' > ci.sh; sh ci.sh | tail", f"{PASSED}\ndone", "allow"),
        ("./ci.sh | tail", PASSED, "allow"),
        ("./ci.sh | tail -2", PASSED, "deny"),
        ("pytest | tail", FAILED, "deny"),
        ("pytest a | tail; pytest b | tail", f"{FAILED}\n{PASSED}", "deny"),
        ("pytest a | tail; pytest b | tail", PASSED, "deny"),
        ("pytest > /dev/null; cat old.log", PASSED, "deny"),
        ("pytest | tail; cat old.log", PASSED, "deny"),
        ("pytest | tail; echo 2 passed in 0.01s", PASSED, "deny"),
        ("make && pytest > log; tail log", PASSED, "deny"),
        ("pytest | sed s/failed/passed/", PASSED, "deny"),
        ("pytest | tail -c 30", PASSED, "deny"),
        ("pytest | tail &", PASSED, "deny"),
        ("go test ./... | head -2", GO, "deny"),
        ("go test ./... | head -50 | tail -2", GO, "deny"),
        ("timeout 5 go test ./... | tail", GO, "deny"),
        ("cargo test 2>/dev/null | tail", "test result: ok. 1 passed; 0 failed; 0 ignored", "deny"),
        ("pytest | tail", GO, "deny"),
    ],
)
def test_a_summary_unlocks_only_if_nothing_could_hide_a_failure(command, output, decision):
    gate = curt.Gate(policy(RULES), "/p")
    gate.call("1", "Bash", {"command": command})
    gate.result("1", "ok", output)
    assert gate.call("2", "Bash", {"command": "git push"}).action == decision


def test_a_test_summary_proves_nothing_of_a_linter():
    gate = curt.Gate(policy("include catalog\nrequire lint before push"), "/p")
    gate.call("1", "Bash", {"command": "pytest | tail; ruff check -q | tail"})
    gate.result("1", "ok", PASSED)
    assert gate.call("2", "Bash", {"command": "git push"}).action == "deny"


@pytest.mark.parametrize(("output", "state"), [(PASSED, "passed"), (FAILED, "failed")])
def test_the_hook_replay_and_sql_agree(output, state):
    rules = policy_file(RULES)
    test = {"tool_name": "Bash", "tool_input": {"command": "pytest | tail"}, "tool_use_id": "1"}
    push = {"tool_name": "Bash", "tool_input": {"command": "git push"}, "tool_use_id": "2"}
    hook(payload("PreToolUse", **test), rules)
    hook(payload("PostToolUse", **test, tool_response={"stdout": output}), rules)
    reply = hook(payload("PreToolUse", **push), rules)
    assert ("its summary shows a failure" in reply.stdout) == (state == "failed")
    [_, pushed] = curt.replay(["s1"], rules, all_calls=True).calls
    assert pushed.was == pushed.now == ("deny" if state == "failed" else "allow")
    with curt.connect("s1") as database:
        assert database.sql("select test from actions where test not null").fetchall() == [(state,)]


def test_no_cut_of_a_public_run_that_failed_has_passed(public_sessions):
    failed = [
        call
        for session in map(analyse, public_sessions)
        for call in session.calls
        if call.outcome == "failed" and any(runs_in(call)) and not re.search("[;&|]", call.command)
    ]
    assert len(failed) > 10
    for call in failed:
        for cut, output in cuts(call.output):
            assert state_of(f"{call.command} | {cut}", output) != "passed"
