"""Rules on hosts. tests/actions/test_hosts.py holds which hosts a call has."""

import pytest

import curt
from curt.actions.request import Request
from curt.errors import PolicyError
from curt.model.site import Site
from curt.permissions.check import check
from tests.helpers import PROJECT, bash, policy, policy_file, session_of

KNOWN = 'map host "GitHub.com.", "*.{github,gh}.com", "[::1]" except "gist.*" as known\n'
ALLOW_LIST = KNOWN + "block host except known"
TOKEN = "ghp_" + "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8cF0hJ2kL4"


def verdict(text, command):
    return curt.Gate(policy(text), PROJECT).call("c", "Bash", {"command": command})


@pytest.mark.parametrize(
    ("text", "command", "action"),
    [
        (ALLOW_LIST, "curl github.com a.b.github.com/$x 'http://[0::1]'", "allow"),
        (ALLOW_LIST, "curl gist.github.com", "deny"),
        (ALLOW_LIST, "curl github.com.evil.example", "deny"),
        (ALLOW_LIST, "curl notgithub.com", "deny"),
        ('map host "*" as any\nblock host except any', 'curl "$URL"', "deny"),
        ('map run "ssh" as ssh\nmap host "db*" by ssh as db\nblock db', "ssh db1", "deny"),
        ('map run "ssh" as ssh\nmap host "db*" by ssh as db\nblock db', "curl db1", "allow"),
        ("block * except Bash, shell", "curl a.example", "allow"),
        ("limit * to 2 per session", "curl a.example b.example", "allow"),
        ('map run "dig" as host\nblock host', "curl a.example", "allow"),
        ("map host.name x as y\nblock y", "curl x", "allow"),
        ("map host, read as input\nblock input", "curl a.example", "deny"),
    ],
)
def test_verdicts(text, command, action):
    assert verdict(text, command).action == action


def test_the_reason_names_the_host_but_no_secret():
    assert "The host is b.example." in verdict(ALLOW_LIST, "curl github.com b.example").reason
    assert "cannot be told" in verdict(ALLOW_LIST, "curl $URL").reason
    site = Site.of(PROJECT)
    stored = Request("Bash", {"command": "curl REDACTED-token-0123456789ab.example"}, site)
    raw = Request("Bash", {"command": f"curl {TOKEN}.example"}, site, stored=stored)
    [file] = policy(ALLOW_LIST).files
    assert [step.note for step in file.steps(raw, file.tags(raw))] == [""]


def test_replay_is_unsure_of_a_host_that_it_cannot_see():
    commands = ["curl $URL", f"curl {TOKEN}.example", 'eval "$x"', "curl a.example/$x"]
    session = session_of(*map(bash, commands))
    replay = curt.replay(session, policy(KNOWN + "block known"), all_calls=True)
    assert [bool(call.unsure) for call in replay.calls] == [True, True, True, False]


def test_names_stored_before_hosts_were_actions_still_apply():
    rules = policy('map run "curl" matching /ghp_/ as leak\nblock leak')
    command = "curl -u REDACTED-token-0123456789ab a.example; ls"
    request = Request("Bash", {"command": command}, Site.of(PROJECT))
    match = rules.match(request, [[["Bash"], ["shell", "leak"], ["shell"]]])
    assert match.tags == [[["Bash"], ["shell", "leak"], ["host"], ["shell"]]]


@pytest.mark.parametrize(
    ("glob", "hint"),
    [
        ('"https://github.com/me/*"', 'write "github.com"'),
        ('"localhost:3000"', 'write "localhost"'),
        ('"git@github.com"', 'write "github.com"'),
        ('".github.com"', 'write "*.github.com"'),
        ('"10.0.0.0/8"', "10.0.0.*"),
        ('"a.com, b.com"', '"a.example", "b.example"'),
        ('""', "subdomains"),
        ("github.com", 'map host "GLOB"'),
    ],
)
def test_a_mistake_has_a_place_and_a_hint(glob, hint):
    with pytest.raises(PolicyError) as caught:
        policy(f"\nmap host {glob} as known")
    assert caught.value.line == 2
    assert hint in caught.value.hint


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("block host except known", None),
        ("block host except kn*", None),
        ("block shell except known", "`known` names hosts, and `shell` never is one"),
        ("block host except known, shell", "no host is ever `shell`"),
        ("block kn*", "no glob fits a host"),
        ('map run "dig" as host\nblock host, known', "this map hides the built-in name `host`"),
        ("block host\nwarn known", "this rule can never fire: team.pr:2 always denies `known`"),
    ],
)
def test_findings(text, message):
    report, _ = check([policy_file(KNOWN + text)])
    assert [each.message for each in report.findings] == ([message] if message else [])
