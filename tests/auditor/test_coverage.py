"""Permission modes, escalations, and the audits of who ran under what."""

import json

import pytest

import curt
from curt.model.events import Permissions
from tests.helpers import DATA, bash, feed, hook, payload, payloads_of, read_jsonl
from tests.recorder.repositories import git, repository

GUARDING = "permission_mode, approval_policy, unwatched, escalated, justification"


def rows(cli, columns, *sessions, table="calls"):
    printed = cli("sql", f"select {columns} from {table} order by n", *sessions, "--format", "json")
    return [tuple(row.values()) for row in json.loads(printed.stdout)]


def audit(cli, name, *sessions):
    printed = cli("audit", *sessions, "--only", name, "--format", "json")
    return json.loads(printed.stdout)["audits"][0]["rows"]


def save(path, lines):
    stamped = (
        {"timestamp": f"2026-01-05T10:00:{second:02}Z"} | line for second, line in enumerate(lines)
    )
    path.write_text("".join(json.dumps(line) + "\n" for line in stamped))
    return path


def claude_line(kind, content, **fields):
    line = {"type": kind, "sessionId": "s1", "cwd": "/home/dev/shop"}
    return line | {"message": {"content": content}} | fields


def claude_call(id, tool="Bash", line=None, **fields):
    block = {"type": "tool_use", "id": id, "name": tool, "input": {"command": id} | fields}
    return claude_line("assistant", [block], **line or {})


def claude_result(id, text="done", **fields):
    block = {"type": "tool_result", "tool_use_id": id, "content": text}
    return claude_line("user", [block | fields])


def turn(sandbox, approvals):
    context = {"sandbox_policy": sandbox, "approval_policy": approvals}
    return {"type": "turn_context", "payload": context}


def codex_call(id, **fields):
    arguments = json.dumps({"cmd": f"echo {id}"} | fields)
    call = {"type": "function_call", "name": "exec_command", "call_id": id, "arguments": arguments}
    return {"type": "response_item", "payload": call}


def rollout(folder, *lines):
    meta = {"type": "session_meta", "payload": {"id": "s1", "cwd": "/home/dev/shop"}}
    return save(folder / "rollout-s1.jsonl", [meta, *lines])


def test_claude_codes_mode_follows_the_transcript_into_subagents(cli, tmp_path):
    lines = [
        claude_call("before"),
        claude_line("user", "Plan it.", permissionMode="plan"),
        claude_call("exit", "ExitPlanMode"),
        claude_result("exit"),
        claude_call("chosen"),
        {"type": "permission-mode", "permissionMode": "bypassPermissions", "sessionId": "s1"},
        claude_call("out", dangerouslyDisableSandbox=True, description="Needs the network"),
    ]
    main = save(tmp_path / "s1.jsonl", lines)
    late = {"isSidechain": True, "agentId": "a", "timestamp": "2026-01-05T10:01:00Z"}
    save(tmp_path / "agent-a.jsonl", [claude_call("inner", line=late)])
    assert rows(cli, GUARDING, main) == [
        (None, None, None, False, None),
        ("plan", None, False, False, None),
        (None, None, None, False, None),
        ("bypassPermissions", None, True, True, "Needs the network"),
        ("bypassPermissions", None, True, False, None),
    ]


def test_codexs_sandbox_and_each_spelling_of_an_escalation(cli, tmp_path):
    path = rollout(
        tmp_path,
        turn({"mode": "read-only"}, "never"),
        codex_call("a", sandbox_permissions="use_default", justification="Unused"),
        turn({"type": "workspace-write"}, {"granular": {"rules": True}}),
        codex_call("b", sandbox_permissions="require_escalated", justification="To push"),
        codex_call("c", with_escalated_permissions=True),
        turn({"type": "danger-full-access"}, "untrusted"),
        codex_call("d"),
        turn({"type": "danger-full-access"}, "never"),
        codex_call("e", sandbox_permissions=["odd"]),
    )
    assert rows(cli, GUARDING, path) == [
        ("read-only", "never", False, False, None),
        ("workspace-write", "granular", False, True, "To push"),
        ("workspace-write", "granular", False, True, None),
        ("danger-full-access", "untrusted", False, False, None),
        ("danger-full-access", "never", True, False, None),
    ]


