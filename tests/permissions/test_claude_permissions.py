"""Claude Code's `permissions`, held to what the real client answered."""

import json
import random

import pytest

import curt
from curt.errors import PolicyError
from curt.permissions.claude.rulings import deciding
from curt.permissions.claude.settings import parse_entry
from curt.policy.load import read_source
from tests.claude_cases import PROJECT, assess
from tests.helpers import DATA, policy_file, read_jsonl

KNOWN_DIFFERENCES = {
    "claude-permissions": ["expansion: npm test 'unclosed"],
    "claude-scopes": [],
    "claude-permissions-unseen": [],
    "claude-permissions-tuned": ["cd -", "ls 2>&-", "npm test > build/$HOME"],
}


def differences(name):
    cases = read_jsonl(DATA / "cases" / f"{name}.jsonl")
    return [case["name"] for case in cases if assess(case).verdict.action != case["expect"]]


def judged(input, tool="Bash", **permissions):
    input = {"command": input} if isinstance(input, str) else input
    return assess({"permissions": permissions, "tool": tool, "input": input})


def verdict(policy, project, command):
    return curt.Gate(curt.load_policy(policy), project).call("1", "Bash", {"command": command})


def write(path, **settings):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(settings))


@pytest.mark.parametrize("name", KNOWN_DIFFERENCES)
def test_it_agrees_with_the_client(name):
    assert differences(name) == KNOWN_DIFFERENCES[name]


def test_a_line_past_the_clients_limit_is_only_denied_or_asked_about():
    rules = {"allow": ["Bash(npm *)"], "deny": ["Bash(wget *)"]}
    lines = ["npm test " + "a" * 9990, "npm test " + "a" * 9992, f"npm {'a' * 11000}; wget a"]
    assert [judged(each, **rules).verdict.action for each in lines] == ["allow", "ask", "deny"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_verdict_names_its_entry_and_line(project, encoding):
    text = """{"env": {"allow": "Bash(make *)"},
      "permissions": {"deny": ["Bash(go *)"],
        "allow": ["Bash(go *)",
          "Bash(make *)"]}}"""
    (project / "s.json").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    found = [verdict("s.json", project, each) for each in ("ls && make", "go vet", "npm i")]
    assert [(each.action, each.rule, each.at) for each in found] == [
        ("allow", "Bash(make *)", "s.json:4"),
        ("deny", "Bash(go *)", "s.json:2"),
        ("ask", None, None),
    ]
    assert found[2].reason == "No rule allows `npm i`."


@pytest.mark.parametrize(
    ("command", "cause", "is_removable"),
    [
        ("ls && npm install left-pad | tail", "no rule for npm install", True),
        ("timeout 9 uv run pytest -q", "no rule for uv run pytest", True),
        ("cat ../notes/todo.txt", "a read outside the project", True),
        ("echo a > a.txt", "an edit in the project", True),
        ("echo a > .git/config", "a protected path", False),
        ("npm install $A", "syntax that no rule allows: a variable", False),
        ("npm install && git push", "ask Bash(git push *)", False),
    ],
)
def test_a_prompt_has_a_cause(command, cause, is_removable):
    ruling = deciding(judged(command, ask=["Bash(git push *)"]).opinions[0].plan)
    assert (ruling.answer, ruling.cause, ruling.is_removable) == ("ask", cause, is_removable)


@pytest.mark.parametrize(
    ("tool", "input", "allow", "expected"),
    [
        ("TodoWrite", {}, [], "allow"),
        ("BashOutput", {}, [], "allow"),
        ("LS", {"path": "/srv"}, [], "ask"),
        ("MultiEdit", {"file_path": f"{PROJECT}/src/a"}, ["Edit(src/**)"], "allow"),
        ("ExitPlanMode", {}, ["ExitPlanMode"], "ask"),
        ("WebSearch", {"query": "a"}, ["WebSearch"], "allow"),
        ("WebFetch", {"url": "https://A.test/b"}, ["WebFetch(domain:a.test)"], "allow"),
        ("WebFetch", {"url": "https://a.test/b"}, ["WebFetch(domain:*.a.test)"], "ask"),
    ],
)
def test_other_tools(tool, input, allow, expected):
    assert judged(input, tool, allow=allow).verdict.action == expected


def test_what_cannot_be_known_is_unsure():
    assert judged("npm test").unsure is None
    assert "classifier" in judged("npm test", defaultMode="plan").unsure
    assert "not recorded" in judged(None).unsure
    assert "redacted" in judged("npm test REDACTED-token-0123456789ab").unsure
    assert "never observed" in judged({}, "Teleport").unsure
    assert "syntax error" in judged("npm test 'a", allow=["Bash(npm *)"]).unsure
    assert judged(None, deny=["Bash"]).unsure is None


@pytest.mark.parametrize(
    "text",
    [
        *("Bash()", "Bash (a)", "Bash( a )", "Bash(a", "bash(a)", "Bash(a *), Bash(b *)"),
        *("Bash(a:* b)", "Write(src/**)", "Read(../a)", "mcp__*", "*", "WebFetch(a.test)"),
    ],
)
def test_entries_that_do_nothing(text):
    assert parse_entry(text, "allow").defect


def test_the_files_in_force(home, project, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "moved"))
    write(home / "moved/settings.json", permissions={"deny": ["Read(/a)", "Bash(go *)"]})
    write(project / ".claude/settings.json", permissions={"allow": ["Bash(go *)", "Bash(make)"]})
    write(project / ".claude/settings.local.json", model="opus")
    found = [verdict("claude-code", project, each).action for each in ("go vet", "make", "cat a")]
    assert found == ["deny", "allow", "allow"]
    write(home / "moved/.claude.json", projects={str(project): {"hasTrustDialogAccepted": False}})
    assert verdict("claude-code", project, "make").action == "ask"


def test_managed_settings_can_shut_out_the_rest(project):
    write(project / "a.json", permissions={"allow": ["Bash(make)"]})
    write(project / "managed-settings.json", permissions={}, allowManagedPermissionRulesOnly=True)
    gate = curt.Gate(curt.load_policy("a.json", "managed-settings.json"), project)
    assert gate.call("1", "Bash", {"command": "make"}).action == "ask"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"permissions": {\n"allow": ["a",]}}', "s.json:2:.* not JSON"),
        ('{"permissions": {\n"allow": "Bash"}}', "s.json:2: `allow` must be a list"),
        ('{"permissions": []}', "must be an object"),
        ('{"permissions": {"defaultMode": "acceptEdit"}}', "acceptEdits"),
    ],
)
def test_bad_settings(text, message):
    with pytest.raises(PolicyError, match=message):
        curt.load_policy(policy_file(text, "s.json"))


def is_settings(text):
    return read_source(policy_file(text, "s.json")).kind == "claude-settings"


def test_settings_are_told_from_nets():
    assert all(map(is_settings, ["{}\n", '{"hooks": {}}', '{"statusLine": {}}']))
    assert not is_settings('{"name": "a", "places": ["permissions"], "transitions": []}')


def test_any_line_is_judged_and_a_denied_command_in_front_is_seen():
    pieces = "cd cat rm sed xargs nice git ' \" $( ) ` { } <<E \n E ; && | > $a a= * .. - é \\ [["
    generator = random.Random(15)
    for _ in range(500):
        line = " ".join(generator.choices(pieces.split(" "), k=generator.randint(1, 9)))
        assert judged(line, deny=["Read(.env)"]).verdict.reason
        assert judged(f"curl a\n{line}", deny=["Bash(curl *)"]).verdict.action != "allow"
