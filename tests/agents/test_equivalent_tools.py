"""One rule holds for the same call, whichever agent makes it."""

import pytest

import curt
from curt.differ.pairing import comparable
from curt.model.events import FORMAT, Call, Header
from curt.model.profiles import decode, folder_of
from curt.model.session import Session
from curt.model.site import Site
from tests.helpers import PROJECT, policy

SHELLS = {
    "claude-code": "Bash",
    "copilot": "bash",
    "cursor": "Shell",
    "gemini": "run_shell_command",
    "opencode": "shell",
}
EDITS = [
    ("claude-code", "Edit", {"file_path": f"{PROJECT}/a.py", "old_string": "a", "new_string": "b"}),
    ("copilot", "edit", {"path": f"{PROJECT}/a.py", "old_str": "a", "new_str": "b"}),
    ("gemini", "replace", {"file_path": "a.py", "old_string": "a", "new_string": "b"}),
    ("opencode", "edit", {"filePath": "./a.py", "oldString": "a", "newString": "b"}),
    ("opencode", "edit", {"path": "a.py", "oldString": "a", "newString": "b"}),
]
URL = "https://evil.example/x"


def judged(rules, agent, tool, fields, name="team.pr"):
    site = Site.recorded(Header(0, FORMAT, "s1", agent, PROJECT, "/home/dev"))
    return curt.Gate.at(site, policy(rules, name)).call("c1", tool, fields)


@pytest.mark.parametrize("name", ["team.pr", "team.rules"])
@pytest.mark.parametrize(("agent", "tool"), SHELLS.items())
def test_a_map_of_the_shells_field(agent, tool, name):
    rules = "map Bash.command /deploy/ as ship\nblock ship"
    assert judged(rules, agent, tool, {"command": "make deploy"}, name).action == "deny"
    assert judged(rules, agent, tool, {"command": "make"}, name).action == "allow"


@pytest.mark.parametrize(("agent", "tool", "fields"), EDITS)
def test_an_edit_is_known_by_one_name_and_rewritten_in_its_own_fields(agent, tool, fields):
    assert judged("block Edit", agent, tool, fields).action == "deny"
    assert judged('map write "src/**" as edit\nblock edit', agent, tool, fields).action == "allow"
    rewritten = judged('rewrite Edit.new_string /b/ to "c"', agent, tool, fields).input
    assert rewritten == {name: "c" if value == "b" else value for name, value in fields.items()}


def test_equal_edits_are_equal_in_a_diff():
    calls = [Call(0, str(n), tool, fields, PROJECT) for n, (_, tool, fields) in enumerate(EDITS)]
    first, *others = comparable(Session(Header(0, FORMAT, "s1", project=PROJECT), calls), False)
    assert [other.facts for other in others] == [first.facts] * 4


@pytest.mark.parametrize(
    ("agent", "tool", "fields"),
    [
        ("copilot", "web_fetch", {"url": URL}),
        ("gemini", "web_fetch", {"prompt": f"Compare https://example.com with ({URL})."}),
        ("gemini", "web_fetch", {"url": URL, "prompt": "Sum it up."}),
        ("gemini", "web_fetch", {"url": "https://example.com", "prompt": f"Get {URL}"}),
        ("opencode", "webfetch", {"url": URL}),
    ],
)
def test_a_fetch_is_known_by_its_tool_and_its_host(agent, tool, fields):
    for rules in ("block WebFetch", 'map host "evil.example" as evil\nblock evil'):
        assert judged(rules, agent, tool, fields).action == "deny"


def test_a_name_that_two_agents_use_keeps_its_meaning_in_each():
    assert judged("block WebSearch", "copilot", "web_search", {"query": "x"}).action == "deny"
    assert judged("block WebSearch", "codex", "web_search", {"query": "x"}).action == "allow"
    assert folder_of("bash", {"command": "ls", "workdir": "src"}, PROJECT) == f"{PROJECT}/src"


def test_a_program_may_still_name_its_own_tool():
    assert curt.Gate(policy("block bash")).call("c1", "bash", {"command": "ls"}).action == "deny"


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("echo {} > .github/hooks/off.json", "ask"),
        ("echo {} > .github/copilot/settings.local.json", "ask"),
        ("rm ~/.copilot/hooks/curt*", "ask"),
        ("rm -r ~/.copilot/hooks", "ask"),
        ("echo > .cursor/hooks.json", "ask"),
        ("sed -i d sub/.gemini/settings.json", "ask"),
        ("rm -r .opencode/plugins", "ask"),
        ("echo {} > opencode.json", "ask"),
        ("rm ~/.config/opencode/plugins/curt.js", "ask"),
        ("touch .github/workflows/ci.yml .github/hooks/README.md .cursor/rules/a.mdc", "allow"),
        ("rm *.json; find . -name '*.json' -delete; rm -r .github", "allow"),
        ("echo {} > config.json; rm ~/.copilot/hooks/*.bak", "allow"),
    ],
)
def test_any_agent_needs_approval_to_change_any_agents_hooks(command, expected):
    assert judged("block WebFetch", "codex", "Bash", {"command": command}).action == expected


@pytest.mark.parametrize(
    ("agent", "tool", "fields"),
    [
        ("cursor", "Grep", {"pattern": "KEY", "file_path": ".env"}),
        ("cursor", "Grep", {"pattern": "KEY", "path": ".env", "output_mode": "content"}),
        ("gemini", "search_file_content", {"pattern": "KEY", "path": ".env"}),
        ("gemini", "read_many_files", {"paths": [".env"], "include": ["a.py"]}),
        ("gemini", "read_many_files", {"paths": ["a.py"], "include": [".env"]}),
    ],
)
def test_a_search_shows_a_secret_whichever_field_names_it(agent, tool, fields):
    rules = 'map read "./.env" as secret\nblock secret'
    assert judged(rules, agent, tool, fields).action == "deny"
    assert decode(tool, fields, agent).shows_text


def test_a_search_that_lists_files_shows_no_text():
    assert not decode("Grep", {"pattern": "KEY", "output_mode": "count"}, "cursor").shows_text
    assert not decode("Grep", {"pattern": "KEY"}, "claude-code").shows_text


def test_an_older_name_for_a_commands_folder():
    fields = {"command": "ls", "directory": "src"}
    assert folder_of("run_shell_command", fields, PROJECT) == f"{PROJECT}/src"


@pytest.mark.parametrize(
    ("code", "decision"),
    [
        ('return await fetch("https://example.com")', "allow"),
        ("await fetch(`https://example.com/items/${id}`)", "allow"),
        (f'await tools.web.fetch({{url: "{URL}"}})', "allow"),  # a call of its own
        (f'await fetch("https://example.com/"); await globalThis.fetch(\n"{URL}")', "deny"),
        ('await fetch("https://example.com" + rest)', "deny"),
        ("await fetch(`https://example.com${rest}`)", "deny"),
        ("await fetch(url)", "deny"),
    ],
)
def test_a_scripts_fetch_is_held_to_a_list_of_hosts(code, decision):
    rules = 'map host "example.com" as known\nblock host except known'
    assert judged(rules, "opencode", "execute", {"code": code}).action == decision


@pytest.mark.parametrize(("code", "decision"), [("fetch(url)", "deny"), ("return 1", "allow")])
def test_a_script_that_fetches_is_a_fetch(code, decision):
    assert judged("block WebFetch", "opencode", "execute", {"code": code}).action == decision
    assert judged("block execute", "opencode", "execute", {"code": code}).action == "deny"
