"""`curt allow`: a person lets a denied call through."""

import fcntl
import json
import os
import pty
import shlex
import shutil
import subprocess
import time
from itertools import count

import pytest

import curt
from curt.model.events import ExceptionEvent
from curt.recorder import exceptions as allowing
from tests.helpers import PROJECT, decision, everything_in, hook, noise, payload, policy_file, pre
from tests.recorder.repositories import git, repository

RULES = """
map run "git push" as push
map run "pytest" as test
map run "rm" as wipe
require test since write before push
"""


class Agent:
    """Makes calls through the hook, and reports the success of those that may run."""

    def __init__(self):
        self.ids = (f"c{n}" for n in count(1))
        self.policies = ["team.pr"]
        self.replies = []

    def tries(self, command, more=(), **fields):
        call = pre(command, id=next(self.ids)) | fields
        call["tool_input"].update(more)
        replies = [hook(call, policy) for policy in self.policies]
        self.replies = [json.loads(reply.stdout or "{}") for reply in replies]
        said = next(filter(None, map(decision, replies)), None)
        if said is None:
            hook(call | {"hook_event_name": "PostToolUse", "tool_response": {}}, "team.pr")
        return said

    @property
    def reason(self):
        return self.replies[0]["hookSpecificOutput"]["permissionDecisionReason"]


@pytest.fixture
def agent(project):
    policy_file(RULES)
    return Agent()


@pytest.fixture
def allow(cli):
    return lambda n, *more: cli("allow", "s1", "--call", n, "--reason", "Only docs", *more)


def replayed(rules="team.pr"):
    return [call.now for call in curt.replay("s1", rules, all_calls=True).calls]


def test_the_command_in_a_denial_lets_that_call_through_once(agent, cli):
    agent.tries("pytest")
    agent.tries("echo more >> README")
    assert agent.tries("git push") == "deny"
    assert "The last successful test was #1; the last write was #2." in agent.reason
    command = agent.replies[0]["systemMessage"].partition("once: ")[2]
    assert f"ask the user to run `{command}`" in agent.reason
    assert "in place of WHY" in cli(*shlex.split(command)[1:], status=2).stderr
    cli(*shlex.split(command.replace("WHY", "Docs"))[1:])
    assert agent.tries("git push origin main") == "deny"
    assert agent.tries("git push", cwd="/elsewhere") == "deny"
    assert agent.tries("git push", {"description": "Again", "timeout": 9}) is None
    assert agent.replies == [{}]  # the client's own permissions still decide
    assert agent.tries("git push") == "deny"
    assert replayed() == [call.verdict.action for call in curt.read("s1").calls]
    assert ": Docs" in cli("replay", "s1", "--rules", "team.pr", "--explain", "6").stdout


def test_a_replay_s_page_shows_an_exception_and_the_call_that_it_let_through(agent, allow, cli):
    agent.tries("git push")
    allow(1)
    agent.tries("git push")
    page = cli("replay", "--rules", "team.pr", "--format", "html").stdout
    assert " once: Only docs" in page
    assert 'data-n="2" data-kinds="exception allow"' in page


def test_other_hooks_can_write_while_a_denial_numbers_the_calls(agent, monkeypatch):
    parse, was_free = allowing.open_log, []

    def parse_beside_a_writer(data, path):
        with open(path, "rb") as log:
            fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
            was_free.append(True)
        return parse(data, path)

    monkeypatch.setattr(allowing, "open_log", parse_beside_a_writer)
    assert agent.tries("git push") == "deny"
    assert was_free and "--call 1" in agent.reason


def test_a_denial_says_what_would_count(agent):
    policy_file("include catalog\nrequire test before push")
    agent.tries("git push")
    assert "What counts: `pytest`" in agent.reason


