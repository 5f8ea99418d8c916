"""Replaying a client's own rules: whose sessions they judge, and the report of prompts."""

import json

import pytest

import curt
from tests.helpers import bash, decision, feed, hook, payload, policy_file, pre, session_of, tool


def settings(name, **permissions):
    return policy_file(json.dumps({"permissions": permissions}, indent=1), name)


@pytest.fixture(autouse=True)
def history():
    commands = ["npm test", "npm test -- a", "npm test 2>&1", "git push", "curl x", "ls"]
    session_of(*map(bash, commands), id="claude")
    feed([pre("git push", "other"), payload("SessionEnd", "other")], agent="codex")
    settings("old.json", ask=["Bash(git push *)"], deny=["Bash(curl *)"])
    settings("new.json", allow=["Bash(npm test *)", "Bash(curl *)"], ask=["Bash(git push *)"])
    policy_file('prefix_rule(["git", "push"], "forbidden")', "default.rules")


def verdicts(report):
    return [(call["session"], call["target"], call["now"]) for call in report["calls"]]


def test_prompts_are_counted_by_cause(cli):
    report = cli.json("replay", "--rules", "old.json")
    causes = [(each["cause"], each["now"], each["example"]) for each in report["prompts"]["causes"]]
    assert causes == [("no rule for npm test", 3, "npm test"), ("Bash(git push *)", 1, "git push")]
    text = cli("replay", "--rules", "old.json").stdout
    assert text.startswith("4 prompts and 1 denial in 6 calls.\nLeft out: 1 session")
    assert "npm test -- a" not in text
    assert "npm test -- a" in cli("replay", "--rules", "old.json", "--all").stdout


@pytest.mark.parametrize("form", ["text", "markdown", "html"])
def test_what_changes(form, cli):
    words = ["--rules", "new.json", "--against", "old.json", "--format", form, "--check"]
    text = cli("replay", *words, status=1).stdout
    assert "3 fewer prompts (of 4). 1 call that was denied would now run unasked." in text
    assert "no rule for npm test" in text and "curl x" in text


def test_a_change_is_put_down_to_the_allow_rule(cli):
    def shifts(new, old):
        changes = cli.json("replay", "--rules", new, "--against", old)["changes"]
        return {each["text"]: (each["loosened"], each["tightened"]) for each in changes}

    assert shifts("new.json", "old.json")["allow Bash(npm test *)"] == (3, 0)
    assert shifts("old.json", "new.json")["allow Bash(npm test *)"] == (0, 3)


def test_they_are_compared_only_on_history(cli):
    assert "curt replay" in cli.error("check", "new.json", "--against", "old.json")


def test_a_page_lists_few_prompts(cli):
    session_of(*(bash(f"make t{n}") for n in range(40)), id="long")
    page = cli("replay", "--rules", "old.json", "--format", "html").stdout
    assert "44 prompts" in page and page.count('data-kind="ask"') == 6


def test_each_client_judges_its_own_sessions(cli):
    alone = cli.json("replay", "--rules", "default.rules")
    assert verdicts(alone) == [("other", "git push", "deny")]
    assert (alone["summary"]["sessions"], alone["summary"]["left_out"]) == (1, 1)
    both = ["replay", "--rules", "default.rules", "--rules", "new.json"]
    report = cli.json(*both, "-j", 2)
    assert sorted(verdicts(report)) == [
        ("claude", "git push", "ask"),
        ("other", "git push", "deny"),
    ]
    assert report == cli.json(*both)


def test_a_pr_file_beside_them_judges_every_session(cli):
    team = policy_file('map run "ls" as list\nblock list')
    report = cli.json("replay", "--rules", "default.rules", "--rules", team)
    assert sorted(verdicts(report)) == [("claude", "ls", "deny"), ("other", "git push", "deny")]
    assert (report["summary"]["left_out"], report["summary"]["without_client_rules"]) == (0, 1)


def test_a_check_of_no_session_is_an_error(cli):
    assert "another client" in cli.error("replay", "other", "--rules", "new.json", "--check")
    assert "another client" in cli.error("replay", "other", "--rules", "new.json", "--explain", 1)


def test_files_pool_and_an_allow_names_its_rule(cli):
    words = ["replay", "claude", "--rules", "new.json", "--rules", "old.json", "--explain"]
    allowed = cli.json(*words, 1)
    assert (allowed["now"], allowed["rule"]) == ("allow", "Bash(npm test *)")
    assert [net["at"] for net in allowed["nets"]] == ["new.json:4"]
    assert cli.json(*words, 5)["now"] == "deny"


def test_the_settings_in_force(cli, project):
    assert cli.json("replay", "--rules", "claude-code")["prompts"]["now"] == 5
    (project / ".claude").mkdir()
    settings(".claude/settings.local.json", allow=["Bash(npm test *)"])
    assert cli.json("replay", "--rules", "claude-code")["prompts"]["now"] == 2


def test_protect_curt_has_a_say_only_beside_curts_own_rules():
    name, edit = settings("a.json", allow=["Edit"]), tool("Edit", "a.json")[:2]
    assert curt.Gate(curt.load_policy(name), "/home/dev/shop").call("1", *edit).action == "allow"
    beside = curt.Gate(curt.load_policy(name, "recommended"), "/home/dev/shop")
    assert beside.call("1", *edit).rule == "protect-curt"


@pytest.mark.parametrize("name", ["new.json", "default.rules", "codex", "claude-code"])
def test_curt_does_not_enforce_them(name, cli, project):
    assert "only replays" in cli.error("init", "--rules", name)
    assert not (project / ".claude").exists()
    assert "only replays" in cli("run", "codex", "Go.", "--rules", name, status=1).stderr
    reply = hook(pre("ls", "live"), name)
    assert decision(reply) == "deny" and "only replays" in reply.stdout
