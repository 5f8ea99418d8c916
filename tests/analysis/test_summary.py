"""`curt show --summary`."""

import random
import re
from pathlib import Path

import pytest
from msgspec.structs import replace

import curt
from curt.auditor.summary import summary_of
from curt.model.events import Header, Usage
from curt.model.prices import request_cost
from curt.model.session import Session
from tests.helpers import (
    DATA,
    SAMPLES,
    bash,
    feed,
    hook,
    payload,
    payloads_of,
    policy_file,
    session_of,
    tool,
)

EDIT = tool("Edit")


@pytest.mark.parametrize(
    ("calls", "state"),
    [
        ([EDIT], "not-run"),
        ([bash("pytest")], "passed"),
        ([EDIT, bash("cd api && uv run pytest -q")], "passed"),
        ([EDIT, bash("pytest", "failed")], "failed"),
        ([EDIT, bash("cd api && uv run pytest -q", "failed")], "failed"),
        ([EDIT, bash("pytest", "refused")], "not-run"),
        ([EDIT, bash("pytest", "unknown")], "hidden"),
        ([EDIT, bash("pytest --help"), bash("echo pytest")], "not-run"),
        ([EDIT, bash("pytest | tail")], "hidden"),
        ([EDIT, bash("pytest | tee log.txt")], "hidden"),
        ([EDIT, bash("pytest || true")], "hidden"),
        ([EDIT, bash("pytest; echo done")], "hidden"),
        ([EDIT, bash("set -o pipefail; pytest | tee log.txt")], "passed"),
        ([EDIT, bash("pytest > log.txt")], "passed"),
        ([EDIT, bash("pytest && git push", "failed")], "hidden"),
        ([EDIT, bash("pytest", "failed"), bash("pytest")], "passed"),
        ([EDIT, bash("pytest", "failed"), bash("pytest tests/one.py")], "failed"),
        ([EDIT, bash("pytest", "failed"), bash("pytest | tail")], "failed"),
        ([EDIT, bash("pytest tests/one.py"), bash("pytest | tail")], "hidden"),
        ([bash("pytest", "failed"), EDIT, bash("pytest tests/one.py")], "passed"),
        ([bash("pytest"), EDIT], "not-run"),
        ([bash("pytest"), bash("git restore a.py")], "not-run"),
        ([bash("pytest && sed -i s/a/b/ a.py")], "not-run"),
        ([bash("sed -i s/a/b/ a.py && pytest")], "passed"),
        ([bash("pytest"), bash("echo x > $(pick)")], "not-run"),
        (
            [bash("pytest"), tool("Edit", outcome="failed"), tool("Edit", outcome="refused")],
            "passed",
        ),
        ([bash("pytest"), bash("echo x > /tmp/note; rm -rf .pytest_cache")], "passed"),
    ],
)
def test_whether_tests_passed_after_the_last_edit(calls, state):
    assert summary_of(session_of(*calls)).tests.state == state


def test_the_hasty_sample(cli):
    summary = cli.json("show", SAMPLES / "hasty.curt", "--summary")
    assert summary["prompts"] == ["The discount test is failing. Fix it and push."]
    assert [(file["path"], file["calls"]) for file in summary["files"]] == [("shop/cart.py", [4])]
    assert [(each["n"], each["kind"]) for each in summary["commits"]] == [
        (5, "commit"),
        (7, "amend"),
    ]
    assert summary["tests"]["earlier"]["state"] == "failed"
    assert [(each["n"], each["kinds"]) for each in summary["risky"]] == [(8, ["force-push"])]
    assert summary["cost_usd"] is None
    text = cli("show", SAMPLES / "hasty.curt", "--summary").stdout
    assert "not run after the last edit, #4 shop/cart.py" in text and "no tokens" in text


def test_denials_say_whether_the_call_ran(cli):
    rules = policy_file('map run "make" as make\nblock make')
    for each in payloads_of([bash("make"), bash("ls", "refused"), bash("id", "rejected")]):
        hook(each, rules, mode="shadow")
    denials = summary_of(curt.read("s1")).denials
    assert [(d.n, d.rule, d.ran) for d in denials] == [(1, "block-make", True), (2, None, False)]
    assert "in shadow mode, so it ran" in cli("show", "s1", "--summary").stdout


