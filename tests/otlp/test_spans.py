import json
from pathlib import Path

import pytest

import curt
from curt.model import events
from curt.model.events import Call, Header, Message, Result, Usage, VerdictEvent
from curt.model.session import Session
from curt.otlp.spans import Trace
from curt.otlp.wire import batches
from curt.redaction.redactor import Redaction
from curt.store.store import Store
from curt.support import limits
from tests.helpers import DATA, bash, hook, noise, payloads_of, policy_file, pre, session_of
from tests.otlp.reading import assert_they_form_trees, ids, named, spans_in

HEADER = Header(1000, events.FORMAT, "s1", "claude-code", "/home/dev/shop")


@pytest.fixture
def export(cli):
    def export(*arguments, **options):
        spans = spans_in(cli("export", "--to", "otlp", *arguments, **options).stdout)
        assert_they_form_trees(spans)
        return spans

    return export


def spans_of(*log):
    """Without the audits, which take most of an export's time."""
    trace = Trace(Session(HEADER, [*log]), Store().redactor(), with_content=False)
    [batch] = batches(trace.spans([]), {"service.name": "curt"})
    spans = spans_in(batch.body.decode())
    assert_they_form_trees(spans)
    return spans


def file_of(*log):
    Path("s1.jsonl").write_bytes(b"\n".join(map(events.encode, [HEADER, *log])))
    return "s1.jsonl"


def test_a_session_is_a_trace_with_the_conventions_names():
    agent, chat, tool = spans_of(
        events.Facts(1000, user="dev", repo="example.com/shop"),
        Usage(1500, "m1", "claude-opus-4-6", 5, 1, 100, 20),
        Usage(2000, "m1", "claude-opus-4-6", 5, 7, 100, 20),
        Call(2000, "c1", "Bash", {"command": "false"}),
        Result(2500, "c1", "failed", exit_code=1),
    )
    assert agent["name"] == "invoke_agent claude-code"
    assert (chat["name"], chat["kind"]) == ("chat claude-opus-4-6", 3)
    assert chat["gen_ai.provider.name"] == agent["gen_ai.provider.name"] == "anthropic"
    assert (chat["gen_ai.usage.input_tokens"], chat["gen_ai.usage.output_tokens"]) == (125, 7)
    assert chat["gen_ai.usage.cache_read.input_tokens"] == 100
    assert chat["gen_ai.usage.cache_write.input_tokens"] == 20
    assert (tool["name"], tool["gen_ai.tool.call.id"]) == ("execute_tool Bash", "c1")
    assert (tool["startTimeUnixNano"], tool["endTimeUnixNano"]) == ("2000000000", "2500000000")
    assert (tool["error.type"], tool["status"]) == ("failed", {"code": 2})
    for span in agent, chat, tool:
        assert span["gen_ai.operation.name"] == span["name"].split()[0]
        assert (span["gen_ai.conversation.id"], span["user.name"]) == ("s1", "dev")


def test_ids_never_change_between_versions():
    _, tool = spans_of(Call(2000, "c1", "Bash", {"command": "ls"}))
    assert (tool["traceId"], tool["parentSpanId"], tool["spanId"]) == (
        "daea9036419c50cad012f17e4d0f9b87",
        "44dd4965cc8738d0",
        "5d203f39311f2ec6",
    )