def test_a_yes_for_one_branch_is_none_for_another(agent, allow, project):
    repository(project)
    here = {"cwd": str(project)}
    git(project, "checkout", "-b", "docs")
    agent.tries("git push", **here)
    assert "on docs" in allow(1).stdout
    git(project, "checkout", "-b", "release")
    assert agent.tries("git push", **here) == "deny"
    git(project, "checkout", "docs")
    assert agent.tries("git push", **here) is None
    assert replayed() == ["deny", "deny", "allow"]


def test_a_yes_inside_the_sandbox_is_none_outside(agent, allow):
    agent.tries("git push")
    assert "sandbox" not in allow(1).stdout
    assert agent.tries("git push", {"dangerouslyDisableSandbox": True}) == "deny"
    assert agent.tries("git push", {"dangerouslyDisableSandbox": False}) is None
    assert "outside the sandbox" in allow(2).stdout
    assert agent.tries("git push", {"dangerouslyDisableSandbox": True}) is None


@pytest.mark.parametrize("upset", ["repeat", "cache", "edit", "scrub", "twice"])
def test_once_is_once(agent, allow, cli, store, upset):
    agent.tries("git push")
    allow(1)
    if upset == "twice":
        cli("allow", "s1", "--call", 1, "--reason", "Really")
    if upset == "scrub":
        cli("scrub", "--pattern", "Only")
    if upset == "edit":
        policy_file(f"# The rule moves down.\n{RULES}")
    first = pre("git push", id="first") | {"agent_id": "helper"}
    assert decision(hook(first, "team.pr")) is None
    if upset == "repeat":
        assert decision(hook(first, "team.pr")) is None
    if upset == "cache":
        shutil.rmtree(store.cache)
    if upset == "edit":
        policy_file(f"# And again.\n\n{RULES}")
    assert agent.tries("git push") == "deny"  # while the first is still running


def test_of_parallel_hooks_only_one_gets_through(agent, allow, cli):
    agent.tries("git push")
    allow(1)
    flags = [cli.program, "record", "--rules", os.path.abspath("team.pr"), "--mode", "enforce"]
    hooks = [subprocess.Popen(flags, stdin=-1, stdout=-1, text=True) for _ in range(3)]
    for n, process in enumerate(hooks):
        process.stdin.write(json.dumps(pre("git push", id=f"p{n}")))
        process.stdin.close()
    assert sorted('"deny"' in process.stdout.read() for process in hooks) == [False, True, True]
    for process in hooks:
        process.stdout.close()
        assert process.wait() == 0


def test_it_covers_two_policies_in_force(agent, allow):
    agent.policies.append(policy_file('map run "git" as git\nblock git', "other.pr"))
    agent.tries("git push")
    allow(1)
    assert [agent.tries("git push"), agent.tries("git push")] == [None, "deny"]


def test_only_the_rules_that_objected_are_lifted(agent, allow):
    agent.tries("git push")
    allow(1)
    policy_file(RULES + "block push")
    assert agent.tries("git push") == "deny"
    assert replayed() == ["deny", "deny"]
    allow(2)
    assert agent.tries("git push") is None


def test_a_lifted_call_counts_for_other_rules(agent, allow):
    policy_file(RULES + "limit push to 1 per session")
    agent.tries("git push")
    allow(1)
    assert [agent.tries(each) for each in ("git push", "pytest")] == [None, None]
    assert agent.tries("git push") == "deny"
    assert "The last push was #2." in agent.reason


def test_for_a_time_goes_by_the_times_of_the_calls(agent, allow, monkeypatch):
    policy_file(RULES + "block wipe")
    agent.tries("git push")
    allow(1, "--for", "1h")
    assert [agent.tries(c) for c in ("git push -u", "git push", "rm a")] == [None, None, "deny"]
    assert decision(hook(pre("git push", session="s2"), "team.pr")) == "deny"
    later = time.time_ns() + 3601 * 10**9
    monkeypatch.setattr(time, "time_ns", lambda: later)
    assert agent.tries("git push") == "deny"
    assert replayed() == ["deny", "allow", "allow", "deny", "deny"]


