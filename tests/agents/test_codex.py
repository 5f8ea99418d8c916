"""Codex's hooks and rollouts."""

import json
from pathlib import Path

import pytest

import curt
from curt.agents.codex.script import read_script
from tests.helpers import DATA, feed, read_jsonl

CODEX = DATA / "codex"


def story(session):
    return [(call.tool, call.outcome) for call in session.calls]


def live(name):
    """The capture's payloads, pointing at its rollout."""
    [rollout] = (CODEX / name).glob("rollout-*")
    return [p | {"transcript_path": str(rollout)} for p in read_jsonl(CODEX / name / "hooks.jsonl")]


def test_the_hook_takes_outcomes_from_the_rollout(cli):
    for each in live("bugfix-direct"):
        assert cli.warm("record", "--agent", "codex", stdin=each).stdout == ""
    session = curt.read("last")
    assert (session.agent, session.project) == ("codex", "/home/coder/shop")
    assert story(session) == [
        ("Bash", "failed"),
        ("apply_patch", "failed"),
        ("Bash", "ok"),
        ("apply_patch", "ok"),
        ("Bash", "ok"),
        ("Bash", "ok"),
    ]
    assert session.calls[0].result.exit_code == 1


def test_without_a_rollout_a_command_has_no_known_outcome():
    feed([each | {"transcript_path": None} for each in live("bugfix")], agent="codex")
    assert set(story(curt.read("last"))) == {("Bash", "unknown"), ("apply_patch", "ok")}


def test_denied_calls_are_found_though_they_leave_no_item():
    feed([each for each in live("deny") for _ in "12"], agent="codex")
    outcomes = [outcome for _, outcome in story(curt.read("last"))]
    assert outcomes == ["failed", "refused", "refused", "ok", "ok", "ok"]


@pytest.mark.parametrize(
    "path", sorted(CODEX.glob("older-rollouts/*/*")), ids=lambda p: p.parent.name
)
def test_every_older_version(path):
    session = curt.read(path)
    assert (session.problems, session.project) == ([], "/home/coder/shop")
    assert story(session)[:2] == [("Bash", "failed"), ("apply_patch", "ok")]
    assert session.calls[0].command == "python3 -m unittest -q"
    assert "190" not in session.calls[0].output and "FAIL: test_discount" in session.calls[0].output
    assert session.calls[1].input["command"].startswith("*** Begin Patch")
    assert [message.role for message in session.messages] == ["user", "assistant"]
    totals = [line for line in read_jsonl(path) if (line.get("payload", {}).get("info") or {})]
    total = totals[-1]["payload"]["info"]["total_token_usage"]["input_tokens"] if totals else 0
    assert sum(used.input_tokens + used.cache_read_tokens for used in session.usage) == total


@pytest.mark.parametrize(
    ("code", "commands", "is_opaque"),
    [
        (r"""tools.exec_command({'cmd': 'a\n\u00e9\ud83d\ude00\'"'})""", ["a\né😀'\""], False),
        ("const c = 'ls'; const cmd = `${c} ` + '-l'; tools.exec_command({cmd})", ["ls -l"], False),
        ("// tools.exec_command({cmd: 'a'})\ntext(\"tools.exec_command({cmd: 'b'})\")", [], False),
        ("tools.exec_command({cmd: 'a', yield_time_ms: wait()})", ["a"], False),
        ("tools.exec_command({cmd: 'a'}); tools.exec_command({cmd: `rm ${x}`})", ["a"], True),
        ("let c = 'ls'; c = 'rm'; tools.exec_command({cmd: c})", [], True),
        ("const c = 'ls'; for (const c of all) tools.exec_command({cmd: c})", [], True),
        ("const c = 'ls'; all.map(c => tools.exec_command({cmd: c}))", [], True),
        ("const a = {cmd: 'ls'}; a.cmd = 'rm'; tools.exec_command(a)", [], True),
        ("tools.exec_command({cmd: 'ls', ...more})", [], True),
        ("const run = tools.exec_command; run({cmd: 'rm'})", [], True),
        ("tools['exec_command']({cmd: 'rm'})", [], True),
    ],
)
def test_literal_calls_come_out_of_a_script(code, commands, is_opaque):
    script = read_script(code)
    assert ([call.input["command"] for call in script.calls], script.is_opaque) == (
        commands,
        is_opaque,
    )


def rollout(name, meta, *calls):
    lines = [{"type": "session_meta", "payload": {"id": name, "cwd": "/w", **meta}}]
    for id in calls:
        call = {"type": "function_call", "name": "exec_command", "call_id": id}
        lines.append({"type": "response_item", "payload": call | {"arguments": '{"cmd": "ls"}'}})
    stamp = {"timestamp": f"2026-03-0{len(list(Path().iterdir())) + 1}T10:00:00Z"}
    Path(f"rollout-{name}.jsonl").write_text("".join(json.dumps(x | stamp) + "\n" for x in lines))


def test_copies_in_forks_and_subagents_are_matched_by_id_and_strangers_are_not(cli):
    rollout("fork", {"forked_from_id": "main"}, "call_1", "call_2")
    rollout("main", {}, "call_1")
    rollout(
        "sub",
        {"source": {"subagent": {"thread_spawn": {"parent_thread_id": "main"}}}},
        "call_1",
        "call_3",
    )
    rollout("stranger", {}, "call_1")
    rollout("orphan", {"forked_from_id": "gone"}, "call_8", "call_9")
    rows = cli.json("sql", "select session, id, subagent from calls order by all", ".")
    assert [tuple(row.values()) for row in rows] == [
        ("fork", "call_2", None),
        ("main", "call_1", None),
        ("main", "call_3", "sub"),
        ("orphan", "call_8", None),
        ("orphan", "call_9", None),
        ("stranger", "call_1", None),
    ]


def test_init_tells_of_the_trust_step(cli, project, home):
    assert "trust" in cli("init", "--agent", "codex").stdout
    assert json.loads((project / ".codex/hooks.json").read_text()) == curt.hook_settings(
        "codex", resident=True, portable=True
    )
    cli("init", "--agent", "codex", "--user", env={"CODEX_HOME": str(home / "cx")})
    assert "--agent codex" in (home / "cx/hooks.json").read_text()
