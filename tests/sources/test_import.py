"""`curt import`, and reading transcripts directly."""

import csv
import json
import os
import shutil
from collections import Counter
from pathlib import Path

import pytest
import zstandard

import curt
from curt.log import frames
from curt.model.events import Call, Message
from curt.model.timeline import in_time_order
from curt.sources.importing import import_sessions
from curt.sources.selection import Selection
from curt.store.store import Store
from curt.support.codec import fingerprint
from curt.support.workers import Workers
from tests.helpers import DATA, PUBLIC, capture, feed, noise, policy, read_jsonl

CASES = sorted((DATA / "cases" / "imports").iterdir())
# Gemini CLI's hook reads the running client's chat file, so its own tests set one up.
CAPTURES = [
    hooks
    for agent in ("claude*", "codex", "copilot")
    for hooks in sorted(DATA.glob(f"{agent}/*/hooks.jsonl"))
]


def bring_in(*paths, store=None):
    return import_sessions(paths, store or Store(), os.environ, Workers())


def sessions_in(*names):
    return list(Selection(names, Store()).sessions(lambda remark: None))


def own_calls(sessions):
    return sorted((call for session in sessions for call in session.own_calls), key=lambda c: c.ts)


def transcripts_of(hooks):
    names = ("projects", "rollout-*", "events.jsonl")
    return [path for name in names for path in hooks.parent.glob(name)]


def by_capture(hooks):
    return f"{hooks.parents[1].name}-{hooks.parent.name}"


def rows(query, tables=None):
    return (tables or curt.connect()).sql(query).fetchall()


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_inputs_that_broke_other_tools(case):
    expected = json.loads((case / "expect.json").read_text())
    report = bring_in(case)
    calls = own_calls(sessions_in())
    found = {
        "tool_calls": len(calls),
        "tool_names": [call.tool for call in calls],
        "failed": sum(call.outcome == "failed" for call in calls),
        "failed_calls": [call.n for call in calls if call.outcome == "failed"],
        "without_result": sum(call.result is None for call in calls),
        "commands": [call.command for call in calls if call.command],
        "sessions": report.new_sessions,
        "subagent_calls": sum(call.subagent is not None for call in calls),
        "bad_lines": len(report.problems),
        "damaged_lines": len(report.problems),
    }
    assert {key: found[key] for key in found if key in expected} == {
        key: expected[key] for key in found if key in expected
    }
    if "rule" in expected:
        rules = 'map run "git clean" as bad\nmap read "**/.env" as bad\nblock bad'
        replayed = curt.replay(sessions_in(), policy(rules))
        denied = [call for call in replayed.calls if call.now == "deny"]
        assert [call.n for call in denied] == expected.get("denied_calls", [1])
        assert {call.target for call in denied} >= set(expected.get("denied_commands", []))
        assert replayed.summary.unsure == expected.get("unsure_calls", 0)
    if text := expected.get("output_of_call_2_contains"):
        assert text in calls[1].output
    if path := expected.get("path_of_call_2"):
        assert calls[1].input["file_path"] == path


@pytest.mark.parametrize("hooks", CAPTURES, ids=by_capture)
def test_payloads_and_transcript_give_the_same_calls_and_outcomes(hooks):
    def story(*names):
        calls = [c for c in own_calls(sessions_in(*names)) if c.tool != "write_stdin"]  # no hook
        # The hook gets a rejected call's path as the model spelled it.
        return Counter((c.tool, c.event.rejected or fingerprint(c.input), c.outcome) for c in calls)

    assert story(hooks) == story(*transcripts_of(hooks))
    assert "unknown" not in {outcome for _, _, outcome in story(hooks)}