def test_subagents_lie_below_the_calls_that_started_them():
    spans = spans_of(
        Call(2000, "by-detail", "Agent", {"prompt": "Look"}),
        Call(2100, "by-task", "Agent", {"prompt": "Dig"}, subagent="a"),
        Message(2200, "system", "Dig", subagent="b"),
        Call(2300, "by-output", "spawn_agent", {}, subagent="b"),
        Result(2400, "by-output", "ok", '{"agent_id":"c"}', subagent="b"),
        Usage(2500, "m1", "gpt-5.5", 1, 1, subagent="c"),
        Call(2600, "own", "Agent", {"prompt": "d"}, subagent="d"),
        Result(2700, "by-detail", "ok", detail={"agentId": "a"}),
    )
    labels = {s["spanId"]: s.get("gen_ai.agent.id") or s.get("gen_ai.tool.call.id") for s in spans}
    parents = {labels[s["spanId"]]: labels[s["parentSpanId"]] for s in spans[1:]}
    assert parents == {
        "by-detail": None,
        "a": "by-detail",
        "by-task": "a",
        "b": "by-task",
        "by-output": "b",
        "c": "by-output",
        None: "c",
        "d": None,
        "own": "d",
    }


def test_what_a_fork_copied_is_left_out():
    copied = Call(2000, "c1", "Bash", inherited=True), Usage(2000, "m1", inherited=True)
    agent, tool = spans_of(*copied, Call(3000, "c2", "Bash"))
    assert (agent["startTimeUnixNano"], tool["curt.call.number"]) == ("3000000000", 2)


def test_verdicts_and_alerts_lie_below_their_call(export):
    hook(pre("git push --force origin main"), "recommended")
    spans = export()
    [tool], [verdict] = named(spans, "execute_tool"), named(spans, "curt.verdict")
    [alert] = named(spans, "curt.alert destructive-commands")
    recorded = curt.read("s1").calls[0].verdict
    assert verdict["parentSpanId"] == alert["parentSpanId"] == tool["spanId"]
    for span in tool, verdict:
        assert span["curt.verdict.action"] == recorded.action != "allow"
        assert (span["curt.verdict.rule"], span["curt.verdict.mode"]) == (recorded.rule, "enforce")
    assert (alert["curt.alert.kind"], alert["curt.alert.harm"]) == ("rewrites a remote", 4)


def test_a_verdict_on_a_stop_lies_below_the_agent():
    stop = events.Stop(2000), VerdictEvent(2000, events.STOP, "hash", "enforce", "deny", "tests")
    agent, verdict = spans_of(*stop)
    assert (verdict["parentSpanId"], verdict["curt.verdict.on_stop"]) == (agent["spanId"], True)


def test_who_ran_a_call_and_how_the_client_guarded_it():
    call = Call(2000, "c1", "Bash", permission_mode="bypassPermissions", escalated=True)
    _, tool = spans_of(events.Facts(1000, email="dev@example.com"), call)
    assert tool["user.email"] == "dev@example.com"
    assert tool["curt.call.permission_mode"] == "bypassPermissions"
    assert tool["curt.call.unwatched"] is tool["curt.call.escalated"] is True


def test_an_exception_lies_below_the_call_that_was_denied():
    _, denied, exception, retried = spans_of(
        Call(2000, "c1", "Bash"),
        events.ExceptionEvent(3000, "c1", ["a", "b"], "dev", "quoted", "Bash", until=9000),
        Call(4000, "c2", "Bash"),
        VerdictEvent(4000, "c2", "hash", "enforce", "allow", lifted=["a"]),
    )
    assert exception["parentSpanId"] == denied["spanId"]
    assert (exception["curt.exception.user"], exception["curt.exception.rules"]) == ("dev", "a\nb")
    assert exception["endTimeUnixNano"] == "9000000000" and "quoted" not in json.dumps(exception)
    assert retried["curt.verdict.lifted"] == "a"


def test_nothing_is_quoted_unless_asked_for(export):
    log = file_of(
        Message(1500, "user", f"quoted-title ghp_{noise(36)}"),
        Call(
            2000,
            "c1",
            "Bash",
            {"command": "git push --force quoted-input main"},
            justification="quoted-why",
        ),
        VerdictEvent(2000, "c1", "hash", "shadow", "deny", "rule", reason="quoted-reason"),
        Result(2500, "c1", "failed", "quoted-output"),
    )
    spans = export(log)
    assert len(named(spans, "curt.alert")) == 2
    assert "quoted" not in json.dumps(spans)
    full = export(log, "--content")
    assert ids(full) == ids(spans)
    for text in "title", "input", "why", "reason", "output":
        assert f"quoted-{text}" in json.dumps(full)