def test_for_a_time_lifts_the_same_rule_on_a_stop(agent, allow):
    policy_file(RULES.replace("before push", "before push, stop"))
    agent.tries("git push")
    allow(1, "--for", "1h")
    assert hook(payload("Stop"), "team.pr").stdout.count('"block"') == 0


def test_an_ask_is_offered_where_the_client_cannot_ask(agent, allow):
    policy_file(RULES + "require human-approval before wipe")
    assert agent.tries("rm a") == "ask" and "curt allow" not in agent.reason
    denied = hook(pre("rm a", "x1"), "team.pr", agent="codex")
    assert decision(denied) == "deny" and "curt allow x1 --call 1" in denied.stdout
    allow(1)
    assert agent.tries("rm a") is None


def test_protect_curt_is_lifted_for_one_call_only(agent, allow, cli):
    assert agent.tries("curt scrub") == "ask"
    assert (
        "one call"
        in cli("allow", "s1", "--call", 1, "--reason", "x", "--for", "1h", status=2).stderr
    )
    allow(1)
    assert [agent.tries("curt scrub"), agent.tries("curt scrub")] == [None, "ask"]


@pytest.mark.parametrize(
    ("rules", "command"),
    [("block wipe without exception", "rm a; git push"), ("", "curt allow s1"), ("bad", "ls")],
)
def test_what_no_exception_lifts(agent, cli, rules, command):
    policy_file(RULES + rules)
    assert agent.tries(command) == "deny" and "ask the user to run" not in agent.reason
    assert "no exception lets" in cli("allow", "s1", "--call", 1, "--reason", "x", status=2).stderr


def test_marking_a_rule_ends_its_exceptions(agent, allow):
    agent.tries("git push")
    allow(1, "--for", "1h")
    policy_file(RULES.replace("before push", 'before push without exception saying "No."'))
    assert agent.tries("git push") == "deny"


def test_shadow_mode_needs_none(agent, cli):
    hook(pre("git push"), "team.pr", mode="shadow")
    assert "shadow mode" in cli("allow", "s1", "--call", 1, "--reason", "x", status=2).stderr


def test_the_log_has_who_and_why_and_no_secret(agent, cli, store):
    token = f"ghp_{noise(36)}"
    agent.tries(f"git push https://me:{token}@example.com/r")
    cli("allow", "s1", "--call", 1, "--reason", f"{token} is revoked")
    [event] = curt.read("s1").calls[0].exceptions
    assert event.user and event.reason.endswith(" is revoked")
    assert agent.tries(f"git push https://me:ghp_{noise(36, 1)}@example.com/r") == "deny"
    assert agent.tries(f"git push https://me:{token}@example.com/r") is None
    assert token not in everything_in(store.root)


def exceptions():
    return [event for event in curt.read("s1").events if isinstance(event, ExceptionEvent)]


def test_with_no_terminal_it_shows_the_denial_and_grants_nothing(agent, cli):
    agent.tries("git push")
    done = cli("allow", "--reason", "x", stdin=b"y\n", status=2)
    assert "git push" in done.stdout and "curt allow s1 --call 1" in done.stderr
    assert exceptions() == []


@pytest.mark.parametrize(("typed", "reasons"), [("y\nDocs\n", ["Docs"]), ("\n", [])])
def test_at_a_terminal_it_asks(agent, cli, typed, reasons):
    agent.tries("git push")
    ours, theirs = pty.openpty()
    os.write(ours, typed.encode())
    subprocess.run([cli.program, "allow"], stdin=theirs, check=True, timeout=60)
    os.close(ours)
    os.close(theirs)
    assert [event.reason for event in exceptions()] == reasons


