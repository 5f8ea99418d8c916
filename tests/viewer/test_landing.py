"""A link leads to the very thing that it promised, and news does not take the reader's place."""

import os
import sys
from pathlib import Path
from subprocess import PIPE, Popen

import pytest
from playwright.sync_api import expect

from tests.helpers import bash, feed, payloads_of, session_of
from tests.report.browsing import chip, row, steps, told, wait_until_in_view
from tests.viewer.conftest import Viewer

pytestmark = pytest.mark.browser

LONG_ID = "0a1b2c3d-long"


def lines(number, **others):
    """So many lines of filler. `at_7="text"` puts a text in the seventh."""
    return "\n".join(others.get(f"at_{n}", f"line {n} of filler") for n in range(1, number + 1))


@pytest.fixture(scope="module")
def viewer(tmp_path_factory):
    """One viewer, of a folder of sessions that no test changes."""
    folder = tmp_path_factory.mktemp("landing")
    (folder / "sessions").mkdir()
    push = bash("git push --force origin main")
    rename = {"file_path": "/a.py", "old_string": lines(90), "new_string": lines(90, at_80="okapi")}
    outputs = {
        5: lines(300, at_100="a walrus", at_250="a walrus"),
        6: lines(3000, at_1500="the narwhal is here"),
        7: "a red \x1b[31mpanda\x1b[0m sleeps",
        8: "tapir",
        9: "ibex",
        230: "tapir\nand\nibex",
    }
    turns = {
        "Fix the cart, and do not push": [*steps(40), push],
        "Yes, go ahead": [*steps(200), ("Edit", rename, "ok")],
        lines(3000, at_1500="ask the pangolin"): steps(30),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder / "sessions")
        told(turns, id=LONG_ID, outputs=outputs)
        told({"Apart": steps(2)}, id="0a1b-apart", outputs={1: "tapir", 2: "ibex"})
    for file in (folder / "sessions").iterdir():
        os.utime(file, (1e9, 1e9))  # so that they do not seem to be running
    argv = [Path(sys.executable).with_name("curt"), "view", folder / "sessions", "--no-open"]
    bare = {"HOME": str(folder), "PATH": "/usr/bin:/bin", "CURT_SYSTEM_ROOT": str(folder)}
    with Popen(argv, stdout=PIPE, stderr=PIPE, text=True, env=bare, cwd=folder) as process:
        yield Viewer(process)
        process.kill()


@pytest.fixture(autouse=True)
def patience():
    expect.set_options(timeout=20_000)


def call(page, n):
    return row(page, n, LONG_ID)


def test_an_alert_opens_its_call_with_the_prompt_that_caused_it(viewer, page):
    page.goto(viewer.root + "audit")
    page.locator("#alerts a.to-call").first.click()
    wait_until_in_view(page, call(page, 41))
    expect(call(page, 41).locator("summary .badge.alert")).to_be_visible()
    expect(call(page, 41).locator("summary .remarks")).to_contain_text("Alert:")
    prompt = call(page, 41).get_by_role("link", name="Fix the cart, and do not push")
    wait_until_in_view(page, prompt)
    prompt.click()
    expect(page.locator(".rows > .prompt").first).to_be_in_viewport()


@pytest.mark.parametrize(
    ("search", "hit", "before"),
    [
        ("walrus", 1, "line 249 of filler\na "),
        ("narwhal", 0, "line 1499 of filler\nthe "),
        ("pangolin", 0, "line 1499 of filler\nask the "),
        ("okapi", 0, ""),
        ('"red panda"', 0, "a "),
    ],
)
def test_a_hit_opens_on_its_line(viewer, page, search, hit, before):
    page.goto(f"{viewer.root}?q={search}")
    page.locator(".found a.line").nth(hit).click()
    mark = page.locator("mark.sought")
    expect(mark).to_have_text(search.strip('"'))
    expect(mark).to_be_in_viewport(ratio=0.9)
    assert mark.evaluate("mark => mark.previousSibling?.data ?? ''").endswith(before)
    assert page.locator(".row[hidden]").count() == 0


def test_a_session_s_search_reaches_the_middle_of_a_long_text(viewer, page):
    page.goto(viewer.root + "?q=narwhal")
    page.get_by_role("link", name="Search this session").click()
    expect(page.locator(".call:visible .hit")).to_contain_text("the narwhal is here")
    page.get_by_label("Search").fill("pangolin")
    expect(page.locator(".prompt:visible .hit")).to_contain_text("ask the pangolin")


def test_a_text_that_was_cut_can_be_seen_whole(viewer, page):
    page.goto(f"{viewer.root}session?id={LONG_ID}#{LONG_ID}:6")
    expect(call(page, 6)).not_to_contain_text("narwhal")
    call(page, 6).get_by_role("link", name="Show the whole text").click()
    expect(call(page, 6)).to_contain_text("narwhal")
    wait_until_in_view(page, call(page, 6))


def test_both_searches_want_all_words_in_one_call(viewer, page):
    page.goto(viewer.root + "?q=ibex+tapir+bash")
    expect(page.locator("h1")).to_have_text("1 session")
    assert set(page.locator(".found .line span").all_inner_texts()) == {"#230 output"}
    page.get_by_role("link", name="Search this session").click()
    expect(page.locator(".call:visible .number")).to_have_text(["#230"])


@pytest.mark.parametrize(
    "address",
    [
        "session?id=0a1b2c3d#0a1b2c3d:230",
        "#0a1b2c3d:230",
    ],
)
def test_a_short_id_and_a_later_part_lead_to_the_call(viewer, page, address):
    page.goto(viewer.root + address)
    expect(call(page, 230)).to_have_attribute("open", "")
    wait_until_in_view(page, call(page, 230))


def test_an_id_that_is_too_short_names_its_sessions(viewer):
    assert "is the start of 2 session ids" in viewer.get("session?id=0a1b").text


def test_typing_in_the_list_outlasts_its_news(view, page):
    session_of(bash("ls"))
    page.goto(view().root)
    page.get_by_label("Search").click()
    page.keyboard.type("mak")
    session_of(bash("make"), id="s2", project="/home/dev/blog")
    expect(page.get_by_label("Any project")).to_be_visible()
    page.keyboard.type("e")
    expect(page.get_by_label("Search")).to_have_value("make")


def test_a_filter_of_a_running_session_keeps_its_focus_and_place(view, page):
    failure = bash("make", "failed")
    sent = [*payloads_of([failure, *steps(40), bash("touch a b c"), failure, bash("pwd")])]
    feed(sent[:100])
    page.goto(view("s1").address)
    failed = chip(page, "failed")
    failed.focus()
    top = failed.bounding_box()["y"]
    feed(sent[100:])
    expect(row(page, 44)).to_be_attached()
    expect(failed).to_be_focused()
    assert failed.bounding_box()["y"] == pytest.approx(top, abs=2)