@pytest.mark.parametrize("hooks", CAPTURES, ids=by_capture)
def test_a_hooked_session_gains_only_what_the_hook_cannot_see(hooks):
    feed(read_jsonl(hooks), agent=None)
    calls = "select session, n, id from calls where tool != 'write_stdin' order by all"
    prompts = "select session, text from messages where role = 'user' order by all"
    tables = curt.connect()
    before = rows(calls, tables), rows(prompts, tables)
    bring_in(*transcripts_of(hooks))
    tables = curt.connect()
    assert (rows(calls, tables), rows(prompts, tables)) == before
    assert rows("from calls where outcome = 'unknown'", tables) == []
    assert rows("select sum(output_tokens) > 0 from usage", tables) == [(True,)]
    said = "select role, text from messages where role = 'assistant' order by all"
    direct = curt.connect(sessions_in(*transcripts_of(hooks)))
    assert rows(said, tables) == direct.sql(said).fetchall()


@pytest.mark.parametrize(
    "source",
    [
        *DATA.glob("claude/[bd]*/projects/*/*.jsonl"),
        *DATA.glob("codex/[bd]*/rollout-*"),
        *DATA.glob("codex/older-rollouts/*/*"),
    ],
    ids=lambda path: path.name[-14:-6],
)
def test_a_transcript_imported_as_it_grows_ends_as_one_imported_whole(source):
    def story(session):
        calls = [(call.tool, call.input, call.outcome) for call in session.calls]
        return calls, [m.text for m in session.messages], [u.output_tokens for u in session.usage]

    data, growing = source.read_bytes(), Path(source.name)
    for end in [*range(1500, len(data), 1500), len(data)]:
        growing.write_bytes(data[:end])
        bring_in(growing)
    assert story(curt.read("last")) == story(curt.read(source))


def test_with_no_path_it_finds_both_agents_and_then_nothing_new(cli, home, store):
    shutil.copytree(DATA / "claude/subagent/projects", home / "config/projects")
    shutil.copytree(DATA / "codex/older-rollouts", home / ".codex/archived_sessions")
    environment = {"CLAUDE_CONFIG_DIR": str(home / "config")}
    assert "Imported 23 calls: 6 new sessions" in cli("import", env=environment).stdout
    stored = [Path(log).read_bytes() for log in store.logs()]
    assert cli.json("import", env=environment)["unchanged_files"] == 9
    shutil.rmtree(store.cache)
    assert "Nothing new" in cli("import", env=environment).stdout
    assert [Path(log).read_bytes() for log in store.logs()] == stored
    os.unlink(store.logs()[0])
    assert cli.json("import", env=environment)["new_sessions"] == 1


@pytest.mark.parametrize("order", ["together", "parent first", "fork first", "hooked"])
def test_copied_history_counts_once_and_still_feeds_the_fork(order):
    parent, fork = sorted(DATA.glob("claude/resume/projects/*/*.jsonl"))
    if order == "hooked":
        feed(capture("resume"))
    batches = {"parent first": [[parent], [fork]], "fork first": [[fork], [parent]]}
    for batch in batches.get(order, [[fork, parent]]):
        bring_in(*batch)
    assert rows("select tool from calls order by 1") == [("Bash",), ("Edit",), ("Read",)]
    assert rows("select count(*) from messages where role = 'user'") == [(3,)]
    assert rows("select count(*), sum(output_tokens) from usage") == [(6, 300)]
    report = curt.replay(sessions_in(), policy("block Bash after Edit"))
    assert (report.summary.calls, [call.session for call in report.calls]) == (3, [fork.stem])
    if order != "fork first":
        assert len(curt.read(fork.stem).own_calls) == 1


def test_a_named_transcript_brings_its_subagents(cli):
    [main] = DATA.glob("claude/subagent/projects/*/*.jsonl")
    assert cli.json("sql", "select count(subagent) n from calls", main) == [{"n": 4}]


def test_usage_counts_once_and_takes_the_final_output():
    line = {"type": "assistant", "sessionId": "s", "cwd": "/w"}
    with open("t.jsonl", "w") as file:
        for n, tokens in enumerate((1, 90)):
            usage = {"input_tokens": 3, "output_tokens": tokens, "cache_read_input_tokens": 7}
            message = {"id": "m", "model": "x", "content": [], "usage": usage}
            print(json.dumps(line | {"uuid": str(n), "message": message}), file=file, flush=True)
            bring_in("t.jsonl")
    assert rows("select model, input_tokens, output_tokens, cache_read_tokens from usage") == [
        ("x", 3, 90, 7)
    ]


