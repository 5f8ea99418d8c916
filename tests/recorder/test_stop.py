"""Stops in the hook, and the same stops in replay and `show`."""

import json
import random
import shutil
from itertools import count
from pathlib import Path

import pytest

import curt
from curt.model.events import Call, Header, Message
from curt.model.session import Session
from tests.helpers import bash, hook, payload, payloads_of, policy, policy_file

MAPS = 'map run "pytest" as test\nmap run "touch" as edit\n'
TESTED = f"{MAPS}require test between edit and stop"
IDS = count()
both = pytest.mark.parametrize("agent", ["claude-code", "codex"])


def payloads(script):
    for word in script.split():
        if word in ("stop", "again", "mute"):
            said = "" if word == "mute" else "Done."
            yield payload("Stop", last_assistant_message=said, stop_hook_active=word == "again")
        elif word == "prompt":
            yield payload("UserPromptSubmit", prompt="Go on.")
        else:
            id = f"c{next(IDS)}"
            yield from (each | {"tool_use_id": id} for each in [*payloads_of([bash(word)])][:2])


def play(script, *rules, **options):
    """The replies to the stops."""
    replies = [(each, hook(each, *rules, **options)) for each in payloads(script)]
    return [reply for each, reply in replies if each["hook_event_name"] == "Stop"]


def answers(replies):
    return [next(iter(json.loads(reply.stdout or "{}")), None) for reply in replies]


def recorded():
    return [stop.verdict and stop.verdict.action for stop in curt.read("s1").stops]


@both
def test_the_agent_is_sent_back_once_a_prompt(project, agent):
    policy_file(TESTED)
    replies = play("stop touch stop again prompt mute", "team.pr", agent=agent)
    assert answers(replies) == [None, "decision", "systemMessage", "decision"]
    assert (
        'test ("pytest") since the last edit ("touch"). See to'
        in json.loads(replies[1].stdout)["reason"]
    )
    assert recorded() == ["allow", "deny", "allow", "deny"]
    assert len(curt.read("s1").calls) == 1


@both
@pytest.mark.parametrize("form", ["{}", "Stop hook feedback:\n{}", "<hook_prompt>{}</hook_prompt>"])
def test_a_client_that_feeds_the_reason_back_cannot_loop(project, agent, form):
    policy_file("block stop")
    [first] = play("stop", "team.pr", agent=agent)
    echo = form.format(json.loads(first.stdout)["reason"])
    hook(payload("UserPromptSubmit", prompt=echo), "team.pr", agent=agent)
    assert answers(play("stop stop", "team.pr", agent=agent)) == ["systemMessage", None]


def test_shadow_mode_only_records(project):
    policy_file(TESTED)
    [reply] = play("touch stop", "team.pr", mode="shadow")
    assert (reply.stdout, recorded()) == ("", ["deny"])
    assert "deny stop" in reply.stderr


def test_two_hooks_judge_one_stop(project):
    policy_file("warn stop", "other.pr")
    policy_file("block stop")
    replies = [play("stop", rules)[0] for rules in ("team.pr", "other.pr", "team.pr")]
    assert answers(replies) == ["decision", "systemMessage", None]
    assert (recorded(), len(curt.read("s1").messages)) == (["deny"], 1)


@pytest.mark.parametrize("fault", ["policy", "store"])
def test_a_failure_never_traps_the_agent(project, store, fault):
    policy_file("block stop" if fault == "store" else "block stop nonsense")
    if fault == "store":
        Path(store.log_path("s1")).mkdir(parents=True)
    [reply] = play("stop", "team.pr")
    assert (reply.stdout, reply.status) == ("", 1 if fault == "store" else 0)
    assert reply.stderr.startswith("curt record: ")
    assert fault == "store" or recorded() == [None]


def test_a_policy_that_does_not_name_stop_adds_nothing_to_the_log(project):
    assert answers(play("touch stop", "recommended")) == [None]
    assert b'"stop"' not in b"".join(curt.read("s1").lines)


@pytest.mark.parametrize("seed", range(8))
def test_replay_repeats_the_live_verdicts(project, store, seed):
    rules = f"{TESTED}\nlimit edit to 2 per stop\nlimit stop to 4 per test else warn"
    policy_file(rules)
    chance = random.Random(seed)
    play("stop touch mute")  # before there was a policy
    for word in chance.choices(
        ["touch", "touch", "pytest", "stop", "again", "mute", "prompt"], k=30
    ):
        play(word, "team.pr")
        if chance.random() < 0.2:
            shutil.rmtree(Path(store.root, "cache"), ignore_errors=True)
    report = curt.replay(curt.read("s1"), curt.load_policy("team.pr"), all_calls=True)
    judged = [*report.calls[1:], *report.stops[2:]]
    assert [each.now for each in judged] == [each.was for each in judged]
    assert all(recorded()[2:])


def test_replay_reports_the_stops_of_a_log_that_marks_none(cli, project):
    play("stop touch mute prompt pytest stop")
    policy_file(TESTED)
    report = cli.json("replay", "--rules", "team.pr")
    assert [(s["n"], s["after"], s["was"], s["now"]) for s in report["stops"]] == [
        (2, 1, "allow", "deny")
    ]
    assert (report["summary"]["calls"], report["rules"][0]["denied"]) == (2, 1)
    for form in ("text", "markdown", "html"):
        shown = cli("replay", "--rules", "team.pr", "--check", "--format", form, status=1).stdout
        assert "1 stop would now be denied" in shown
        assert "stop needs a successful test" in shown


def test_show_has_the_verdict(cli, project):
    policy_file(TESTED)
    play("touch stop", "team.pr")
    assert [stop["verdict"] for stop in cli.json("show", "s1")["stops"]] == ["deny"]
    for form in ("text", "html"):
        assert "stop needs" in cli("show", "s1", "--format", form).stdout


@pytest.mark.parametrize(
    ("script", "after"),
    [
        ("user says call says says user call says", [1, 2]),
        ("user says call user call", []),
        ("user says interrupted user says", [0]),
        ("user call says notified call subagent", [1]),
    ],
)
def test_a_transcript_shows_its_stops_by_its_messages(script, after):
    def event(at, word):
        if word == "call":
            return Call(at, str(at), "Read", {}, origin="transcript")
        role, text = {
            "user": ("user", "Go on."),
            "interrupted": ("system", "[Request interrupted by user]"),
            "notified": ("system", "<task-notification>"),
        }.get(word, ("assistant", "Done."))
        subagent = "a1" if word == "subagent" else None
        return Message(at, role, text, origin="transcript", subagent=subagent)

    session = Session(Header(0, 1, "s1"), [event(*each) for each in enumerate(script.split())])
    assert [stop.after for stop in curt.replay(session, policy("warn stop")).stops] == after
