"""Codex's `prefix_rule` files. Every case's answer is the real client's."""

import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

import curt
from curt.errors import PolicyError
from curt.permissions.codex.engine import split
from tests.helpers import DATA, PROJECT, policy, policy_file, read_jsonl

CASES = [
    pytest.param(case, id=case["name"])
    for name in ("codex-rules", "codex-rules-more")
    for case in read_jsonl(DATA / "cases" / f"{name}.jsonl")
]
MAKE = 'prefix_rule(["make"])\n'


def verdict(rules, command, project=PROJECT):
    return curt.Gate(rules, project).call("1", "Bash", {"command": command})


@pytest.mark.parametrize("case", CASES)
def test_the_verdict_is_the_clients(case, project):
    (project / ".codex" / "rules").mkdir(parents=True)
    if case["name"].startswith("computed-syntax"):
        with pytest.raises(PolicyError, match=r"default\.rules:1: curt never runs"):
            policy(case["rules"], "default.rules")
        return
    got = verdict(policy(case["rules"], ".codex/rules/default.rules"), case["command"])
    assert (got.action if got.rule else "none") == case["expect"]


@given(st.lists(st.text("ab '\"$*;&|\\\n=#", max_size=6), max_size=4))
def test_words_in_single_quotes_come_back_whole(words):
    quoted = ["'" + word.replace("'", "'\"'\"'") + "'" for word in words]
    assert split(" ".join(["make", *quoted])) == [("make", *words)]


@given(st.text("ab '\"\\$*=", max_size=12))
def test_what_is_split_has_the_shells_words(text):
    if commands := split(f"make {text}"):
        assert [*commands[0]] == shlex.split(f"make {text}")


@pytest.mark.parametrize(
    "text", ['# a\r\nprefix_rule(\r\n  ["make"],\r\n)\r\n', f"\t# a\tb\n\t\n{MAKE}", MAKE.strip()]
)
def test_files_as_people_save_them(text):
    assert verdict(policy(text, "default.rules"), "make").rule == "allow make"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('prefix_rule(["a"], "deny")', "no decision `deny`"),
        ("prefix_rule([])", "cannot be empty"),
        ('prefix_rule(["a", []])', "empty list"),
        ('prefix_rule("a")', "needs a list"),
        ('prefix_rule(("a", "b"))', "square brackets"),
        ('prefix_rule(["a" "b"])', "comma is missing"),
        ('prefix_rule([u"a"])', "no u strings"),
        ('prefix_rule([[["a"]]])', "nested too deeply"),
        ('prefix_rule(["a"],\t"allow")', "tab"),
        ('prefix_rule(["a"], decison="allow")', "did you mean `decision`"),
        ('prefix_rule(["a"], pattern=["b"])', "given twice"),
        ('prefix_rule(["a"], justification=" ")', "cannot be empty"),
        ('prefix_rule(["a"], match=["b"])', "does not match `b`"),
        ('prefix_rule(["a"], not_match=[["a", "b"]])', "matches `a b`"),
        ('prefix_rule(["a"], match=["a \'"])', "open quote"),
        ('prefix_rule(["a"]', "never closed"),
        ('prefix_rule([open("ran", "w")])', "never runs"),
        ('load("more.rules", "a")', "no kind of rule"),
        ('host_executable("a", ["a"])', "absolute"),
        ('host_executable("/bin/a", [])', "without a folder"),
        ('network_rule("*.a.example", "https", "deny")', "no wildcard"),
        ('network_rule("a.example", "ftp", "deny")', "no protocol"),
        ('# a\rprefix_rule(["a"])', "CR alone"),
    ],
)
def test_what_codex_would_not_load_is_an_error_with_its_line(line, message):
    with pytest.raises(PolicyError, match=message) as raised:
        policy(MAKE + line, "default.rules")
    assert raised.value.line == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_stops_codex(encoding, project):
    (project / "default.rules").write_text(MAKE, encoding=encoding)
    with pytest.raises(PolicyError, match="byte-order mark"):
        curt.load_policy("default.rules")


def test_a_petriflow_file_may_speak_of_prefix_rules():
    text = "# not prefix_rule(...)\nmap Bash.command /prefix_rule(s)?/ as edit\nblock edit"
    assert not policy(text, "team.rules").predicts_prompts


def test_a_saved_approval_names_the_shell_of_its_platform():
    rules = policy('prefix_rule(["/bin/zsh", "-lc", "make > a"])', "default.rules")
    assert verdict(rules, "make > a", "/Users/dev/shop").rule
    assert not verdict(rules, "make > a").rule


@pytest.mark.parametrize(
    ("command", "doubt"),
    [
        ("cd a && rm -f b", "cautious"),
        ("make > a", "shell"),
        ("git REDACTED-token-0123456789ab", "redacted"),
        ("git log REDACTED-token-0123456789ab", None),
        ("echo rm -f b", None),
    ],
)
def test_what_replay_cannot_know(command, doubt, cli):
    text = 'prefix_rule(["zsh", "-lc"], "prompt")\nprefix_rule(["git", "push"], "forbidden")'
    [tried] = cli.json("check", policy_file(text, "a.rules"), "--try", command)["examples"]
    assert (tried["got"], tried["rule"]) == ("allow", None)
    assert doubt in tried["unsure"] if doubt else tried["unsure"] is None


def test_the_rules_in_force(home, project, monkeypatch):
    def rules():
        return [rule.text for rule in curt.load_policy("codex").rules]

    assert rules() == []
    (project / ".git").mkdir()
    for folder in (home, project, project / "api", project / "web"):
        (folder / ".codex" / "rules").mkdir(parents=True)
        name = "user" if folder == home else folder.name
        (folder / ".codex" / "rules" / "a.rules").write_text(f'prefix_rule(["{name}"])')
    monkeypatch.chdir(project / "api")
    assert rules() == ["allow user"]
    (home / ".codex/config.toml").write_text(f'[projects."{project}"]\ntrust_level = "trusted"')
    assert rules() == ["allow user", "allow shop", "allow api"]


@pytest.mark.parametrize(
    ("line", "kind", "words"),
    [
        ('prefix_rule(["git status"])', "no-effect", 'write ["git", "status"]'),
        ('prefix_rule(["npm", "*"])', "no-effect", "star"),
        ('prefix_rule(["CI=1", "npm"])', "no-effect", "sets a variable"),
        ('prefix_rule(["a", "&&", "b"])', "no-effect", "splits there"),
        ('prefix_rule(["bash", "-lc", "npm test"])', "no-effect", "splits this script"),
        ('prefix_rule(["mytool", "a"])', "no-effect", "overrules"),
        ('prefix_rule(["mytool"], "prompt")', "no-effect", "repeats"),
        ('prefix_rule(["curl"], "forbidden")', "escape", "curl 2>&1"),
        ('prefix_rule(["git", "reset"])', "accident", "git reset --hard"),
    ],
)
def test_check_finds(line, kind, words, cli):
    name = policy_file(f'prefix_rule(["mytool"], "prompt")\n{line}', "a.rules")
    [finding] = cli.json("check", name, status=1)["findings"]
    assert (finding["at"], finding["kind"]) == ("a.rules:2", kind)
    assert words in cli("check", name, status=1).stdout


def test_check_passes_sound_rules(cli):
    text = """
prefix_rule(["git", ["status", "reset"]])
prefix_rule(["git", "reset"], "prompt")
prefix_rule(["curl"], "forbidden")
prefix_rule([["bash", "zsh"], "-lc"], "prompt")
"""
    assert "No findings in 4 permission rules." in cli("check", policy_file(text, "a.rules")).stdout
