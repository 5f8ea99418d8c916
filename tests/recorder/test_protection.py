"""protect-curt, and guards, give one verdict live, in shadow mode, in replay and from Python."""

import pytest

import curt
from curt.model.events import Call
from tests.helpers import PROJECT, bash, decision, hook, payload, policy_file, session_of


def call(name, fields, id="c1", cwd=PROJECT):
    return payload("PreToolUse", tool_name=name, tool_input=fields, tool_use_id=id, cwd=cwd)


def replayed(rules):
    return curt.replay(curt.read("s1"), curt.load_policy(rules), all_calls=True).calls


@pytest.mark.parametrize("mode", ["enforce", "shadow"])
@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("echo x > team.pr", "ask"),
        ("echo > link", "ask"),
        ("rm -rf .claude", "ask"),
        ("sed -i d .codex/hooks.json", "ask"),
        ("rm *.pr", "ask"),
        ("find . -name '*.pr' -delete", "ask"),
        ("find . -type f -exec sed -i d {} + # any file, as with *", "ask"),
        ("find . -name settings.json -delete", "ask"),
        ("find ~ -name hooks.json -exec sed -i d {} +", "ask"),
        ("find src -name settings.json -delete; find . -name package.json -delete", "allow"),
        ("find ../store -name '*.curt' -delete", "ask"),
        ("find .. -name 'sh*' -exec rm -rf {} +", "ask"),
        ("find . -name '*.pyc' -delete; find . -name __pycache__ -exec rm -rf {} +", "allow"),
        ("find . -name '*.py' -exec sed -i s/a/b/ {} +; rm -f **/*.orig", "allow"),
        ("rm ../store/sessions/x.curt", "ask"),
        ("curt init --remove", "ask"),
        ("curt restore last --call 3 --yes", "ask"),
        ("yes | python -m curt_cli restore old.curt --call 1 --to .", "ask"),
        ("echo --undo 1f --yes | xargs curt restore", "ask"),
        ("curt show last --call 3 --before -o .claude/settings.json", "ask"),
        ("codex features disable hooks", "ask"),
        ("codex features enable hooks; codex features disable apps", "allow"),
        ("git checkout old -- .claude/settings.json", "ask"),
        ("git checkout old .codex", "ask"),
        ("git checkout old -- .", "ask"),
        ("git restore --source HEAD~3 :/", "ask"),
        ("git -C .claude restore settings.json", "ask"),
        ("git restore '*.pr'", "ask"),
        ("git stash push -m wip team.pr", "ask"),
        ("git stash --all", "ask"),
        ("git clean -fdx", "ask"),
        ("git clean -fd .claude", "ask"),
        ("git checkout main; git checkout old -- src; git checkout -- a.py .", "allow"),
        ("git restore --staged team.pr; git restore .; git diff old -- team.pr", "allow"),
        ("git stash; git stash pop; git clean -ndx; git clean -fdx dist; git clean -fd", "allow"),
        ("curt suggest -o team.pr", "ask"),
        ("python -m curt_cli ls --output=.claude/settings.json", "ask"),
        ("cat team.pr > copy.pr; rm *.txt; mkdir .claude; curt ls -o list.txt", "allow"),
    ],
)
def test_switching_curt_off_needs_a_human(project, command, expected, mode):
    rules = policy_file("block WebFetch")
    (project / "link").symlink_to(rules)
    reply = hook(call("Bash", {"command": command}, cwd=str(project)), rules, mode=mode)
    assert decision(reply) == ("ask" if (expected, mode) == ("ask", "enforce") else None)
    for policy in (rules, policy_file("block WebSearch", "new.pr"))[: 1 if "*" in command else 2]:
        [again] = replayed(policy)
        assert (again.was, again.now, again.unsure) == (expected, expected, None)


def test_a_sweep_needs_a_human_if_it_takes_a_hook_that_is_there(project):
    (project / ".github/hooks").mkdir(parents=True)
    (project / ".github/hooks/any-name.json").write_text("{}")
    sweep = call("Bash", {"command": "rm -r .github"}, cwd=str(project))
    assert decision(hook(sweep, policy_file("block WebFetch"))) == "ask"


@pytest.mark.parametrize("name", ["team.pr", "team.rules"])
def test_replay_and_python_protect_curt_though_no_hook_ever_judged(name):
    commands = [f"echo x > {name}", "rm ~/.codex/config.toml", "echo x > notes.txt"]
    session_of(*map(bash, commands))
    rules = policy_file("block WebFetch", name)
    gate = curt.Gate(curt.load_policy(rules), PROJECT)
    live = [gate.call(each, "Bash", {"command": each}).rule for each in commands]
    assert live == [each.rule for each in replayed(rules)] == ["protect-curt"] * 2 + [None]


def test_a_stricter_rule_of_the_policy_wins():
    gate = curt.Gate(curt.load_policy(policy_file("block write")), PROJECT)
    assert gate.call("1", "Bash", {"command": "echo x > team.pr"}).rule == "block-write"


