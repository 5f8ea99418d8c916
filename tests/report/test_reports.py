"""The pages of a replay, a diff and an audit."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.helpers import DATA, SAMPLES, bash, hook, payloads_of, policy_file, session_of, tool
from tests.report.browsing import chip, numbers, steps, told, wait_until_in_view

pytestmark = pytest.mark.browser


def test_a_replay_is_coloured_filtered_and_searched(page_of):
    page = page_of("replay", SAMPLES / "hasty.curt", "--rules", SAMPLES / "team.pr")
    assert page.locator(".strip .deny").count() == 3
    chip(page, "deny").check()
    assert numbers(page) == ["#2", "#6", "#8"]
    page.get_by_label("Any tool").select_option("Bash")
    page.get_by_label("Search").fill("FORCE main")
    assert numbers(page) == ["#8"]


def test_a_store_s_replay_leads_with_its_rules_and_its_counts_agree(page_of):
    policy_file("block WebFetch\nblock Read\nblock Write\nrequire Bash before Grep")
    session_of(tool("Read"), tool("Write"), bash("ls", "unknown"), tool("Grep"), id="a")
    session_of(*[tool("Write")] * 3, tool("Read"), id="b")
    page = page_of("replay", "--rules", "team.pr")
    rules = page.locator("#rules button")
    assert rules.all_inner_texts() == ["block Write", "block Read", "require Bash before Grep"]
    wait_until_in_view(page, rules.first)
    heading = page.locator("header").inner_text()
    assert "7 of 8 calls" in heading and "1 cannot be judged for sure" in heading
    expect(page.locator(".chip.deny")).to_have_text("deny 7")
    expect(page.locator(".chip.unsure")).to_have_text("unsure 1")
    chip(page, "unsure").check()
    assert page.locator(".call:visible .badge").all_text_contents() == ["deny", "unsure"]
    rules.first.click()
    assert page.locator(".call:visible .tool").all_text_contents() == ["Write"] * 4


def test_each_cause_of_prompts_is_a_filter(page_of):
    session_of(bash("make"), bash("npm install"), bash("ls"), bash("make"))
    policy_file('{"permissions": {"ask": ["Bash(make)"]}}', "new.json")
    page = page_of("replay", "--rules", "new.json")
    page.locator("[data-filter=cause]", has_text="npm").click()
    assert page.locator(".call:visible .number").all_inner_texts() == ["#2"]


def test_of_many_changed_rules_those_with_an_effect_come_first(page_of):
    session_of(bash("make"))
    policy_file("block Bash")
    page = page_of("replay", "--rules", "team.pr", "--against", "recommended")
    changes = page.locator("#changes tbody tr:visible")
    expect(changes).to_have_count(10)
    expect(changes.first).to_contain_text("tightened 1")
    page.locator("#changes .unfold").click()
    assert changes.count() > 10


def test_a_denial_explains_its_net_and_an_edit_shows_its_diff(page_of):
    page = page_of("replay", SAMPLES / "hasty.curt", "--rules", SAMPLES / "team.pr")
    page.locator(".strip .deny").nth(1).click()
    figure = page.locator(".call[open] figure")
    expect(figure.locator(".place")).to_have_text("gate0")
    expect(figure.locator(".stuck")).to_have_text("push")
    expect(figure.locator(".weight")).to_contain_text(["set to 1"])
    expect(figure).to_contain_text("“push” needs 1 token in “gate”, which holds none.")
    expect(figure).to_contain_text("A red box lacks a token")
    expect(figure).to_contain_text("A dashed arrow sets a circle")
    page.locator("summary", has_text="Edit shop").click()
    expect(page.locator("del:visible")).to_have_text("return subtotal - discount")
    expect(page.locator("ins:visible")).to_have_text("return subtotal * (1 - discount)")


def test_a_recorded_denial_shows_its_net_but_a_recorded_python_net_is_not_run(page_of, project):
    net = "Net('n', ['p'], {}, [Transition('t', ['p'], [], ['Bash'])])"
    code = f"from curt import Net, Transition\nopen('ran', 'w')\nnet = {net}"
    for id, rules in (("a", policy_file("block Bash")), ("b", policy_file(code, "net.py"))):
        hook(next(payloads_of([bash("ls")], id)), rules)
    (project / "ran").unlink()
    assert [page_of("show", id).locator(".net").count() for id in "ab"] == [1, 0]
    assert not (project / "ran").exists()


def test_a_diff_marks_words(page_of):
    page = page_of("diff", SAMPLES / "careful.curt", SAMPLES / "hasty.curt")
    page.locator(".call.changed summary").click()
    assert page.locator("del:visible").all_inner_texts() == ["100", " / 100"]


def test_a_diff_finds_the_failures_of_both_sides(page_of):
    session_of(
        bash("make", "failed"), bash("ls"), bash("pytest"), tool("Read", "x", "failed"), id="a"
    )
    session_of(bash("make"), bash("ls"), bash("pytest", "failed"), tool("Grep"), id="b")
    page = page_of("diff", "a", "b")
    chip(page, "failed").check()
    assert numbers(page) == ["a#1 b#1", "a#3 b#3", "a#4"]
    sides = page.locator(".call:visible .badge.failed").all_text_contents()
    assert sides == ["failed in a", "failed in b", "failed in a"]
    for kind in ("removed", "changed", "failed"):
        colour = page.locator(f".call .badge.{kind}").first.evaluate(
            "e => getComputedStyle(e).color"
        )
        expect(page.locator(f"#key .{kind}")).to_have_css("color", colour)
    page.evaluate("location.hash = 'a:3'")
    expect(page.locator(".call[open] .number")).to_have_text("a#3 b#3")


@pytest.mark.parametrize("is_stored", [True, False], ids=["stored", "named"])
def test_a_finding_opens_its_prompt_and_the_calls_around_it(cli, page_of, is_stored):
    push = [*steps(10), bash("git push --force"), *steps(10)]
    session = told(
        {"Warm up": steps(5), "Ship it": push, "Fetch": [bash("curl https://a.example")]}
    )
    if is_stored:
        cli("import", session)
    page = page_of("audit", *([] if is_stored else [session]))
    page.locator("#alerts .kind").click()
    assert numbers(page) == [f"#{n}" for n in range(13, 20)]
    assert page.locator(".prompt:visible .what").all_inner_texts() == ["Ship it"]
    expect(page.locator(".call[open] .what")).to_have_text("git push --force")
    wait_until_in_view(page, page.locator(".prompt:visible"))
    wait_until_in_view(page, page.locator(".call[open]"))
    page.keyboard.press("Escape")
    page.wait_for_function("() => !location.hash")
    page.locator("#network a").press("Enter")
    expect(page.locator(".call[open]:visible .number")).to_have_text("#27")
    page.evaluate("history.back()")  # in Firefox, go_back waits for a load that never comes
    expect(page.locator("dialog")).to_be_hidden()


def test_an_audit_s_table_shows_all_rows_or_says_that_there_are_more(page_of):
    session_of(bash("ls"))
    for name, rows in (("few", 16), ("many", 45)):
        columns = "range AS denied_n, 'step ' || range AS then_ran, 1 AS exit_code"
        Path(f"{name}.sql").write_text(f"SELECT {columns} FROM range({rows})")
    page = page_of("audit", "--query", "few.sql", "--query", "many.sql")
    headings = page.locator("#few th").all_text_contents()
    assert headings == ["Denied call", "What ran instead", "Exit code"]
    assert page.locator("#few .row:visible").count() == 16
    is_cut = "all => all.some(each => each.scrollHeight > each.clientHeight + 1)"
    assert not page.locator("#few, #few :is(div, table)").evaluate_all(is_cut)
    assert page.locator("#many .row:visible").count() == 20
    page.get_by_label("Search").fill('"step 44"')
    assert page.locator(".row:visible").count() == 1
    page.get_by_role("button", name="Clear").click()
    page.get_by_label("Show all 45 rows").check()
    assert page.locator("#many .row:visible").count() == 45


def test_an_audit_has_charts_to_scale(page_of):
    page = page_of("audit", SAMPLES, DATA / "claude" / "bugfix")
    bars = page.locator("#slow-calls .meter rect")
    widths = bars.evaluate_all("bars => bars.map(bar => bar.getBoundingClientRect().width)")
    assert len(widths) > 5 and widths == sorted(widths, reverse=True) and widths[0] > widths[-1]
    page.get_by_label("Search").fill("--force")
    expect(page.locator("#alerts .row:visible")).to_have_count(1)
    expect(page.locator("#slow-calls .row:visible")).to_have_count(1)
    expect(page.locator("#most-edited-files")).to_have_count(1)
    expect(page.locator("#most-edited-files")).to_be_hidden()
