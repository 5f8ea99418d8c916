"""Filters, search and links to calls."""

import pytest
from playwright.sync_api import expect

from tests.helpers import bash, policy_file, session_of
from tests.report.browsing import chip, numbers, row, steps, told, two_turns, wait_until_in_view

pytestmark = pytest.mark.browser


def test_opening_a_call_puts_it_in_the_address(page_of):
    page = page_of("show", two_turns())
    row(page, 3).locator("summary").click()
    assert page.evaluate("location.hash") == "#s1:3"
    row(page, 7).locator("summary").press("Enter")
    assert page.evaluate("location.hash") == "#s1:7"
    row(page, 7).locator("summary").press("Space")
    assert page.evaluate("location.hash") == ""


def test_a_link_holds_whichever_sessions_are_chosen(page_of):
    policy_file("block Bash")
    session_of(bash("first"), id="a")
    session_of(bash("second"), bash("third"), id="b #%é")
    page = page_of("replay", "--rules", "team.pr")
    page.locator("summary", has_text="third").click()
    page_of("replay", "last", "--rules", "team.pr", at=page.evaluate("location.hash"))
    assert page.locator(".call[open] .what").all_inner_texts() == ["third"]


def test_a_link_leads_to_its_call_even_if_a_filter_hides_it(page_of):
    session = told({"Count": [*steps(200), bash("make", "failed"), *steps(50)]})
    page = page_of("show", session, at="#s1:120")
    wait_until_in_view(page, row(page, 120))
    chip(page, "failed").check()
    assert numbers(page) == ["#201"]
    page.evaluate("location.hash = 's1:150'")
    wait_until_in_view(page, row(page, 150))
    assert page.locator(".call[open]:visible .number").all_inner_texts() == ["#150"]
    page_of("show", session, at="?only=failed#s1:9")
    wait_until_in_view(page, row(page, 9))
    assert numbers(page) == ["#9", "#201"]


def test_filters_and_theme_outlast_leaving_and_reloading(page_of, project):
    page = page_of("show", two_turns())
    chip(page, "edit").check()
    page.get_by_label("Any tool").select_option("Edit")
    page.get_by_label("Search").fill("pyi")
    page.get_by_role("button", name="Light or dark").click()
    (project / "other.html").write_text("<!doctype html><title>Elsewhere</title>")
    page.goto((project / "other.html").as_uri())
    for come_back in (page.go_back, page.reload):
        come_back()
        assert numbers(page) == ["#4"]
        expect(chip(page, "edit")).to_be_checked()
        expect(page.get_by_label("Search")).to_have_value("pyi")
        expect(page.locator("body")).to_have_css("background-color", "rgb(20, 22, 26)")


def test_clearing_a_filter_stays_on_the_open_call(page_of):
    page = page_of("show", told({"Count": steps(300)}))
    for n, clear in (
        (151, lambda: page.get_by_label("Search").fill("")),
        (240, page.get_by_role("button", name="Clear").click),
    ):
        page.get_by_label("Search").fill(f"step-{n}-")
        row(page, n).locator("summary").click()
        clear()
        assert page.locator(".call[hidden]").count() == 0
        wait_until_in_view(page, row(page, n))


def test_a_phrase_is_found_and_marked(page_of):
    outputs = {1: "1 test exited with code 0", 2: "make: Exited with\ncode 1 (a.b)", 3: "axb"}
    page = page_of("show", told({"Build": steps(3)}, outputs=outputs))
    search = page.get_by_label("Search")
    search.fill("exited with code 1")
    assert numbers(page) == ["#1", "#2"]
    for phrase in ('"exited with code 1"', "“exited with code 1”", '"exited with code 1'):
        search.fill(phrase)
        assert numbers(page) == ["#2"]
        expect(page.locator("mark:visible")).to_have_text(["Exited with code 1"])
    row(page, 2).locator("summary").click()
    expect(page.locator("pre mark")).to_have_text(["Exited with code 1"])
    search.fill("(a.b")
    assert numbers(page) == ["#2"]
    search.fill("nowhere")
    expect(page.get_by_text("Nothing matches.")).to_be_visible()
    search.fill("")
    assert page.locator("mark, .hit").count() == 0
    assert row(page, 2).locator("pre").last.text_content() == outputs[2]


def test_the_edits_of_one_file(page_of):
    page = page_of("show", two_turns())
    page.get_by_label("Any edited file").select_option("cart.py")
    assert numbers(page) == ["#3", "#7"]
    page.locator("header").get_by_role("button", name="cart.pyi").click()
    assert numbers(page) == ["#4"]
