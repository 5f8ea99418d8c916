"""`curt check --try` and `--test`."""

import codecs
import random
from pathlib import Path

import pytest

import curt
from curt.replayer.examples import ExampleCall, parse
from tests.helpers import policy_file

RULES = """\
map run "pytest" as test
map run "git push" as push
map run "git commit" as commit
require test before push
block commit on branch "main"
block write in subagent
"""


@pytest.fixture
def check(cli):
    def run(text, status=0, rules=RULES, *flags):
        Path("team.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
        return cli("check", policy_file(rules), "--test", "team.txt", *flags, status=status)

    return run


def test_a_sequence_is_tried_and_never_run(cli):
    words = ["check", policy_file(RULES), "--try", "git push", "--try", "pytest", "--try"]
    report = cli.json(*words, "touch made && git push")
    assert [each["got"] for each in report["examples"]] == ["deny", "allow", "allow"]
    assert report["examples"][1]["actions"][1]["names"] == ["shell", "test"]
    assert not Path("made").exists()
    assert cli(*words, "ls").stdout.startswith("deny  Bash git push\n  team.pr:4: push")


def test_a_try_says_when_the_branch_would_matter(cli):
    words = ["check", policy_file(RULES), "--try", "git commit"]
    assert "Unsure: its branch is unknown." in cli(*words).stdout
    assert cli(*words, "--branch", "main").stdout.startswith("deny")


def test_a_wrong_verdict_names_its_line(check):
    shown = check("# Pushing\nallow pytest\n\nallow git push\n", 1).stdout.splitlines()
    assert shown[0] == "team.txt:4: expected allow, but got deny"
    assert shown[-1] == "1 of 2 examples failed."


@pytest.mark.parametrize("outcome", ["failed", "refused", "unknown"])
def test_only_a_success_unlocks(check, outcome):
    check(f"allow({outcome}) pytest\ndeny git push\nallow pytest\n# a comment\nallow git push")


def test_the_branch_follows_a_switch_that_succeeds_and_ends_with_its_session(check):
    lines = ["on branch fix", "allow(failed) git switch main", "allow git commit"]
    lines += ["allow git switch main", "deny git commit", "", "allow git commit"]
    assert check("\n".join(lines)).stdout == "5 examples passed.\n"


def test_a_stop_is_denied_once_between_prompts(check):
    check("deny(stop)\nallow(stop)\nprompt\ndeny(stop)", 0, "require Read once before stop")


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: ("  " + text.replace("\n", " \t\n  ").replace("w p", "w\tp")).encode(),
        lambda text: text.replace("y g", "y\xa0g").encode(),
    ],
)
def test_files_as_people_save_them(check, saved):
    text = "allow pytest\n\ndeny git push\non branch main\ndeny git commit\n"
    assert check(saved(text)).stdout == "3 examples passed.\n"


@pytest.mark.parametrize(
    ("text", "place", "hint"),
    [
        ("dney git push", "1:1", "did you mean `deny`?"),
        ("allow ls\nstop", "2:1", "`deny(stop)`"),
        ("allow", "1:7", "write `allow  git push`"),
        ("allow(faild) ls", "1:7", "did you mean `failed`?"),
        ("allow(Wirte) a.py", "1:7", "did you mean `Write`?"),
        ("allow(failed ls", "1:6", "list a tool"),
        ("allow(failed, refused) ls", "1:15", "list a tool"),
        ("allow(on branch main) ls", "1:7", "a line of its own"),
        ("on main", "1:4", "on branch NAME"),
        ("on branch", "1:11", "on branch NAME"),
        ("deny(stop) now", "1:6", "`deny(stop)` alone"),
        ("deny(mcp__a__b) x", "1:17", "as JSON"),
        ("deny(Write) {\u201cfile_path\u201d: 1}", "1:14", "curly quotes"),
        ("> more", "1:1", "a line is"),
    ],
)
def test_a_mistake_gets_a_place_and_a_hint(check, text, place, hint):
    error = check(text, 2).stderr
    assert f"team.txt:{place}: " in error and hint in error.partition("hint:")[2]


@pytest.mark.parametrize("text", ["", "# deny git push\n\n", "on branch main\nprompt\n"])
def test_no_examples_is_no_pass(check, text):
    assert "team.txt: it has no examples" in check(text, 2).stderr


@pytest.mark.parametrize("command", ["stop", "Write a.py", "(failed) ls"])
def test_a_command_that_looks_like_notation_gets_a_warning(check, command):
    assert "judged as a shell command" in check(f"allow {command}").stderr
    assert check(f"allow(Bash) {command}").stderr == ""


def test_whatever_follows_a_verdict_is_the_command_and_nothing_else_crashes():
    words = ["stop", "failed", "in subagent", '{"a": 1}', "prompt", "Write", *"(),> "]
    chance = random.Random(14)
    for _ in range(2000):
        command = "".join(chance.choices([*words, "x #"], k=chance.randint(1, 5))).strip() or "ls"
        [[example]] = parse(f"deny {command}", "t").sessions
        assert example == ExampleCall("t:1", command, "deny", "Bash", {"command": command}, "ok")
        try:
            parse(f"deny{command}", "t")
        except curt.PolicyError as error:
            assert error.column and error.hint


def test_a_map_carries_its_own_examples(cli):
    rules = 'include catalog\nmap run "tox" as test\n# yes  tox -q\n# no   pytest\nblock test'
    shown = cli("check", policy_file(rules), "--test", "team.pr", status=1).stdout.splitlines()
    assert shown[0] == "team.pr:4: it should not be named test, but is"
    assert shown[-1] == "1 of 2 examples failed."
    policy_file("include recommended")
    assert "no examples" in cli.error("check", "team.pr", "--test", "team.pr")


def test_a_try_shows_hosts(cli):
    rules = policy_file('map host "github.com" as known\nblock host except known')
    report = cli.json("check", rules, "--try", "curl https://github.com/a https://other.example/x")
    [tried] = report["examples"]
    hosts = {each["text"]: each["names"] for each in tried["actions"] if each["kind"] == "host"}
    assert hosts == {"github.com": ["host", "known"], "other.example": ["host"]}
    assert tried["got"] == "deny"
