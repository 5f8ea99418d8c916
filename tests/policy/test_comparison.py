"""`curt check NEW --against OLD` on chosen pairs of policies."""

import json

import pytest

import curt
from curt.policy.comparison.compare import compare
from tests.helpers import policy, policy_file

MAPS = """\
map run "pytest" as test
map run "git push" as push
map run "git push --force" as force
map run "git commit" as commit
map write "src/**" as edit
map write "**/*.py" as python
map host "github.com", "*.github.com" as github
"""


def compared(old, new, maps=MAPS, kind="pr"):
    old, new = (maps + text.replace("; ", "\n") for text in (old, new))
    return compare(policy(new, f"new.{kind}"), policy(old, f"old.{kind}"))


def brief(difference):
    words = []
    for call in difference.calls:
        target = [call.input.get("command") or call.tool, call.input.get("file_path")]
        words.append(" ".join(filter(None, [*target, call.branch, call.subagent])))
    return f"{', '.join(words)}: {difference.old} > {difference.new}"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("block push; warn commit", 'warn commit; block push saying "No."'),
        ("block push, commit", "block commit; block push"),
        ("require test before push", 'map run "git push" as ship; require test before ship'),
        ("block push; block force", "block push"),
        ("block push; require test before push; warn push", "block push"),
        ("block shell; limit push to 3 per session", "block shell"),
        ("block *; block edit", "block *"),
        ("block call; block github", "block call"),
        ("block write; block delete", "block write"),
        ("block push except test", "block push"),
        ("block commit; block push after commit", "block commit"),
        ("require test before push; require test once before push", "require test before push"),
        ("require test once before push; require test once before commit",
         "require test once before push, commit"),
        ("limit push, commit to 400 per session; limit force to 500 per session",
         "limit commit, push to 400 per session"),
        ('block push; block push on branch "main" in subagent', "block push"),
        ('map write "src/a/*.py" as inner; block edit, inner', "block edit"),
        ('map host "api.github.com" as api; block github, api', "block github"),
        ("block mcp__*; block mcp__db__drop", "block mcp__*"),
        ('guard loops; rewrite Bash.command /a/ to "b"',
         'rewrite Bash.command /a/ to "b"; guard loops'),
        ("block push", 'map run "make" as unused; block push'),
    ],
)  # fmt: skip
def test_what_changes_no_verdict_is_the_same(old, new):
    for report in (compared(old, new), compared(new, old)):
        assert (report.same, report.complete) == (True, True), report


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        ("block push", "block force", "git push: deny > allow"),
        ("block push", "require human-approval before push", "git push: deny > ask"),
        ("require test before push", "require test once before push",
         "pytest, git push, git push: deny > allow"),
        ("require test since edit before push", "require test between edit and push",
         "git push: deny > allow"),
        ("block edit", "block edit except python", "Write /project/src/x.py: deny > allow"),
        ("block push", 'block push on branch "main"', "git push feature: deny > allow"),
        ('block push on branch "main", "v/*"', 'block push on branch "main"',
         "git push v/x: deny > allow"),
        ("block commit in subagent", "", "git commit a1: deny > allow"),
        ("require test between edit and stop", "", "Write /project/src/x, stop: deny > allow"),
        ("block host except github", 'map host "packages.test" as github; block host except github',
         "curl https://packages.test/: deny > allow"),
        ("block Bash, Monitor", "block Bash", "true: deny > allow"),
        (r"map Bash.command /rm\s+-[rf]{2}/ as wipe; block wipe", "", "rm -rr: deny > allow"),
        ("require test before push; limit push to 1 per session",
         "require test before push; limit push to 2 per session",
         "pytest, git push, pytest, git push: deny > allow"),
    ],
)  # fmt: skip
def test_a_change_is_shown_by_its_shortest_session(old, new, shown):
    report, undone = compared(old, new), compared(new, old)
    assert [brief(each) for each in report.looser] == [shown]
    assert (report.same, report.stricter, report.unchecked) == (False, [], [])
    assert [each.calls for each in undone.stricter] == [report.looser[0].calls]


