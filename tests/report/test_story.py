"""A session's page, and what all pages share."""

import pytest
from playwright.sync_api import expect

from tests.helpers import SAMPLES, bash, feed, payload, payloads_of, policy_file, session_of
from tests.report.browsing import numbers, row, steps, told, two_turns, wait_until_in_view

pytestmark = pytest.mark.browser

MARKUP = "</pre></title></script>\"'><img src=x onerror=alert(1)><script>alert(2)</script>{{7*7}}"


def test_a_session_reads_as_a_story(page_of):
    page = page_of("show", two_turns())
    assert page.get_by_role("heading").all_inner_texts() == [*["Fix the cart"] * 2, "Now tidy up"]
    order = page.locator("main :is(h2, .number)").all_text_contents()
    assert " ".join(order) == "Fix the cart #1 #2 #3 #4 Now tidy up #5 #6 #7 #8"
    assert "cart.py (2 edits)" in page.locator("header .panel").inner_text()
    badges = [row(page, n).locator(".badge").all_text_contents() for n in (1, 2, 3, 7, 8)]
    assert badges == [[], ["failed"], ["edit"], ["edit"], ["refused"]]
    assert row(page, 2).locator(".error").text_content() == "no"
    edges = "rows => rows.map(row => getComputedStyle(row).borderLeftColor)"
    colours = page.locator(".call").evaluate_all(edges)
    assert len({colours[n - 1] for n in (1, 2, 3, 5, 6, 8)}) == 6
    page.get_by_label("Any agent").select_option("subagent 2")
    assert numbers(page) == ["#6"]
    assert page.locator("main h2:visible").all_inner_texts() == ["Now tidy up"]
    page.locator("header").get_by_role("link", name="#8").click()
    wait_until_in_view(page, row(page, 8))


def test_a_long_prompt_opens_in_full(page_of):
    page = page_of("show", told({"Begin here. " + "More words. " * 60 + "The end.": steps(1)}))
    assert "The end." not in page.locator("body").inner_text()
    page.locator(".prompt summary").click()
    expect(page.locator(".prompt .said")).to_be_visible()
    expect(page.locator(".prompt .said")).to_contain_text("The end.")


def test_one_call_is_shown_alone_and_in_full(page_of):
    turns = {"First": steps(100), "Second": steps(60)}
    page = page_of("show", told(turns, outputs={151: "line\n" * 900}), "--call", 151)
    assert numbers(page) == ["#151"]
    assert page.locator("main h2").all_inner_texts() == ["Second"]
    assert page.locator("pre").last.inner_text().count("line") == 900


@pytest.mark.parametrize("command", ["show s1", "replay --rules t.pr", "diff a s1", "audit"])
def test_every_row_shows_its_tool_and_target(page_of, screen, command):
    policy_file("block Bash, mcp__a_server_with_a_long_name__and_a_tool_with_one_too", "t.pr")
    session_of(bash("git push --force origin " + "y" * 200, "failed"), id="a")
    mcp = ("mcp__a_server_with_a_long_name__and_a_tool_with_one_too", {"query": "z" * 200}, "ok")
    session_of(*[bash("git push --force origin " + "x" * 200, "failed")] * 3, mcp)
    page = page_of(*command.split())
    widths = "parts => parts.map(part => part.getBoundingClientRect().width)"
    assert min(page.locator("main :is(.what, td.long)").evaluate_all(widths)) > 250
    if command != "audit":
        assert min(page.locator("main .who").evaluate_all(widths)) > 40
    page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= screen["width"]


@pytest.mark.parametrize("screen", [{"width": 1280, "height": 800}], ids=["desktop"])
class TestAtOneWidth:
    def test_the_theme_follows_the_system_until_it_is_switched(self, page_of, pytestconfig):
        if pytestconfig.getoption("--firefox"):
            pytest.skip("Firefox cannot be told the system's theme")
        page = page_of("show", SAMPLES / "careful.curt")
        expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
        page.emulate_media(color_scheme="dark")
        expect(page.locator("body")).to_have_css("background-color", "rgb(20, 22, 26)")
        page.get_by_role("button", name="Light or dark").click()
        expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")

    @pytest.mark.parametrize(
        "command",
        ["show last", "show last --call 2", "replay --rules t.pr", "diff a last", "audit"],
    )
    def test_recorded_text_stays_text(self, page_of, command):
        policy_file("block Bash, Edit", "t.pr")
        session_of(bash("ls"), id="a")
        edit = {
            "file_path": f"/{MARKUP}",
            "old_string": MARKUP,
            "new_string": MARKUP * 2,
            MARKUP: 1,
        }
        calls = [bash(MARKUP), ("Edit", edit, "ok"), (MARKUP, {}, "ok")]
        sent = [*payloads_of(calls, MARKUP, MARKUP)]
        sent[1]["tool_response"] = {"stdout": MARKUP}
        feed([payload("UserPromptSubmit", MARKUP, cwd=MARKUP, prompt=MARKUP), *sent])
        page = page_of(*command.split(), at="?find=<img+onerror&tool=")
        if "--call" not in command:
            expect(page.locator("mark").first).to_have_text("<img")
        assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
        assert MARKUP in page.locator("main").text_content()

    def test_five_thousand_calls(self, page_of):
        page = page_of("show", told({"Count": steps(5000)}))
        page.locator(".bar input").fill("step-4999-")
        # Not `expect`, which on a first miss spends minutes describing the whole page.
        assert page.locator("output:not(:empty)").text_content() == "1 match"
        page.locator(".call:not([hidden]) summary").click()
        assert page.locator("details[open] pre").last.inner_text() == "done"
        page.locator("#clear").click()
        wait_until_in_view(page, row(page, 4999))