def test_an_import_adds_what_codexs_hook_was_not_told_once_and_redacted(cli, tmp_path):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    call = {"tool_name": "Bash", "tool_input": {"command": "echo a"}, "tool_use_id": "a"}
    feed([payload("PreToolUse", permission_mode="bypassPermissions", **call)], agent="codex")
    assert rows(cli, GUARDING) == [("bypassPermissions", None, None, False, None)]
    asks = codex_call("a", sandbox_permissions="require_escalated", justification=f"Use {token}")
    lines = [turn({"type": "read-only"}, "never"), asks]
    for more in ([], [codex_call("b")], [codex_call("b"), codex_call("c")]):
        cli("import", rollout(tmp_path, *lines, *more))
        *guarding, justification = rows(cli, GUARDING)[0]
        assert guarding == ["read-only", "never", False, True]
        assert justification.startswith("Use REDACTED-")
    assert sum(isinstance(event, Permissions) for event in curt.read("s1").events) == 1
    assert rows(cli, "missed") == [(False,), (True,), (True,)]


@pytest.mark.parametrize(
    ("agent", "name"),
    [
        ("claude-code", "claude/subagent"),
        ("claude-code", "claude/decisions"),
        ("codex", "codex/deny"),
    ],
)
def test_a_working_hook_misses_nothing_and_an_old_log_gains_its_modes(cli, agent, name):
    payloads = read_jsonl(DATA / name / "hooks.jsonl")
    feed(({**fields, "permission_mode": None} for fields in payloads), agent=agent)
    cli("import", *(path for path in (DATA / name).rglob("*.jsonl") if path.stem != "hooks"))
    [(mode, missed)] = set(rows(cli, "permission_mode, missed"))
    assert mode in ("default", "workspace-write")
    assert not missed


def test_only_calls_that_a_hook_is_sent_count_as_missed(cli, tmp_path):
    feed(payloads_of([bash("s1-1")]))
    invalid = "<tool_use_error>InputValidationError: no</tool_use_error>"
    attached = {"type": "file", "filename": "/home/dev/shop/a.py", "content": {}}
    lines = [claude_call("s1-1"), claude_call("lost"), claude_call("bad")]
    lines += [claude_result("bad", invalid, is_error=True)]
    lines += [claude_line("attachment", "", attachment=attached)]
    cli("import", save(tmp_path / "s1.jsonl", lines))
    assert rows(cli, "missed") == [(False,), (True,), (False,), (False,)]
    assert [row["missed"] for row in audit(cli, "coverage")] == [1]


def test_people_are_told_apart_by_address_and_an_import_names_nobody(cli, project, tmp_path):
    repository(project, remote="git@example.com:acme/shop.git")
    for name, mode, rules in [("Ann", "default", ["recommended"]), ("bo", "bypassPermissions", [])]:
        git(project, "config", "user.email", f"{name}@example.com")
        for fields in payloads_of([bash("ls"), bash("pwd", "rejected")], name, str(project)):
            hook(fields | {"permission_mode": mode}, *rules, mode="enforce" if rules else "shadow")
    cli("import", save(tmp_path / "s1.jsonl", [claude_call("a", line={"cwd": str(project)})]))
    found = audit(cli, "coverage")
    assert {row["repository"] for row in found} == {"shop"}
    assert [(row["person"].split()[0], row["mode"], row["missed"]) for row in found] == [
        ("unknown", "no hook", 1),
        ("ann@example.com", "enforce", 0),
        ("bo@example.com", "record only", 0),
    ]
    assert found[1]["policy"].startswith("recommended@")
    git(project, "config", "user.email", "a|<b>@example.com")
    feed(payloads_of([bash("ls")], "odd", str(project)))
    table = cli("audit", "--only", "coverage", "--format", "markdown").stdout
    assert "| `ann@example.com` | `shop` |" in table
    assert "| <code>a&#124;&#60;b&#62;&#64;example.com</code> |" in table
    [unwatched] = audit(cli, "unwatched")
    assert (unwatched["person"], unwatched["unwatched"]) == ("bo@example.com", 2)
    assert audit(cli, "policy-changes") == []


def test_a_policy_or_mode_that_changes_in_a_session_is_for_review(cli, tmp_path):
    policy = tmp_path / "team.pr"
    policy.write_text("block WebFetch\n")
    calls = [
        fields for fields in payloads_of([bash("ls")] * 5) if "Pre" in fields["hook_event_name"]
    ]
    hook(calls[0], str(policy))
    hook(calls[1], str(policy))
    policy.write_text("block WebSearch\n")
    hook(calls[2], str(policy))
    hook(calls[3], str(policy), mode="shadow")
    hook(calls[4], mode="shadow")
    verdicts = rows(cli, "policy, policy_name, mode", table="verdicts")
    assert [mode for _, _, mode in verdicts] == ["enforce"] * 3 + ["shadow"]
    old, new = (f"{name}@{hash[:6]}" for hash, name, _ in verdicts[1:3])
    assert sorted((r["n"], r["before"], r["after"]) for r in audit(cli, "policy-changes")) == [
        (3, f"{old} enforce", f"{new} enforce"),
        (4, f"{new} enforce", f"{new} shadow"),
        (5, f"{new} shadow", "record only"),
    ]