def test_per_file_differs_both_ways():
    report = compared("require read once before edit per file", "require read once before edit")
    assert [brief(each) for each in report.looser + report.stricter] == [
        "Read /project/src/x, Write /project/src/y: deny > allow",
        'rm /project/src/x"$x": allow > deny',
    ]


def test_a_loosening_behind_a_new_warning_is_found():
    report = compared("block push after commit", "warn commit")
    assert [brief(each) for each in report.looser] == ["git commit, git push: deny > allow"]


@pytest.mark.parametrize("rest", ["", "guard loops", "limit shell to 900 per session"])
def test_a_long_limit(rest):
    report = compared(*(f"limit call to {n} per session; {rest}" for n in (400, 401)))
    assert [len(each.calls) for each in report.looser] == [401]
    assert (report.complete, report.stricter) == (True, [])


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        ("require test before push", "require test since push before push", "a call that fails"),
        (r"map Bash.command /(ab)\1/ as twice; block twice", "", "could not be made"),
        ("guard loops", "guard loops repeat_deny=9", "a guard"),
        ('rewrite Bash.command /a/ to "b"', "", "rewrites"),
        ("limit push to 999999 per session", "", "bound"),
        ("block stop; warn stop", "block stop", "not ruled out"),
    ],
)
def test_what_cannot_be_covered_is_never_the_same(old, new, why):
    report = compared(old, new)
    assert (report.same, report.complete) == (False, False)
    assert why in report.unchecked[0].why


def test_a_rewrite_that_gets_past_an_unchanged_rule():
    report = compared("block force", 'block force; rewrite Bash.command /--force/ to "-u"')
    assert [brief(each) for each in report.looser] == ["git push --force: deny > allow"]


def test_a_removed_guard_is_looser_and_unchecked():
    report = compared("guard scope", "")
    assert [each.rule for each in report.looser + report.unchecked] == ["guard-scope"] * 2


def test_the_catalogue_gives_its_own_examples():
    recommended = curt.load_policy("recommended")
    assert compare(policy("include recommended\nblock force-push"), recommended).same
    report = compare(policy("include catalog\nblock force-push"), recommended)
    expected = [rule.name for rule in recommended.rules if rule.name != "block-force-push"]
    assert [each.rule for each in report.looser] == expected
    assert (report.complete, report.stricter) == (True, [])


def test_petriflow_rules():
    maps = "map Bash.command /git\\s+push/ as push\nmap Bash.command pytest as test\n"
    old = "require test before push; block WebFetch"
    assert compared(old, "block WebFetch; require test before push", maps, "rules").same
    report = compared(old, "block WebFetch", maps, "rules")
    assert [brief(each) for each in report.looser] == ["git push: deny > allow"]


def test_a_net_with_code_is_never_the_same():
    def net(**functions):
        use = curt.Transition("use", ["left"], [], ["Agent"])
        return curt.load_policy(curt.Net("few", ["left"], {"left": 2}, [use], **functions))

    assert compare(net(), net()).same
    assert not compare(*(net(validate_call=lambda *_: None) for _ in "ab")).complete
    assert [len(each.calls) for each in compare(policy(""), net()).looser] == [3]


def test_the_command(cli):
    old, new = (policy_file(f"{MAPS}limit push to {n} per session", f"{n}.pr") for n in (3, 4))
    looser = cli("check", new, "--against", old, "--format", "json", status=1)
    push = {"tool": "Bash", "input": {"command": "git push"}, "branch": None, "subagent": None}
    assert json.loads(looser.stdout) == {
        "same": False,
        "complete": True,
        "looser": [
            {
                "rule": "limit-push-3",
                "at": "3.pr:8",
                "old": "deny",
                "new": "allow",
                "calls": [push] * 4,
            }
        ],
        "stricter": [],
        "unchecked": [],
    }
    assert cli("check", old, "--against", new).stdout.splitlines() == [
        "The new policy is stricter in 1 rule.",
        "",
        "stricter  limit-push-3  3.pr:8",
        "  1-3  Bash git push  (3 times)",
        "    4  Bash git push",
        "  was allow, now deny",
    ]