def test_one_bad_line_or_file_costs_only_itself_and_is_named(cli, project):
    [source] = DATA.glob("claude/bugfix/projects/*/*.jsonl")
    lines = source.read_bytes().split(b"\n")
    lines[2:2] = [b'{"type": "hologram"}', b"not json", b'{"type":"user","message":7}']
    (project / "a.jsonl").write_bytes(b"\n".join(lines))
    (project / "b.jsonl").write_text("junk")
    (project / "package.json").write_text("{}")
    done = cli("import", project)
    assert "Imported 7 calls" in done.stdout and "package.json" not in done.stderr
    for part in ("a.jsonl: line 4 is damaged", "b.jsonl is not a session", "`hologram` (1)"):
        assert part in done.stderr
    cli("import", "b.jsonl", status=2)
    assert "no such file" in cli.error("import", "gone")


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n\r\n").encode(),
        lambda text: (
            zstandard.compress(text[:9000].encode()) + zstandard.compress(text[9000:].encode())
        ),
    ],
    ids=["bom", "utf-16", "crlf", "zstd"],
)
def test_a_transcript_however_it_was_saved_and_named(save):
    [source] = DATA.glob("claude/unicode-large/projects/*/*.jsonl")
    Path("my séssion.txt").write_bytes(save(source.read_bytes().decode()))
    session = curt.read("my séssion.txt")
    assert (session.events, session.problems) == (curt.read(source).events, [])


def test_imports_are_redacted(store):
    token = "ghp_" + noise(36)
    [source] = DATA.glob("codex/deny/rollout-*")
    Path("r.jsonl").write_text(source.read_text().replace("tests", f" {token} "))
    assert token not in str(curt.read("r.jsonl").events)
    bring_in("r.jsonl")
    stored = b"".join(frames.scan(Path(store.logs()[0]).read_bytes()).lines)
    assert b"REDACTED-github-token" in stored and token.encode() not in stored


def test_the_public_transcripts(public_transcripts, store):
    report = bring_in(public_transcripts)
    assert (report.files, report.problems, report.unknown_types) == (114, [], {})
    with (PUBLIC / "transcripts" / "files.tsv").open() as file:
        counted = Counter()
        for row in csv.DictReader(file, delimiter="\t"):
            ids = int(row["call_ids"]) + int(row["call_ids_only_in_progress_lines"])
            counted[row["file"].partition("/")[0]] += ids
    # The second and later calls of one Codex script share the script's id.
    query = """select replace(agent, '-code', ''), count(*) filter (c.id not like '%#%')
        from calls c join sessions s on s.id = session group by 1"""
    assert dict(rows(query)) == counted
    assert rows("select id from calls group by 1 having count(*) > 1") == []
    source_bytes = sum(path.stat().st_size for path in public_transcripts.rglob("*.jsonl"))
    assert sum(p.stat().st_size for p in Path(store.root).rglob("*")) * 8 < source_bytes


def test_another_clients_payloads_are_not_filed_as_claude_codes(cli, home, store):
    line = {"session_id": "s1", "hook_event_name": "Stop", "timestamp": "", "tool_use_id": "c1"}
    (home / "hooks.jsonl").write_text(json.dumps(line) + "\n")
    assert (
        "payloads, which curt cannot read" in cli("import", home / "hooks.jsonl", status=2).stderr
    )
    assert store.is_empty()


def test_a_late_opening_line_does_not_put_a_subagent_before_the_first_prompt():
    summary = Message(900, "system", "Summary", origin="transcript")
    prompt = Message(100, "user", "Look around", origin="transcript")
    reply = Message(300, "assistant", "Done", origin="transcript")
    call = Call(200, "c1", "Read", subagent="a1", origin="transcript")
    assert in_time_order([summary, prompt, reply, call]) == [summary, prompt, call, reply]