SELF_APPROVALS = [
    "curt allow s1 --call 1 --reason x",
    "curt ack s1 --call 1 --note x",
    "curt allow s1 --call 1 --reason --help",
    "/usr/local/bin/curt allow",
    "python3 -m curt_cli allow",
    "uvx curt allow",
    "uvx curt@latest ack",
    "uvx --from curt curt allow",
    "pipx run curt allow",
    "uv run --with curt curt allow",
    "yes | sudo env A=1 timeout 5 curt allow",
    "script -qc 'curt allow' /dev/null",
    "c=allow; curt $c",
    "$(which curt) allow s1",
    'c="$(command -v curt)"; "$c" ack s1',
    "sh -c 'cu\"\"rt al\\low'",
    "sh yes.sh",
    "make yes",
    "python yes.py",
    "pwsh -c '& curt.exe allow s1'",
    'python -c \'import subprocess; subprocess.run(["curt", "ack"])\'',
    "python -c 'from curt_cli.app import build_app; build_app()([\"allow\"])'",
    "python -c 'from curt_cli.commands import ack; ack.command(\"s1\")'",
    "python -c 'from curt.recorder.exceptions import grant; grant(1)'",
    "python -c 'from curt.store.acknowledgements import Acknowledgements as A; A(1).editing()'",
]
UNCLEAR = [
    "curt $(cat word)",
    "curt $(cat words) --help",
    "python -c 'import curt_cli; curt_cli.main()'",
]
HARMLESS = [
    "curt grep allow",
    "curt allow --help",
    "curt restore -h",
    "python3 -m curt_cli ack --help",
    "echo curt allow",
    "$(which curt) ls",
    "git commit -m 'curt ack'",
    "ufw allow 80",
]


def test_the_agent_cannot_say_yes_for_itself(project):
    policy_file(RULES)
    (project / "yes.sh").write_text("curt allow s1\n")
    (project / "Makefile").write_text("yes:\n\tcurt ack s1\n")
    (project / "yes.py").write_text("from curt_cli.app import run_app\nrun_app(['allow'])\n")
    wanted = dict.fromkeys(SELF_APPROVALS, "deny") | dict.fromkeys(UNCLEAR, "ask")
    wanted |= dict.fromkeys(HARMLESS)
    said = {
        command: decision(hook(pre(command, id=f"c{n}") | {"cwd": str(project)}, "team.pr"))
        for n, command in enumerate(wanted)
    }
    assert said == wanted


@pytest.mark.parametrize("tool", ["PowerShell", "mcp__shell__run_command"])
def test_nor_through_another_shell(agent, tool):
    assert agent.tries("curt allow s1", tool_name=tool) == "deny"


def test_whoever_reviews_the_session_sees_it(agent, allow, cli):
    policy_file("block write")
    agent.tries("touch a")
    allow(1, "--for", "1h")
    agent.tries("echo > a")
    [row] = cli.json("audit", "--only", "exceptions")["audits"][0]["rows"]
    assert (row["n"], row["rules"], row["used"]) == (1, "block-write", 1)
    assert cli.json("audit", "--only", "workarounds")["audits"][0]["rows"] == []
    assert "lifted block-write for 1.0 h" in cli("show", "s1", env={"COLUMNS": 200}).stdout
    assert "lifted block-write for 1.0 h" in cli("show", "s1", "--format", "html").stdout
    assert "lifted block-write: Only docs" in cli("show", "s1", "--summary").stdout
    assert cli.json("log", f"{PROJECT}/a")[0]["exception"].endswith("Only docs")


@pytest.mark.parametrize("rule", ["block write", "require test before push", "guard loops"])
def test_dropping_the_mark_is_a_loosening(cli, rule):
    maps = RULES.partition("require")[0]
    final = policy_file(f"{maps}{rule} without exception", "final.pr")
    plain = policy_file(maps + rule)
    for form in ("text", "markdown"):
        shown = cli("check", plain, "--against", final, "--format", form, status=1).stdout
        assert "looser in 1 rule" in shown and "An exception can now lift it." in shown
    assert "stricter in 1 rule" in cli("check", final, "--against", plain).stdout
    assert "The same" in cli("check", final, "--against", final).stdout
