"""The real Codex still gives the answers that curt's engine is held to."""

import json
import subprocess
import sys

import pytest

from tests.clients import sandbox
from tests.helpers import DATA, read_jsonl

pytestmark = pytest.mark.clients


def test_codex_answers_as_it_did(home, scale):
    cases = read_jsonl(DATA / "cases" / "codex-rules-more.jsonl")[:: scale(7, 1)]
    assert {case["expect"] for case in cases} == {"allow", "ask", "deny", "none"}
    (home / "cases.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases))
    command = [sys.executable, sandbox.HERE / "codex_oracle.py", home / "cases.jsonl"]
    command += ["--client", sandbox.codex_binary(), "--out", home / "answers.jsonl"]
    environment = {"PATH": sandbox.SYSTEM_PATH}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert read_jsonl(home / "answers.jsonl") == cases
