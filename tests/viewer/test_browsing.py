"""The viewer in a browser: its links lead somewhere, and its pages keep up."""

import shutil

import pytest
from playwright.sync_api import expect

from curt.store.copies import Copies
from tests.analysis.working import Workplace
from tests.helpers import PROJECT, bash, feed, payload, payloads_of, policy_file, session_of
from tests.report.browsing import edit, numbers, row, steps, told, wait_until_in_view

pytestmark = pytest.mark.browser


@pytest.fixture(autouse=True)
def patience():
    expect.set_options(timeout=20_000)


def is_at(page, n, session="s1"):
    """The call is open and in view, among its neighbours."""
    expect(row(page, n, session)).to_have_attribute("open", "")
    wait_until_in_view(page, row(page, n, session))
    return "/session?" in page.url and row(page, n - 1, session).is_visible()


def test_findings_denials_hits_and_changes_lead_to_their_calls(view, page):
    session_of(*steps(210), bash("git push --force origin main"), edit("cart.py"), *steps(40))
    viewer = view("--rules", "recommended")

    page.goto(viewer.address)
    row(page, 211).locator("summary").click()
    row(page, 211).get_by_role("link", name="in its session").click()
    assert is_at(page, 211)

    page.get_by_role("link", name="Audit").click()
    page.locator(".finding a.to-call").first.click()
    assert is_at(page, 211)

    page.get_by_role("link", name="Sessions").click()
    page.get_by_label("Search").fill("step-207-done")
    page.get_by_label("Search").press("Enter")
    page.locator(".found a.line", has=page.locator("mark")).click()
    assert is_at(page, 207)

    page.get_by_role("link", name="Files").click()
    page.get_by_role("link", name="cart.py").click()
    row(page, 212).get_by_role("link", name="in its session").click()
    assert is_at(page, 212)


def test_two_sessions_are_chosen_and_compared(view, page):
    session_of(bash("ls"), bash("pytest"), id="a")
    session_of(bash("ls"), bash("pytest", "failed"), id="b")
    page.goto(view().address)
    page.get_by_role("link", name="Compare").last.click()
    page.get_by_role("link", name="Compare with this").click()
    expect(page.locator(".call .number")).to_have_text(["a#2 b#2"])


def test_a_running_session_grows_under_the_reader_s_filter(view, page):
    calls = [bash("ls"), bash("make", "failed"), bash("pwd"), bash("make")]
    sent = [*payloads_of(calls)]
    feed(sent[:4])
    page.goto(view("s1").address)
    page.get_by_label("Search").fill("make")
    row(page, 2).locator("summary").click()
    feed(sent[4:])
    expect(page.locator(".call:visible .number")).to_have_text(["#2", "#4"])
    expect(row(page, 2)).to_have_attribute("open", "")
    expect(row(page, 2)).to_contain_text("failed")
    expect(page.get_by_label("Search")).to_have_value("make")


def test_a_reader_at_the_end_stays_there_past_the_end_of_a_part(view, page):
    sent = [*payloads_of(steps(205))]
    feed(sent[: 198 * 3])
    page.goto(view("s1").address)
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    feed(sent[198 * 3 :])
    wait_until_in_view(page, row(page, 205))


def test_saving_the_policy_renews_its_replay(view, page):
    session_of(bash("make"), bash("git push"), edit("cart.py"))
    no_push = 'map run "git push" as push\nblock push\n'
    page.goto(view("--rules", policy_file(no_push)).address)
    denied = page.locator(".call:visible .number")
    expect(denied).to_have_text(["#2"])
    policy_file(no_push + "blok Edit")
    expect(page.locator("body")).to_contain_text("team.pr:3")
    expect(denied).to_have_text(["#2"])
    policy_file(no_push + "block Edit")
    expect(denied).to_have_text(["#2", "#3"])
    expect(page.locator("body")).not_to_contain_text("could be read")


