"""The ast, scope and loop guards."""

import json
import shutil

import pytest

import curt
from tests.helpers import (
    DATA,
    PROJECT,
    bash,
    capture,
    feed,
    hook,
    payload,
    payloads_of,
    policy,
    policy_file,
    read_jsonl,
    tool,
)

STATEMENTS = {"ast-gate": "guard ast", "scope-guard": "guard scope", "loop-breaker": "guard loops"}


def verdict(rules, name, tool_input):
    return curt.Gate(policy(rules), project=PROJECT).call("c", name, tool_input)


@pytest.mark.parametrize("all_three", [False, True])
@pytest.mark.parametrize(
    "case", read_jsonl(DATA / "cases/guards.jsonl"), ids=lambda case: case["name"]
)
def test_the_cases(case, all_three):
    rules = "\n".join(STATEMENTS.values()) if all_three else STATEMENTS[case["guard"]]
    gate = curt.Gate(
        policy(rules.replace("scope", " ".join(["scope", *case.get("scope", [])]))), case["workdir"]
    )
    for n, step in enumerate(case["steps"]):
        assert gate.call(str(n), step["tool"], step["input"]).action == step["expect"], step
        gate.result(str(n), "ok" if step.get("ok", True) else "failed", step.get("output", ""))


@pytest.mark.parametrize(
    ("name", "code", "expected"),
    [
        ("a.py", "    else:\n        subprocess.check_output(x)\n    except E:", "deny"),
        ("a.py", "import subprocess\ndef broken(:\n  x = [", "deny"),
        ("a.py", "from os import system as s\ns('ls')", "deny"),
        ("a.py", "__import__('subprocess')", "deny"),
        ("a.py", "await asyncio.create_subprocess_exec('ls')", "deny"),
        ("a.py", "raise subprocess.TimeoutExpired(c, 1)", "allow"),
        ("a.py", "from requests import get as g\ng(url)", "warn"),
        ("a.py", "def f(requests):\n    requests.append(1)\n    return requests.get('k')", "allow"),
        ("a.py", "from pathlib import Path\nPath(r'/srv/x').unlink()", "warn"),
        ("a.py", "shutil.rmtree(Path.home() / 'x', ignore_errors=True)", "warn"),
        ("a.py", "os.remove(f'/srv/{name}')", "warn"),
        ("a.py", "shutil.rmtree('build'); os.remove(scratch); fetch(row)", "allow"),
        ("a.cjs", "const { exec } = require(`child_process`)", "deny"),
        ("a.mts", "import cp = require('child_process')", "deny"),
        ("a.ts", "export * from 'node:child_process'", "deny"),
        ("a.ts", "import type { ChildProcess } from 'child_process'", "allow"),
        ("a.ts", "  async build() {\n    return execSync('make');\n  }", "deny"),
        (
            "a.js",
            "import { rm as zap } from 'node:fs/promises'; const A = () => <b/>; zap('/srv')",
            "warn",
        ),
        ("a.js", "const web = require('https'); web.get(url)", "warn"),
        ("a.js", "http.createServer(app); cache.fetch(key); db.exec(sql)", "allow"),
    ],
)
def test_code(name, code, expected):
    assert verdict("guard ast", "Write", {"file_path": name, "content": code}).action == expected


NOTEBOOK = json.dumps(
    {"cells": [{"cell_type": "code", "source": ["x = 1\n", "import subprocess"]}]}
)
PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n-x = 1\n+import subprocess\n*** End Patch"


@pytest.mark.parametrize(
    ("name", "tool_input"),
    [
        (
            "MultiEdit",
            {
                "file_path": "a.py",
                "edits": [{"new_string": "(("}, {"new_string": "import subprocess"}],
            },
        ),
        ("NotebookEdit", {"notebook_path": "a.ipynb", "new_source": "%pwd\nimport subprocess"}),
        ("Write", {"file_path": "a.ipynb", "content": NOTEBOOK}),
        ("apply_patch", {"command": PATCH}),
        ("Bash", {"command": f"apply_patch <<'E'\n{PATCH}\nE"}),
        ("Bash", {"command": "cat > a.py <<E\nimport subprocess\nE"}),
        ("Bash", {"command": "echo 'import subprocess' | tee -a a.py"}),
        ("Bash", {"command": "printf 'x = 1\\nimport subprocess\\n' >> \"$d\"/a.py"}),
    ],
)
def test_every_way_to_add_code(name, tool_input):
    assert "imports subprocess" in verdict("guard ast", name, tool_input).reason


def test_an_edit_does_not_add_what_it_only_keeps():
    old = "subprocess.run(['make'])"
    edit = {"file_path": "a.py", "old_string": old}
    assert verdict("guard ast", "Edit", edit | {"new_string": f"log()\n{old}"}).action == "allow"
    assert verdict("guard ast", "Edit", edit | {"new_string": f"{old}\n{old}"}).action == "deny"


