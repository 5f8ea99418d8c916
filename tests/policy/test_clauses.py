"""`between`, `else`, `on branch`, `in subagent` and `call`. test_model.py holds their nets."""

import pytest

import curt
from curt.permissions.check import check
from tests.helpers import PROJECT, bash, policy, policy_file, session_of

PROTECTED = 'include catalog\nblock commit, push on branch "main", "release/*"'


def gate_for(text):
    return curt.Gate(policy(text), PROJECT)


def run(gate, command, id="c", **facts):
    return gate.call(id, "Bash", {"command": command}, **facts)


@pytest.mark.parametrize(
    ("branch", "command", "action"),
    [
        ("main", "git push", "deny"),
        ("main", "git push -u origin", "deny"),
        ("main", "git push origin HEAD", "deny"),
        ("main", 'git push origin "$(git branch --show-current)"', "deny"),
        ("main", "git push origin fix", "allow"),
        ("main", "git push origin main:fix", "allow"),
        ("main", "git push --tags", "allow"),
        ("main", "git push origin tag main", "allow"),
        ("main", "git push origin refs/tags/v1", "allow"),
        ("main", "git push origin $target", "allow"),
        ("fix", "git push", "allow"),
        ("fix", "git push origin HEAD:main", "deny"),
        ("fix", "git push origin +fix:refs/heads/main", "deny"),
        ("fix", "git push origin fix release/1.2/rc", "deny"),
        ("fix", "git push origin --delete main", "deny"),
        ("fix", "git push origin :main", "deny"),
        ("fix", "git push -o main origin fix", "allow"),
        ("fix", "git push --all", "deny"),
        ("fix", "git push origin 'refs/heads/*:refs/heads/*'", "deny"),
        ("fix", "b=main; git push origin $b", "deny"),
        (None, "git push origin main", "deny"),
        (None, "git push", "allow"),
        ("mainline", "git commit -m x", "allow"),
        ("main", "cd api && git commit -m x", "deny"),
        ("main", "git -C ../other commit -m x", "allow"),
        ("main", "cd $(mktemp -d) && git init && git commit -m x", "allow"),
        ("main", "ssh build git commit -m x", "allow"),
        ("main", "cd .claude/worktrees/a && git commit -m x", "allow"),
        ("fix", "git switch main && git commit -m x", "deny"),
        ("fix", "git checkout main; git merge fix; git push", "deny"),
        ("fix", "git checkout release/1.2 && git push", "deny"),
        ("fix", "git checkout -t origin/main && git push", "deny"),
        ("fix", "git -c core.pager=cat switch main && git commit -m x", "deny"),
        ("fix", "git checkout main -- a.py && git commit -m x", "allow"),
        ("fix", "git commit -m x && git switch main", "allow"),
        ("fix", "git -C ../other switch main && git commit -m x", "allow"),
        ("fix", "git switch main && git pull && git switch - && git push", "allow"),
        ("fix", "git branch -M main && git push", "deny"),
        ("main", "git switch fix && git commit -m x", "allow"),
        ("main", "git switch fix; git commit -m x", "deny"),
        ("main", "git checkout -qb fix\ngit commit -m x\ngit push -u origin HEAD", "allow"),
        ("main", "git switch fix || git switch -c fix; git commit -m x", "allow"),
        ("main", "git checkout a.py && git commit -m x", "deny"),
        ("main", "git checkout . && git commit -m x", "deny"),
        ("main", "git switch --detach && git commit -m x", "allow"),
        ("main", "gh pr checkout 12 && git push", "allow"),
    ],
)
def test_the_branch_that_an_action_is_on(branch, command, action):
    assert run(gate_for(PROTECTED), command, branch=branch).action == action


def test_a_switch_that_may_fail_is_explained():
    verdict = run(gate_for(PROTECTED), "git switch fix; git commit -m x", branch="main")
    assert "on branch main or release/*" in verdict.reason
    assert "join the two with `&&`" in verdict.reason


def test_replay_is_unsure_only_where_an_unknown_branch_matters():
    session = session_of(bash("ls"), bash("git push"), bash("git push origin fix"))
    (call,) = curt.replay(session, policy(PROTECTED)).calls
    assert (call.n, call.now, call.unsure) == (2, "allow", "its branch is unknown")


def test_a_reason_speaks_of_the_last_edit_only_if_there_was_one():
    gate = gate_for("include catalog\nrequire test since write before commit")
    assert "the last" not in run(gate, "git commit -m x").reason
    assert "since the last write" in run(gate, "touch a && git commit -m x").reason
    run(gate, "touch a", "refused")
    gate.result("refused", "refused")
    assert "the last" not in run(gate, "git commit -m x").reason
    run(gate, "touch a", "made")
    gate.result("made", "ok")
    assert "since the last write" in run(gate, "git commit -m x").reason


def test_call_counts_calls_and_lets_a_refill_through():
    gate = gate_for("include catalog\nlimit call to 2 per commit")
    commands = ["cat a b c | sort", "ls; ls", "ls", "git commit -m x", "ls"]
    actions = [run(gate, command, str(n)).action for n, command in enumerate(commands)]
    assert actions == ["allow", "allow", "deny", "allow", "allow"]


@pytest.mark.parametrize(
    "text",
    [
        "block c*",
        'map run "dial" as call\nblock call',
        'map run "x" as on\nmap run "y" as else\nblock on, else, in, between, and',
    ],
)
def test_an_older_policy_keeps_its_meaning(text):
    assert run(gate_for(text), "ls").action == "allow"


def test_check_points_from_a_star_to_call():
    (finding,) = check([policy_file("limit * to 400 per session")])[0].findings
    assert (finding.kind, finding.hint) == ("trap", "to count calls, write `limit call to 400`")


def test_check_finds_nothing_in_rules_that_only_hold_somewhere():
    text = f"""{PROTECTED}
        block write in subagent
        require test between write and push
        require lint between write and commit else warn
        limit push to 2 per session in subagent
        limit call to 400 per session else ask"""
    assert check([policy_file(text)])[0].findings == []


@pytest.mark.parametrize(
    ("text", "marked", "hint"),
    [
        ("block Bash on main", "main", 'on branch "main"'),
        ("block Bash on branch main", "main", 'on branch "main"'),
        ('block Bash on branch ""', '""', 'on branch "main"'),
        ('block Bash branch "main"', "branch", 'on branch "main"'),
        ('block Bash on branch "a" on branch "b"', "on", "commas"),
        ("block Bash in subagents", "subagents", "`subagent`"),
        ("block Bash else ask", "else", "require human-approval"),
        ("limit Bash to 2 per session else deny", "deny", "else ask"),
        ("limit Bash to 2 per session otherwise ask", "otherwise", "else ask"),
        ("require Read between Edit before Bash", "before", "between C and B"),
        ("require Read betwen Edit and Bash", "betwen", "`between`"),
        ('block Bash saying "No." in subagent', "in", "comes last"),
    ],
)
def test_a_mistake_gets_a_place_and_a_hint(text, marked, hint):
    with pytest.raises(curt.PolicyError) as caught:
        policy(text)
    error = caught.value
    assert text[error.column - 1 :].startswith(marked)
    assert hint in error.hint
