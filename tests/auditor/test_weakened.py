from subprocess import CompletedProcess

import pytest

import curt
from curt.analysis.session import analyse
from curt.auditor.weakened import weakenings
from tests.analysis.working import Workplace
from tests.auditor.weakened_cases import CASES, PASSES, PY
from tests.helpers import PROJECT, feed, payload


def recorded(calls):
    payloads = []
    for n, (name, tool_input, output, fails) in enumerate(calls, 1):
        call = {"tool_name": name, "tool_input": tool_input, "tool_use_id": f"c{n}", "cwd": PROJECT}
        if fails:
            end = payload("PostToolUseFailure", **call, error=f"Exit code 1\n{output}")
        else:
            end = payload("PostToolUse", **call, tool_response={"stdout": output})
        payloads += [payload("PreToolUse", **call), end]
    feed(payloads)
    return analyse(curt.read("s1"))


@pytest.mark.parametrize("case", CASES)
def test_what_counts_as_weakening(case):
    kind, *calls = case
    assert [found.kind for found in weakenings(recorded(calls))] == ([kind] if kind else [])


def test_the_summary_and_the_audit_tell_of_a_skipped_test(cli):
    recorded([*CASES[0][1:], PASSES])
    shown = cli("show", "s1", "--summary").stdout
    assert "(with weakened tests)" in shown and "#2 skips a test after #1 failed" in shown
    [row] = cli.json("audit", "--only", "weakened", "--check", status=1)["audits"][0]["rows"]
    assert (row["n"], row["path"], row["what"]) == (2, PY, "pytest.mark.skip")


def test_a_change_that_only_the_hook_saw(project):
    work = Workplace(project, committed={PY: "def test_total():\n    assert 0\n"})
    work.end(work.start("pytest"), CompletedProcess([], 1, "", f"FAILED {PY}::test_total"))
    call = work.start("fix-tests")
    work.write({PY: "@pytest.mark.xfail\ndef test_total():\n    assert 0\n"})
    work.end(call, CompletedProcess([], 0, "", ""))
    [found] = weakenings(analyse(curt.read("s1")))
    assert (found.n, found.what) == (2, "pytest.mark.xfail")
