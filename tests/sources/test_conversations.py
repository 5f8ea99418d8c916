"""The published conversation standard, and `curt export`."""

import json
import shutil
import zipfile
from pathlib import Path

import jsonschema
import pytest

import curt
from curt.sources.conversation import standard
from tests.helpers import DATA, PUBLIC, SAMPLES, bash, policy, read_jsonl, session_of

STANDARD = PUBLIC / "dot-curt"
CLAUDE_RUN, CODEX_RUN, LINKED = sorted((DATA / "cases" / "conversations").iterdir())
GOLDEN = DATA / "golden" / "format-1.curt"

needs_standard = pytest.mark.skipif(not STANDARD.exists(), reason="the standard's files are absent")


def vectors(name):
    return json.loads((STANDARD / "conformance" / "vectors" / f"{name}.json").read_text())[
        "vectors"
    ]


def conversation(*messages, name="c.curt", **fields):
    filled = [{"id": "m", "content": "", "timestamp": 1} | message for message in messages]
    body = {"id": "c", "title": "", "createdAt": 1, "updatedAt": 1, "messages": filled} | fields
    Path(name).write_text(
        json.dumps({"curt": standard.MAGIC, "version": 1.0, "conversation": body})
    )
    return name


@needs_standard
def test_the_standards_parsing_vectors():
    for vector in vectors("core") + vectors("extensions"):
        Path("v.curt").write_text(vector["body"])
        if vector["expect"] == "accept":
            assert curt.read("v.curt").problems == [], vector["name"]
        else:
            with pytest.raises(curt.CurtError, match="not a valid conversation"):
                curt.read("v.curt")


@needs_standard
def test_the_standards_file_names_and_layout():
    for vector in vectors("named"):
        assert standard.file_name(vector["conversation"]) == vector["expect"]
    for fixture in (STANDARD / "tests" / "fixtures").iterdir():
        assert (
            standard.serialise(standard.parse(fixture.read_bytes())) == fixture.read_bytes().strip()
        )


@needs_standard
def test_exports_meet_the_standards_schema(cli):
    schema = json.loads((STANDARD / "schema" / "curt-v1.schema.json").read_text())
    cli(
        "export",
        GOLDEN,
        DATA / "codex",
        STANDARD / "tests",
        CLAUDE_RUN,
        "--to",
        "conversation",
        "-o",
        "out",
    )
    assert len(list(Path("out").iterdir())) > 10
    for path in Path("out").iterdir():
        jsonschema.validate(json.loads(path.read_text()), schema)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda text: text.replace('"createdAt": 1', '"createdAt": true'),
        lambda text: text.replace('"createdAt": 1', '"createdAt": 1, "x": NaN'),
        lambda text: "\ufeff\ufeff" + text,
    ],
)
def test_what_python_would_let_through_is_rejected(mistake):
    path = Path(conversation())
    path.write_text(mistake(path.read_text()))
    with pytest.raises(curt.CurtError, match="not a valid conversation"):
        curt.read(path)


@pytest.mark.parametrize(
    ("call", "result"),
    [
        (
            {"toolCalls": [{"id": "1", "name": "Bash", "arguments": {"command": "make"}}]},
            {"toolCallId": "1", "isError": True},
        ),
        (
            {"toolCalls": [{"id": "1", "name": "Bash", "args": {"command": "make"}}]},
            {"toolCallId": "", "isError": True},
        ),
        (
            {"tool_calls": [{"id": "1", "name": "Bash", "arguments": '{"command": "make"}'}]},
            {"tool_call_id": "1", "tool_error": True},
        ),
        (
            {
                "toolCalls": [
                    {"id": "1", "name": "shell", "arguments": {"command": ["bash", "-lc", "make"]}}
                ]
            },
            {"toolCallId": "1", "content": '{"output": "no", "metadata": {"exit_code": 2}}'},
        ),
    ],
)
def test_each_writers_spelling_of_a_failed_call(call, result):
    [read] = curt.read(conversation({"role": "assistant"} | call, {"role": "tool"} | result)).calls
    assert (read.tool, read.command, read.outcome) == ("Bash", "make", "failed")


