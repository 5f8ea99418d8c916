import pytest

import curt
from curt.analysis.session import analyse
from curt.auditor.weakened import weakenings
from tests.auditor.weakened_cases import CASES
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
