"""Tuning a policy in a browser: each choice and each save leads to the calls that it concerns."""

import json
import sys
from itertools import combinations
from pathlib import Path
from subprocess import PIPE, Popen

import pytest
from playwright.sync_api import expect

from tests.helpers import PROJECT, bash, policy_file, session_of
from tests.report.browsing import edit, row, steps, told
from tests.viewer.conftest import Viewer

pytestmark = pytest.mark.browser

MAPS = 'map run "git push" as push\nmap run "echo" as echo\nmap run "make" as make\n'
OLD = MAPS + "block echo\nblock push\n"
NEW = MAPS + "block echo\nblock make\nlimit Edit to 1 per session\n"


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """One viewer of two sessions, and its policy's file."""
    home = tmp_path_factory.mktemp("tuning")
    script = "Write", {"file_path": f"{PROJECT}/build.sh", "content": "cd src\nmake all\n"}, "ok"
    edits = [edit("a.py"), edit("b.py"), edit("c.py")]
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        first = [*steps(100), bash("git push"), bash("make", "failed")]
        second = [*steps(100), bash("git push"), bash("make"), *edits, script, bash("sh build.sh")]
        told({"Ship it": first}, "s1", subagents={102: "x"})
        told({"Ship it": second}, "s2", subagents={102: "x"})
    (home / "old.pr").write_text(OLD)
    (home / "new.pr").write_text(NEW)
    argv = [Path(sys.executable).with_name("curt"), "view", "s1.jsonl", "s2.jsonl", "--no-open"]
    argv += ["--rules", "new.pr", "--against", "old.pr"]
    env = {"HOME": str(home)}
    with Popen(argv, cwd=home, env=env, stdout=PIPE, stderr=PIPE, text=True) as process:
        try:
            viewer = Viewer(process)
            assert viewer.get("replay").status == 200
            yield viewer, home / "new.pr"
        finally:
            process.kill()


@pytest.fixture
def policy(shared, page):
    """The policy's file, with its replay open."""
    viewer, file = shared
    expect.set_options(timeout=20_000)
    file.write_text(NEW)
    page.goto(viewer.address)
    return file


def listed(page):
    return page.locator(".call:visible .number")


def test_loosened_calls_come_first_and_have_a_filter(policy, page):
    assert listed(page).all_inner_texts()[:3] == ["#101", "#101", "#102"]
    expect(row(page, 101)).to_contain_text("It was deny before")
    expect(page.locator(".call", has_text="It was deny before")).to_have_count(2)
    ids = page.evaluate("[...document.querySelectorAll('[id]')].map((each) => each.id)")
    assert len(ids) == len(set(ids))
    page.get_by_label("loosened").check()
    expect(listed(page)).to_have_text(["#101", "#101"])
    expect(page.get_by_role("heading", name="Unchanged")).to_be_hidden()


def test_a_changed_rule_leads_to_the_verdicts_that_it_changed(policy, page):
    page.locator("#changes").get_by_role("button", name="block push").click()
    expect(listed(page)).to_have_text(["#101", "#101"])
    page.locator("#changes").get_by_role("button", name="limit Edit").click()
    expect(listed(page)).to_have_text(["#104", "#105"])


def test_a_mistake_is_in_view_of_the_chosen_rule_s_calls(policy, page):
    page.locator("#rules").get_by_role("button", name="block echo").click()
    policy.write_text(NEW + "blok Edit")
    expect(page.get_by_role("alert").filter(has_text="new.pr:7")).to_be_in_viewport(ratio=1)
    expect(page.locator("output")).to_have_text("200 matches")


def test_the_chosen_rule_is_followed_through_edits_until_it_is_deleted(policy, page):
    page.locator("#rules").get_by_role("button", name="limit Edit").click()
    expect(listed(page)).to_have_text(["#104", "#105"])
    policy.write_text("# moved down\n" + NEW.replace("to 1", "to 2"))
    expect(listed(page)).to_have_text(["#105"])
    policy.write_text(OLD)
    expect(page.locator("output")).to_have_text("")


def test_a_denial_in_a_script_shows_the_way_there(policy, page):
    call = row(page, 107, "s2")
    call.locator("summary").click()
    expect(call.locator("pre", has_text="build.sh:2")).to_contain_text("make all")


def test_an_allow_rule_leads_to_its_calls(view, page):
    session_of(bash("npm test"), bash("make"), bash("npm test -- cart"), bash("ls"))
    rules = json.dumps({"permissions": {"allow": ["Bash(npm test:*)"]}})
    page.goto(view("--rules", policy_file(rules, "settings.json")).address)
    page.get_by_role("button", name="Bash(npm test:*)").click()
    expect(listed(page)).to_have_text(["#1", "#3"])


def test_a_changed_call_leads_to_both_sides_and_its_labels_are_apart(shared, page):
    page.goto(shared[0].root + "diff?a=s1&b=s2")
    call = page.locator(".call.changed")
    call.locator("summary").click()
    boxes = call.locator(".number, .agent, .tool, .what, .badge").evaluate_all(
        """labels => labels.map((label) => {
            const text = new Range();
            text.selectNodeContents(label);
            return text.getBoundingClientRect().toJSON();
        })"""
    )
    for one, other in combinations(boxes, 2):
        assert any(
            one[end] <= other[start] + 1 or other[end] <= one[start] + 1
            for start, end in (("left", "right"), ("top", "bottom"))
        )
    for side, session in (("a", "s1"), ("b", "s2")):
        link = call.get_by_role("link", name=f"In session {side}")
        assert link.get_attribute("href").endswith(f"#{session}:102")