def test_repeated_ids_orphan_results_and_token_spellings():
    asks = {"role": "assistant", "toolCalls": [{"id": "1", "name": "Read"}]}
    session = curt.read(
        conversation(
            asks | {"tokens": {"promptTokens": 5, "completionTokens": 2}},
            {"role": "tool", "toolCallId": "1"},
            asks | {"usage": {"input_tokens": 7}},
            {"role": "tool", "tool_name": "lookup", "content": "\ud83d"},
        )
    )
    assert [(c.tool, c.outcome) for c in session.calls] == [
        ("Read", "ok"),
        ("Read", "unknown"),
        ("lookup", "ok"),
    ]
    assert [(used.input_tokens, used.output_tokens) for used in session.usage] == [(5, 2), (7, 0)]


def test_wranglebot_is_judged_by_tool_name_and_otherwise_unsure():
    rules = policy("map Bash.command rm as wipe\nblock wipe, Edit")
    report = curt.replay(curt.read(CLAUDE_RUN), rules, all_calls=True)
    assert [(c.tool, c.was, c.now, bool(c.unsure)) for c in report.calls] == [
        ("Read", "allow", "allow", False),
        ("Edit", "allow", "deny", False),
        ("Bash", "allow", "allow", True),
        ("Write", "deny", "allow", False),
    ]
    assert [call.tool for call in curt.read(CODEX_RUN).calls] == ["Bash", "apply_patch", "Bash"]


def test_a_projects_wranglebot_file_or_folder(cli, project, home):
    shutil.copy(CLAUDE_RUN, project / ".wranglebot")
    (home / "other/.wranglebot").mkdir(parents=True)
    shutil.copy(CODEX_RUN, home / "other/.wranglebot")
    assert cli.json("import", project, home / "other")["new_sessions"] == 2
    assert cli.json("sql", "select rule from calls where verdict = 'deny'") == [
        {"rule": "scope-guard"}
    ]


def test_a_zip_loads_its_good_entries_and_reports_the_rest(cli, home):
    with zipfile.ZipFile("all.zip", "w") as archive:
        archive.mkdir("folder")
        archive.writestr("../../escape.curt", LINKED.read_bytes())
        archive.writestr("bad.curt", "{")
    done = cli("import", "all.zip")
    assert "Imported 4 calls" in done.stdout and "bad.curt" in done.stderr
    assert "folder" not in done.stderr and not list(home.parent.glob("escape*"))


@pytest.mark.parametrize("form", ["conversation", "jsonl"])
@pytest.mark.parametrize(
    "source",
    [GOLDEN, CLAUDE_RUN, DATA / "claude/decisions/hooks.jsonl"],
    ids=lambda path: path.stem,
)
def test_an_export_reads_back_the_same(cli, source, form):
    cli("export", source, "--to", form, "-o", "out.any")
    before, after = curt.read(source), curt.read("out.any")
    assert (after.calls, after.usage) == (before.calls, before.usage)
    assert (after.id, after.agent, after.project) == (before.id, before.agent, before.project)


def test_jsonl_is_the_logs_own_lines(cli):
    cli("export", GOLDEN, SAMPLES / "loop.curt", "--to", "jsonl", "-o", "all.jsonl")
    assert Path("all.jsonl").read_bytes().startswith(GOLDEN.with_suffix(".jsonl").read_bytes())
    assert sum(line["type"] == "header" for line in read_jsonl("all.jsonl")) == 2
    assert len(cli.json("ls", "all.jsonl")) == 2


def test_another_writers_fields_survive_a_rewrite(cli):
    cli("import", conversation({"role": "user", "content": "hi", "kind": "x"}, title="T", mood=1))
    written = json.loads(cli("export", "c", "--to", "conversation").stdout)["conversation"]
    assert (written["title"], written["mood"], written["messages"][0]["kind"]) == ("T", 1, "x")


def test_several_conversations_get_safe_and_distinct_names(cli):
    for id in ("a_../x", "b_../x"):
        session_of(bash("ls"), id=id)
    cli("export", "--to", "conversation", "-o", "all.zip")
    assert [name[11:] for name in zipfile.ZipFile("all.zip").namelist()] == [
        "untitled ..-x.curt",
        "untitled ..-x-2.curt",
    ]
    assert "holds one session" in cli.error("export", "--to", "conversation")
