"""The HTML pages, in a real Chromium."""

import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.helpers import (
    DATA,
    SAMPLES,
    bash,
    feed,
    hook,
    payload,
    payloads_of,
    policy_file,
    session_of,
)

pytestmark = pytest.mark.browser

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
MARKUP = "</pre></title></script>\"'><img src=x onerror=alert(1)><script>alert(2)</script>{{7*7}}"


@pytest.fixture
def page_of(cli, project):
    assert CHROMIUM, "these tests need Chromium on PATH"
    surprises = []

    def open_page(*arguments):
        cli(*arguments, "--format", "html", "-o", "page.html")
        page = browser.new_page(offline=True)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: surprises.append(what))
        page.on("request", lambda sent: sent.is_navigation_request() or surprises.append(sent))
        page.goto((project / "page.html").as_uri())
        return page

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
        yield open_page
        assert surprises == []


def numbers(page):
    return page.locator(".row:visible .number").all_inner_texts()


def test_a_replay_is_coloured_filtered_and_searched(page_of):
    page = page_of("replay", SAMPLES / "hasty.curt", "--rules", SAMPLES / "team.pr")
    colours = page.locator(".strip a").evaluate_all(
        "ticks => ticks.map(tick => getComputedStyle(tick).backgroundColor)"
    )
    assert [n for n, colour in enumerate(colours, 1) if colour != colours[0]] == [2, 6, 8]
    page.get_by_label("allow").uncheck()
    page.get_by_label("message").uncheck()
    assert numbers(page) == ["#2", "#6", "#8"]
    page.get_by_label("Any tool").select_option("Bash")
    page.get_by_label("Search").fill("FORCE main")
    assert numbers(page) == ["#8"]
    page.get_by_label("Search").fill("nowhere")
    expect(page.get_by_text("Nothing matches.")).to_be_visible()


def test_a_denial_shows_its_net_and_an_edit_its_diff(page_of):
    page = page_of("replay", SAMPLES / "hasty.curt", "--rules", SAMPLES / "team.pr")
    page.locator(".strip a").nth(5).click()
    expect(page.locator(".net:visible .place")).to_have_text("gate0")
    expect(page.locator(".net:visible .stuck")).to_have_text("push")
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


def test_light_and_dark(page_of):
    page = page_of("show", SAMPLES / "careful.curt")
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 22, 26)")
    page.get_by_role("button", name="Light or dark").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")


def test_a_diff_marks_words(page_of):
    page = page_of("diff", SAMPLES / "careful.curt", SAMPLES / "hasty.curt")
    page.locator(".changed summary").click()
    assert page.locator("del:visible").all_inner_texts() == ["100", " / 100"]


def test_an_audit_has_charts_to_scale(page_of):
    page = page_of("audit", SAMPLES, DATA / "claude" / "bugfix")
    widths = [bar.bounding_box()["width"] for bar in page.locator("#slow-calls .chart i").all()]
    assert len(widths) > 5 and widths == sorted(widths, reverse=True) and widths[0] > widths[-1]
    page.get_by_label("Search").fill("--force")
    expect(page.locator("#alerts .row:visible")).to_have_count(1)
    expect(page.locator("#slow-calls .row:visible")).to_have_count(1)
    expect(page.locator("#most-edited-files")).to_have_count(1)
    expect(page.locator("#most-edited-files")).to_be_hidden()


@pytest.mark.parametrize("command", ["show last", "replay --rules t.pr", "diff a last", "audit"])
def test_recorded_text_stays_text(page_of, command):
    policy_file("block Bash, Edit", "t.pr")
    session_of(bash("ls"), id="a")
    edit = {"file_path": f"/{MARKUP}", "old_string": MARKUP, "new_string": MARKUP * 2, MARKUP: 1}
    sent = [*payloads_of([bash(MARKUP), ("Edit", edit, "ok"), (MARKUP, {}, "ok")], MARKUP, MARKUP)]
    sent[1]["tool_response"] = {"stdout": MARKUP}
    feed([payload("UserPromptSubmit", MARKUP, cwd=MARKUP, prompt=MARKUP), *sent])
    page = page_of(*command.split())
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
    assert MARKUP in page.locator("main").text_content()


def test_five_thousand_calls(page_of, project):
    calls = [bash(f"echo step-{n}-done") for n in range(1, 5001)]
    (project / "big.jsonl").write_text("\n".join(map(json.dumps, payloads_of(calls))))
    page = page_of("show", "big.jsonl")
    page.get_by_label("Search").fill("step-4999-")
    # Not `expect`, which on a first miss spends minutes describing the whole page.
    assert page.locator("output:not(:empty)").text_content() == "1 of 5000"
    page.locator(".row:not([hidden]) summary").click()
    assert page.locator("details[open] pre").last.inner_text() == "done"
