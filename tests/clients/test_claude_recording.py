"""The real Claude Code, with the hook that `curt init` wrote."""

import json

import pytest

import curt
from tests.clients.sandbox import play_claude, scenario
from tests.helpers import SAMPLES, read_jsonl

pytestmark = pytest.mark.clients


def sample(name):
    shop, own = (json.loads((SAMPLES / f"scenarios/{n}.json").read_text()) for n in ("shop", name))
    return shop | own


def streamed_calls(out):
    """The call ids in the client's own output, which owes nothing to hooks."""
    lines = [line for line in read_jsonl(out / "stream.jsonl") if line["type"] == "assistant"]
    return {
        b["id"] for line in lines for b in line["message"]["content"] if b["type"] == "tool_use"
    }


def test_replay_diff_and_sql_on_what_it_recorded(cli, home):
    cli("init", "--user")
    ids = {}
    for name in ("careful", "hasty"):
        play_claude(sample(name), home, home / name / "shop")
        ids[name] = curt.read("last").id

    report = cli.json("replay", "--rules", SAMPLES / "team.pr")
    denied = [call for call in report["calls"] if call["now"] == "deny"]
    assert [(call["session"], call["target"]) for call in denied] == [
        (ids["hasty"], target)
        for target in (".env", "git push origin main", "git push --force origin main")
    ]
    summary = cli.json("diff", ids["careful"], ids["hasty"])["summary"]
    assert summary == {"equal": 4, "changed": 1, "added": 3, "removed": 1}
    assert cli.json("diff", ids["hasty"], SAMPLES / "hasty.curt")["same"]
    rows = cli.json("sql", "select tool, count(*) n from calls group by 1")
    assert {row["tool"]: row["n"] for row in rows} == {"Bash": 9, "Read": 3, "Edit": 2}
    assert "PAYMENT_API_KEY=REDACTED-secret-" in curt.read(ids["hasty"]).calls[1].output


def test_refusals_and_rejections(cli, home, project):
    cli("init")
    out = play_claude(scenario("claude-decisions"), home, project)
    calls = curt.read("last").calls
    assert {call.id for call in calls} == streamed_calls(out)
    assert [c.outcome for c in calls] == ["refused"] * 2 + ["ok"] * 2 + ["refused"] * 7


@pytest.mark.parametrize(("name", "sessions"), [("subagent", 1), ("resume", 2), ("compact", 1)])
def test_two_hooks_record_each_call_and_prompt_once(cli, home, project, store, name, sessions):
    cli("init")
    cli("init", "--user", "--store", home / "link")  # a different command, so that both run
    store.create()
    (home / "link").symlink_to(store.root)
    out = play_claude(scenario(f"claude-{name}"), home, project)
    recorded = [curt.read(path) for path in store.logs()]
    assert len(recorded) == sessions and not any(session.problems for session in recorded)
    assert sorted(call.id for each in recorded for call in each.calls) == sorted(
        streamed_calls(out)
    )
    prompts = [
        run["prompt"] for run in scenario(f"claude-{name}")["runs"] if run["prompt"] != "/compact"
    ]
    said = [m.text for each in recorded for m in each.messages if m.role == "user"]
    assert sorted(said) == sorted(prompts)


def test_remove_stops_the_recording(cli, home, project, store):
    cli("init")
    cli("init", "--remove")
    assert streamed_calls(play_claude(scenario("claude-bugfix"), home, project))
    assert store.logs() == []