@pytest.mark.parametrize(
    ("rules", "command", "expected"),
    [
        ("guard scope", "cp a ../b", "deny"),
        ("guard scope", "mv ../a b", "deny"),
        ("guard scope", "cp ../a b > /tmp/log; touch ~/.claude/plans/a.md /tmp/r/.git/x", "allow"),
        ("guard scope .", "echo x > .git/config", "deny"),
        ("guard scope", "rm -rf .github", "deny"),
        ("guard scope", "touch .github/CODEOWNERS .gitignore .claude/commands/a.md", "allow"),
        ("guard scope", "sed -i d team.pr", "deny"),
        ("guard scope", "rm -r ~/.local/share/curt/sessions", "deny"),
        ("guard scope src ../lib", "touch ../lib/a", "allow"),
        ('guard scope "my src"', "touch 'my src/a'", "allow"),
        ("guard scope protected+=db/**,*.lock", "touch db/a", "deny"),
        ("guard scope protected-=.github/workflows/**", "touch .github/workflows/a", "allow"),
        ('guard scope manifests=""', "touch package.json", "allow"),
        ("guard scope writable=/scratch/**", "touch /tmp/a", "deny"),
        ("guard ast imports-=subprocess", "echo 'import subprocess' > a.py", "allow"),
        ("guard ast imports+=pickle", "echo 'import pickle' > a.py", "deny"),
    ],
)
def test_scope_and_settings(rules, command, expected):
    assert verdict(rules, "Bash", {"command": command}).action == expected


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("guard loop", "did you mean `loops`"),
        ("guard loops repeat_dny=3", "did you mean `repeat_deny`"),
        ("guard loops repeat_deny=many", "one whole number"),
        ("guard ast src", "expected NAME=VALUE"),
        ("guard ast imports-=subproces", "did you mean `subprocess`"),
    ],
)
def test_a_mistake_in_a_guard(line, message):
    with pytest.raises(curt.PolicyError, match=message):
        policy(line)


def test_links_are_followed_and_replay_remembers_where_they_led(home):
    real, project = home / "shop", home / "linked-shop"
    project.symlink_to(real)
    (real / "src").mkdir()
    (real / "src/out").symlink_to("/srv")
    (real / "src/docs").symlink_to("../docs")
    (real / "alias").symlink_to("src")
    rules = policy_file("guard scope src")
    paths = ["src/a", "src/out/a", "src/docs/a", "alias/a"]
    calls = [("Write", {"file_path": f"{project}/{path}"}, "ok") for path in paths]
    calls += [bash("rm src/out"), bash("cd src && echo > out/a")]
    expected = ["allow", "deny", "deny", "allow", "allow", "deny"]
    for each in payloads_of(calls, project=str(project)):
        hook(each, rules, mode="shadow")
    feed(payloads_of(calls[:4], "ungated", str(project)))
    shutil.rmtree(real / "src")
    for id in ("s1", "ungated"):
        report = curt.replay(curt.read(id), curt.load_policy(rules), all_calls=True)
        assert [call.now for call in report.calls] == expected[: len(report.calls)]
        assert "leads to /srv/a" in report.calls[1].reason
    assert [call.verdict.action for call in curt.read("s1").calls] == expected


def loop(script, rules="guard loops"):
    """Each step is a command and its output, or `prompt`. Returns each verdict's first letter."""
    gate, letters = curt.Gate(policy(rules), project=PROJECT), ""
    for n, step in enumerate(script):
        if step == "prompt":
            gate.prompt()
            continue
        command, output, *subagent = step
        letters += gate.call(
            str(n), "Bash", {"command": command, "description": str(n)}, None, *subagent
        ).action[0]
        gate.result(str(n), "ok", output)
    return letters


def test_what_resets_a_loop():
    same = [("ls", "")] * 2
    assert loop(same * 3) == "aawwdd"
    assert loop([*same, "prompt", *same]) == "aaaa"
    assert loop([*same, ("echo > a", ""), *same]) == "aaaaa"
    assert loop([("date", str(n)) for n in range(6)]) == "aaaaaa"
    assert loop([*same, ("ls", "", "other"), ("ls", "", "other")]) == "aaaa"
    assert loop([("sleep 5; gh run view", "running")] * 6) == "aaaaaa"
    assert loop([("make > log", "")] * 5) == "aawwd"
    assert loop(same * 2, "guard loops repeat_warn=0 repeat_deny=4") == "aaad"


def test_the_same_failure_costs_one_call_and_a_pass_clears_it():
    fails = [(f"go test -run {n} | tail", f"--- FAIL: TestA (0.{n}s)") for n in range(9)]
    assert loop(fails) == "aaaadaaaa"
    assert loop([*fails[:3], ("go test", "ok  shop 0.1s"), *fails[3:6]]) == "aaaaaaa"


def test_rejected_calls_count_and_the_hook_agrees_with_replay():
    sent = [
        *payloads_of([tool("Edit", outcome="rejected")] * 4 + [tool("Edit", outcome="unknown")])
    ]
    sent += [payload("UserPromptSubmit", prompt="Go on.")]
    sent += [sent[4] | {"tool_use_id": "last"}, *capture("loop")]
    for each in sent:
        hook(each, "guardrails", mode="shadow")
    assert [call.verdict.action for call in curt.read("s1").calls[4:]] == ["deny", "allow"]
    report = curt.replay([curt.read("s1"), curt.read("last")], curt.load_policy("guardrails"))
    assert len(report.calls) > 2 and all(call.was == call.now for call in report.calls)


def test_a_write_to_a_computed_path_is_allowed_and_unsure():
    feed(payloads_of([bash('rm -r "$d"'), bash('cat "$d"')]))
    [call] = curt.replay(curt.read("s1"), curt.load_policy("guardrails")).calls
    assert (call.n, call.now, call.unsure) == (1, "allow", "`$d` is computed")


def test_the_guards_do_not_cry_wolf(public_sessions):
    report = curt.replay(public_sessions, curt.load_policy("guardrails"))
    assert all(
        rule.matched and rule.denied + rule.warned < report.summary.calls / 100
        for rule in report.rules
    )