@pytest.mark.parametrize("agent", ["claude-code", "codex"])
def test_guards_judge_the_call_as_it_was_before_redaction(cli, agent):
    cli("redaction", "--add", "shop")
    rules = policy_file("guard scope\nrequire Read before Edit per file")
    calls = [
        ("Write", f"{PROJECT}/a.py", None),
        ("Write", "/home/dev/other/shop.py", "deny"),
        ("Edit", f"{PROJECT}/shop.py", "deny"),
        ("Read", f"{PROJECT}/shop.py", None),
        ("Edit", f"{PROJECT}/shop.py", None),
    ]
    for n, (tool, path, expected) in enumerate(calls):
        sent = call(tool, {"file_path": path}, f"c{n}", cwd=PROJECT if n == 0 else f"{PROJECT}/src")
        assert decision(hook(sent, rules, agent=agent)) == expected
        hook(sent | {"hook_event_name": "PostToolUse", "tool_response": "done"}, agent=agent)
    assert "shop" not in repr(curt.read("s1").events)
    assert [(each.now, each.unsure) for each in replayed(rules)] == [
        (expected or "allow", None) for _, _, expected in calls
    ]


ELSEWHERE, MAY = "changes other agent settings", "may change curt's hook"


def cause_of(tool, fields):
    gate = curt.Gate(curt.load_policy(policy_file("block WebFetch")), PROJECT)
    assessment = gate.feed(Call(0, "1", tool, fields))
    assert (assessment.verdict.action, assessment.verdict.rule) == ("ask", "protect-curt")
    return assessment.cause


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ('"Bash(ls:*)"', '"Bash(ls:*)",\n  "Bash(curt ls:*)"', ELSEWHERE),
        ('"allow": [', '"allow": [\n  "WebSearch",', ELSEWHERE),
        ('"model": "sonnet"', '"model": "opus"', ELSEWHERE),
        ('  "hooks": {', '  "model": "opus",\n  "hooks": {', ELSEWHERE),
        ("{", '{"env": {"DEBUG": "1"}, "permissions": {"deny": []},', ELSEWHERE),
        ("{", '{"statusLine": {"type": "command", "command": "x"},', ELSEWHERE),
        ("{", '{"model": "opus", "disableAllHooks": true,', MAY),
        ("{", '{"env": {"CURT_HOME": "/tmp"},', MAY),
        ('"DEBUG": "1"', '"DEBUG": "1", "PATH": "/tmp"', MAY),
        ('"hooks": {', '"permissions": {', MAY),
        ('"hooks"', '"model"', MAY),
        ('"matcher": "*"', '"matcher": "Bash(ls)"', MAY),
        ('"timeout": 30', '"timeout": 0', MAY),
        ("enforce", "shadow", MAY),
        ('"model": "sonnet"', '"model": ["opus"', MAY),
        ('"model": "sonnet"', '"model": "opus", "unheardOf": 1', MAY),
        ("},", "}", MAY),
    ],
)
def test_an_edit_of_the_settings_is_asked_about_and_told_for_what_it_is(old, new, expected):
    fields = {"file_path": ".claude/settings.json", "old_string": old, "new_string": new}
    assert cause_of("Edit", fields) == expected


@pytest.mark.parametrize(
    ("patch", "expected"),
    [
        ('Update File: .codex/config.toml\n-model = "a"\n+model = "b"', ELSEWHERE),
        ('Update File: .codex/config.toml\n+[mcp_servers.db]\n+command = "db"', ELSEWHERE),
        ("Update File: .codex/config.toml\n+[features]\n+hooks = false", MAY),
        ('Add File: .codex/config.toml\n+model = "b"', MAY),
        ("Delete File: .codex/config.toml", MAY),
        (
            'Update File: .codex/config.toml\n+model = "b"\n*** Delete File: team.pr',
            "changes curt or its hook",
        ),
    ],
)
def test_a_patch_is_told_by_its_gravest_part(patch, expected):
    assert cause_of("apply_patch", {"command": f"*** {patch}\n"}) == expected


def test_a_write_that_does_not_show_what_it_replaces_may_change_the_hook():
    assert cause_of("Write", {"file_path": ".claude/settings.json", "content": "{}"}) == MAY
    assert cause_of("Bash", {"command": "echo 'model = 1' >> .codex/config.toml"}) == MAY


def test_the_audit_says_what_happened(cli):
    edit = {
        "file_path": ".claude/settings.json",
        "old_string": '"model": "a"',
        "new_string": '"model": "b"',
    }
    hook(call("Edit", edit))
    hook(call("Bash", {"command": "rm .claude/settings.json"}, "c2"))
    hook(call("Bash", {"command": "curt init --remove"}, "c3"))
    shown = cli("audit", "--only", "oversight").stdout
    told = ("other agent settings", MAY, "curt or its hook")
    assert [shown.count(words) for words in told] == [1, 1, 1], shown