def test_a_rule_stays_chosen_when_its_line_moves(view, page):
    session_of(bash("make"), edit("cart.py"), edit("tax.py"))
    page.goto(view("--rules", policy_file("block Bash\nblock Edit")).address)
    page.get_by_role("button", name="block Edit").click()
    policy_file("# ours\nblock Bash\nblock Edit")
    expect(page.locator("#rules")).to_contain_text("team.pr:3")
    assert numbers(page) == ["#2", "#3"]


def test_a_replayed_stop_leads_to_the_call_before_it(view, page):
    session_of(*steps(60), edit("cart.py"))
    feed([payload("Stop", last_assistant_message="Done.")])
    page.goto(view("--rules", policy_file("require Read between Edit and stop")).address)
    page.locator(".stop summary").click()
    page.get_by_role("link", name="in its session").click()
    assert is_at(page, 61)


def test_a_commit_in_the_summary_leads_to_its_history(view, page):
    turns = {"Fix it": [edit("cart.py"), bash("git commit -am Fix"), edit("tax.py")]}
    page.goto(view(told(turns, outputs={2: "[main 3c7913e] Fix\n 1 file changed"})).address)
    page.locator(".point", has_text="3c7913e").get_by_role("link", name="history").click()
    expect(page.locator(".call .number")).to_have_text(["#1", "#2"])


def test_reaching_for_the_search_leaves_the_open_call_in_place(view, page):
    page.goto(view(told({"Count": steps(450)})).root + "session?id=s1&call=300#s1:300")
    wait_until_in_view(page, row(page, 300))
    top, box = row(page, 300).bounding_box()["y"], page.get_by_label("Search").bounding_box()
    page.mouse.click(box["x"] + 9, box["y"] + 9)
    expect(page.locator(".call")).to_have_count(450)
    page.keyboard.type("step")
    expect(page.locator("output")).to_have_text("450 matches")
    assert row(page, 300).bounding_box()["y"] == pytest.approx(top, abs=60)


def test_a_filter_reaches_the_calls_of_every_part(view, page):
    session_of(*steps(230), bash("make", "failed"))
    page.goto(view().address)
    page.get_by_role("link", name="1 failed").click()
    expect(page.locator(".call:visible .number")).to_have_text(["#231"])
    page.reload()
    assert numbers(page) == ["#231"]


def test_recorded_text_stays_text_and_pages_fit_the_screen(view, page, screen):
    markup = "</title><img src=x onerror=alert(1)>\"'" + "w" * 150
    id = "<b>&id=#?"
    feed([payload("UserPromptSubmit", id, prompt=markup)])
    written = "Write", {"file_path": f"{PROJECT}/{markup}", "content": markup}, "ok"
    session_of(bash(f"git push --force origin main # {markup}"), written, id=id)
    session_of(bash("ls"), id="other", project=f"/home/{markup}")
    viewer = view("--rules", "recommended")
    requests = []
    page.on("request", lambda sent: requests.append(sent.url))

    def check():
        page.wait_for_selector('body:not([data-version=""])')
        expect(page.locator("body")).to_contain_text("<img src=x")
        assert page.locator("img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= screen["width"]

    for name in ("", "?q=onerror", "audit", "replay", "file"):
        page.goto(viewer.root + name)
        check()
    page.locator("td a").first.click()
    check()
    page.locator(".chapter h2 a").click()
    check()
    assert all(url.startswith(viewer.root) for url in requests)


def test_a_session_shows_what_was_lost_and_how_to_get_it_back(view, page, project, store):
    work = Workplace(project)
    work.write({"film.mov": "frame" * 5_000_000})
    work.run("git reset --hard && git clean -fdq")
    page.goto(view("last").address)
    summary = page.get_by_label("Summary")
    expect(summary).to_contain_text("Lost uncommitted work")
    expect(summary).to_contain_text("curt restore s1 --call 1")
    expect(summary).to_contain_text("not kept: film.mov")
    call = row(page, 1)
    call.locator("summary").click()
    expect(call).to_contain_text("deleted NOTES.md (a copy was kept)")
    expect(call.locator("del", has_text="an hour of work")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    shutil.rmtree(Copies(store).folder)
    expect(call).to_contain_text("deleted NOTES.md (not kept: it has expired")
    expect(call).not_to_contain_text("an hour of work")