def test_content_is_redacted_even_if_the_store_is_not(export, store):
    store.set_redaction(Redaction(enabled=False))
    secret = noise(20)
    call, result, _ = payloads_of([bash(f"mysql -p{secret} -e 'DROP DATABASE shop'")])
    hook(call, "recommended", mode="shadow")
    hook(result | {"tool_response": {"stdout": f"you typed {secret}"}})
    assert secret in curt.read("s1").calls[0].output
    spans = export("--content")
    assert named(spans, "curt.alert") and secret not in json.dumps(spans)
    assert "you typed REDACTED-" in named(spans, "execute_tool")[0]["gen_ai.tool.call.result"]


def test_a_session_that_grows_keeps_its_spans(export):
    session_of(bash("git push --force origin main"))
    before = export()
    hook(pre("git push --force origin main", id="later"), policy_file("block Bash"))
    after = export()
    assert ids(before) < ids(after)
    assert all(span in after for span in before[1:])


def test_an_import_keeps_the_ids_of_what_the_hook_recorded(export, cli):
    folder = DATA / "claude" / "subagent"
    for line in (folder / "hooks.jsonl").read_bytes().splitlines():
        hook(line, mode="shadow")
    before = export()
    cli("import", *(path for path in folder.iterdir() if path.name != "hooks.jsonl"))
    after = export()
    assert ids(before) < ids(after)
    assert not named(before, "chat") and named(after, "chat")
    assert len(named(before, "execute_tool")) == len(named(after, "execute_tool"))
    assert len(named(before, "invoke_agent")) == len(named(after, "invoke_agent")) > 1


def test_batches_and_texts_are_bounded(cli, monkeypatch):
    for name, limit in {"OTLP_SPANS": 5, "OTLP_BYTES": 8000, "OTLP_CHARACTERS": 2000}.items():
        monkeypatch.setattr(limits, name, limit)
    log = file_of(*(Call(2000, f"c{n}", "X", {"text": "word " * 9000}) for n in range(20)))
    for flags, most in ([], 5), (["--content"], 2):
        lines = cli("export", "--to", "otlp", log, *flags).stdout.splitlines()
        counts = [len(named(spans_in(line), "execute_tool")) for line in lines]
        assert (sum(counts), max(counts)) == (20, most)
        assert max(map(len, lines)) < 8300


def test_odd_numbers_stay_in_range():
    log = Usage(2000, input_tokens=2**63), Call(3000, "c1", "X"), Result(2999, "c1", "ok")
    assert len(spans_of(*log, Usage(2000), Call(0, "c2", "X"))) == 5


def test_the_resource_comes_from_the_usual_variables(export):
    log = file_of(Call(2000, "c1", "X"))
    assert export(log)[0]["service.name"] == "curt"
    env = {"OTEL_RESOURCE_ATTRIBUTES": "team = a%2Cb, service.name=x,", "OTEL_SERVICE_NAME": "y"}
    span = export(log, env=env)[0]
    assert (span["team"], span["service.name"]) == ("a,b", "y")


def test_the_public_transcripts(export, cli, public_transcripts, public_sessions):
    spans = export(public_transcripts, "--content")
    assert ids(spans) == ids(export(public_transcripts))
    assert len(named(spans, "execute_tool")) == sum(len(s.own_calls) for s in public_sessions)
    sent = sum(span["gen_ai.usage.input_tokens"] for span in named(spans, "chat"))
    assert sent == sum(session.tokens[0] for session in public_sessions if session.tokens)
    alerts = cli.json("audit", public_transcripts)["alerts"]
    assert len(named(spans, "curt.alert")) == sum(len(alert["reasons"]) for alert in alerts)
