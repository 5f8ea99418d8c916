"""Pages in a frame of a server's choosing, in slices, and as they grow."""

from itertools import pairwise

import pytest
from playwright.sync_api import expect

import curt
from curt.report import chapters, pages
from curt.report.frame import NavLink, PageFrame
from curt.report.rendering import assets
from tests.helpers import SAMPLES, bash
from tests.report.browsing import chip, numbers, row, steps, told, two_turns

STRICT = "default-src 'none'; style-src 'self'; script-src 'self'"


@pytest.mark.parametrize("size", [1, 2, 3, 100])
def test_slices_add_up_to_the_whole(size):
    for session in (curt.read(two_turns()), curt.read(SAMPLES / "careful.curt")):
        edges = range(1, len(session.calls) + size + 1, size)
        slices = [chapters.recorded(session, range(*ends)).entries for ends in pairwise(edges)]
        assert {own[0].form for own in slices} == {"prompt"}
        joined = dict.fromkeys(entry.anchor for own in slices for entry in own)
        assert [*joined] == [entry.anchor for entry in chapters.recorded(session).entries]


@pytest.mark.browser
def test_a_page_with_separate_assets_grows(page, project):
    frame = PageFrame(
        static=".",
        navigation=[NavLink("Sessions", "sessions.html")],
        pager=[NavLink("Earlier", "earlier.html")],
        link=lambda session, n: f"{session}.html?call={n}",
    )
    so_far = curt.read(told({"Count": [*steps(4), bash("make", "unknown")]}))
    html = pages.story(chapters.recorded(so_far, range(4, 6)), None, frame)
    policy = f'<meta http-equiv="Content-Security-Policy" content="{STRICT}">'
    for name, text in {**assets(), "page.html": html.replace("<head>", f"<head>{policy}")}.items():
        (project / name).write_text(text)
    page.goto((project / "page.html").as_uri() + "?token=t")
    assert numbers(page) == ["#4", "#5"]
    assert page.locator("nav a").all_inner_texts() == ["Sessions", "Earlier"]
    assert row(page, 4).locator("a").get_attribute("href") == "s1.html?call=4"

    page.get_by_label("Search").fill("make")
    turns = {"Count": [*steps(4), bash("make", "failed")], "Again": [bash("ls"), bash("make")]}
    news = pages.fragment(chapters.recorded(curt.read(told(turns)), range(5, 8)), frame)
    page.evaluate("html => mergeRows(html)", news)
    assert numbers(page) == ["#5", "#7"]
    assert page.locator("main h2").all_inner_texts() == ["Count", "Again"]
    chip(page, "failed").check()
    assert numbers(page) == ["#5"]
    page.evaluate("location.hash = 's1:6'")
    expect(page.locator(".call[open]:visible .number")).to_have_text("#6")
    assert page.evaluate("location.search") == "?token=t&find=make&only=failed"