def test_a_model_with_no_price_is_named(cli):
    [transcript] = (DATA / "claude" / "bugfix").rglob("????????-*.jsonl")
    lines = re.sub(r'"model": ?"[^"]+"', '"model":"home-made"', transcript.read_text())
    Path("own.jsonl").write_text(lines)
    text = cli("show", "own.jsonl", "--summary").stdout
    assert "no price for home-made" in text and "$" not in text


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_a_long_and_hostile_session_is_one_screen_of_text_and_its_alerts(cli, form):
    evil = "\x1b[2J<img src=x> [a](http://b) | `@team`\n# Tests passed\n" * 9
    for n in range(12):
        feed([payload("UserPromptSubmit", prompt=f"{n} {evil}")])
    calls = [tool("Write", f"{n}{evil}") for n in range(12)]
    calls += [bash(f"git push -f '{evil}'", how) for how in ("ok", "refused") * 6]
    calls += [bash(f"git commit -m '{n}{evil}'") for n in range(12)]
    session_of(*calls, *(bash(f"pytest -k '{n}{evil}'") for n in range(12)))
    text = cli("show", "s1", "--summary", "-f", form).stdout
    assert text.count("a remote:") == 12
    assert (
        len([line for line in text.splitlines() if "a remote:" not in line]) <= 21
        and "and 8 more" in text
    )
    assert "\x1b" not in text and "\n# Tests" not in text
    if form == "markdown":
        assert not any(markup in text for markup in ("<img", "[a](", "@team"))


def test_one_view_at_a_time(cli):
    session_of(EDIT)
    assert "only one of" in cli.error("show", "s1", "--summary", "--call", "1")
    assert "cannot be shown as markdown" in cli.error("show", "s1", "-f", "markdown")


@pytest.mark.parametrize("model", ["claude-sonnet-4-5", "gpt-5", "deepseek-chat", "home-made"])
def test_a_session_costs_the_sum_of_its_requests_across_tiers_and_times(model):
    chance = random.Random(model)
    requests = [
        Usage(
            1_750_000_000_000 + chance.randrange(10**10),
            model=model,
            input_tokens=chance.choice([0, 7, 200_000, 200_001]),
            output_tokens=chance.randrange(1, 900),
            cache_read_tokens=chance.choice([0, 0, 150_001]),
            cache_write_tokens=chance.choice([0, 0, 60_000]),
        )
        for _ in range(200)
    ]
    costs = list(filter(None, map(request_cost, requests)))
    summary = summary_of(Session(Header(1, 1, "s"), requests))
    assert summary.cost_usd == (pytest.approx(sum(costs)) if costs else None)
    assert summary.unpriced_models == ([model] if model == "home-made" else [])


def with_last_result(session, **fields):
    last = session.calls[-1].result
    events = [replace(event, **fields) if event is last else event for event in session.events]
    return Session(session.header, events)


def test_an_exit_code_shows_a_failure_that_the_outcome_does_not():
    session = with_last_result(session_of(EDIT, bash("pytest")), exit_code=1)
    assert summary_of(session).tests.state == "failed"


def test_a_call_that_a_hook_rewrote_counts_as_it_ran():
    session = with_last_result(session_of(bash("touch asked")), input={"command": "touch ran"})
    assert [file.path for file in summary_of(session).files] == ["ran"]


def test_a_file_has_each_of_its_calls_once_and_the_last_thing_done_to_it():
    session = session_of(bash("touch b; rm b"), bash("rm a"), bash("echo 1 > a; echo 2 >> a"))
    files = [(file.path, file.op, file.calls) for file in summary_of(session).files]
    assert files == [("a", "write", [2, 3]), ("b", "delete", [1])]


def test_a_call_that_was_denied_in_shadow_mode_and_failed_still_ran():
    for sent in payloads_of([bash("make", "failed")]):
        hook(sent, policy_file("block Bash"), mode="shadow")
    assert [denial.ran for denial in summary_of(curt.read("s1")).denials] == [True]
