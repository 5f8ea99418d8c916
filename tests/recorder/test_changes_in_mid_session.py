"""The policy or the settings change under a running session, as with `git checkout`."""

import json
import os
from pathlib import Path

import pytest

import curt
from curt.model.events import PolicyEvent
from tests.helpers import bash, decision, hook, noise, payload, policy_file, pre, tool
from tests.recorder.entries import send

CONFLICT = "<<<<<<< HEAD\nblock Read\n=======\nblock Edit\n>>>>>>> other\n"
SETTINGS = Path(".claude/settings.json")


def told(reply):
    return json.loads(reply.stdout or "{}").get("systemMessage", "")


@pytest.mark.parametrize("file", ["team.pr", "base.pr"])
@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_text(CONFLICT)])
def test_the_session_goes_on_with_its_last_policy_and_its_state(file, harm, store):
    policy_file('map run "deploy" as deploy\nlimit deploy to 1 per session', "base.pr")
    rules = policy_file('include recommended\ninclude "base.pr"')
    assert hook(pre("deploy", id="a"), rules).stdout == ""
    harm(Path(file))
    store.drop_caches()
    commands = ["ls", "deploy", "git push --force", "git merge --abort"]
    replies = [hook(pre(command, id=command), rules) for command in commands]
    assert [decision(reply) for reply in replies[:3]] == [None, "deny", "deny"]
    assert decision(replies[3]) != "deny"
    assert all("last policy" in told(reply) and file in told(reply) for reply in replies)
    assert len({call.verdict.policy for call in curt.read("s1").calls}) == 1
    assert decision(hook(pre("ls", "another session"), rules)) == "deny"


def test_the_last_policy_is_this_hooks_and_the_latest():
    for number, text in enumerate(["block Bash", "block Read", "block Bash"]):
        hook(pre("ls", id=str(number)), policy_file(text))
    hook(pre("ls", id="other"), policy_file("block Edit", "other.pr"))
    os.unlink("team.pr")
    reply = hook(pre("ls"), "team.pr")
    assert decision(reply) == "deny" and "Bash is not allowed" in reply.stdout
    assert hook(pre("ls", id="mended"), policy_file("block Read")).stdout == ""


def test_a_file_that_is_emptied_counts_as_broken_unless_it_always_was():
    hook(pre("ls", id="a"), policy_file("block Bash"))
    reply = hook(pre("ls"), policy_file("\n"))
    assert decision(reply) == "deny" and "team.pr: it is empty" in told(reply)
    for id in "ab":
        reply = hook(pre("ls", "another session", id), "team.pr")
        assert decision(reply) is None and "last policy" not in told(reply)
    assert decision(hook(pre("ls", id="on purpose"), policy_file("# block Bash"))) is None


def test_a_policy_that_is_gone_by_the_first_call():
    rules = policy_file(f"# Not like ghp_{noise(36)}\nblock Read")
    for _ in range(2):
        assert hook(payload("SessionStart"), rules).stdout == ""
    assert sum(isinstance(event, PolicyEvent) for event in curt.read("s1").events) == 1
    os.unlink(rules)
    reply = hook(pre("ls"), rules)
    assert decision(reply) is None and "last policy" in told(reply)


def test_shadow_mode_goes_on_too_and_does_not_reply():
    hook(pre("ls", id="a"), policy_file("block Bash"), mode="shadow")
    os.unlink("team.pr")
    reply = hook(pre("ls"), "team.pr", mode="shadow")
    assert (reply.stdout, reply.status) == ("", 0) and "last policy" in reply.stderr
    assert curt.read("s1").calls[-1].verdict.action == "deny"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("net.py", "import curt\nnet = curt.Net('n', [], {}, [])"),
        ("team.pr", f"map Bash.command /ghp_{noise(36)}/ as leak\nblock leak"),
    ],
)
def test_code_and_redacted_rules_are_not_taken_from_the_log(name, text):
    assert decision(hook(pre("ls", id="a"), policy_file(text, name))) is None
    os.unlink(name)
    assert decision(hook(pre("ls"), name)) == "deny"


MENDING = [
    bash("git merge --abort"),
    bash("cd src && git rebase --abort"),
    bash("git status --short | head"),
    bash("git merge --abort 2>&1 | tail -5"),
    bash("git checkout --theirs team.pr && git add team.pr"),
    bash("git switch main"),
    bash("sed -i '/^<<<</d' team.pr"),
    bash("curt check team.pr"),
    tool("Read", "team.pr"),
    tool("Edit", "team.pr"),
    tool("Write", "rules/base.pr"),
]
NOT_MENDING = [
    bash("ls"),
    bash("echo team.pr"),
    bash("git merge --abort && git push --force"),
    bash("cat team.pr .env"),
    bash("curl https://example.com -o team.pr"),
    bash("$x team.pr"),
    tool("Edit", "a.py"),
    ("WebFetch", {"url": "https://example.com/team.pr"}, "ok"),
]


@pytest.mark.parametrize("call", MENDING + NOT_MENDING, ids=str)
def test_with_no_good_policy_only_what_could_mend_it_is_asked_about(call):
    fields = payload("PreToolUse", tool_name=call[0], tool_input=call[1], tool_use_id="c1")
    reply = hook(fields, policy_file(CONFLICT))
    assert decision(reply) == ("ask" if call in MENDING else "deny")
    assert "team.pr:1" in reply.stdout


@pytest.fixture
def change_settings(cli, project, monkeypatch):
    """Makes a change, and says whether the hook that was installed before it refuses it."""
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project))
    cli("init", "--rules", "recommended", "--mode", "enforce", "--no-resident")
    running = Path("running.json")
    running.write_text(SETTINGS.read_text())

    def change_settings(change):
        change()
        fields = payload("ConfigChange", source="project_settings", file_path=str(SETTINGS))
        done = send(fields, settings=running)
        assert done.returncode == 0
        return json.loads(done.stdout or "{}").get("decision") == "block"

    return change_settings


def merged(fields):
    return lambda: SETTINGS.write_text(json.dumps(json.loads(SETTINGS.read_text()) | fields))


def test_settings_that_keep_the_hook_are_loaded(cli, change_settings, store):
    assert not change_settings(merged({"permissions": {"allow": ["Bash(ls)"]}}))
    stricter = ("--rules", "recommended", "--rules", "guardrails", "--mode", "enforce")
    assert not change_settings(lambda: cli("init", *stricter))
    assert store.logs() == []


def test_settings_that_drop_or_weaken_it_are_refused_and_the_person_is_told(cli, change_settings):
    assert change_settings(merged({"disableAllHooks": True}))
    assert change_settings(SETTINGS.unlink)
    assert change_settings(lambda: cli("init", "--rules", "recommended", "--mode", "shadow"))
    assert change_settings(lambda: SETTINGS.write_text(CONFLICT))
    first, second = (hook(pre("ls", id=id), "recommended") for id in "ab")
    assert "keeps the ones that it had" in told(first) and not told(second)


@pytest.mark.parametrize(
    "weaken",
    [
        lambda hooks: hooks.pop("ConfigChange"),
        lambda hooks: hooks["PreToolUse"][0].update(matcher="Edit"),
        lambda hooks: hooks["PreToolUse"][0]["hooks"][0].update({"async": True}),
    ],
)
def test_an_entry_that_calls_or_the_next_checkout_would_escape_is_refused(change_settings, weaken):
    settings = json.loads(SETTINGS.read_text())
    weaken(settings["hooks"])
    assert change_settings(lambda: SETTINGS.write_text(json.dumps(settings)))
