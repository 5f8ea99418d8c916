"""What the viewer's pages hold."""

import json
import re
import shutil
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import curt
from curt.report import chapters
from curt.viewer.page import Paging
from tests.auditor.test_cost import reply
from tests.helpers import SAMPLES, bash, feed, payload, policy_file, session_of
from tests.report.browsing import steps, told, two_turns


def listed(answer):
    return re.findall(r'class="title" href="[./]*session\?id=([^"#&]+)', answer.text)


def calls(answer):
    return [int(n) for n in re.findall(r'<details[^>]* id="[^"]*:(\d+)"', answer.text)]


def version(answer):
    return re.search(r'data-version="(\w*)"', answer.text)[1]


@given(total=st.integers(1, 300), size=st.integers(1, 40))
def test_following_next_shows_each_row_once(total, size):
    paging, query, seen = Paging("Rows", size), {}, []
    while True:
        part = paging.asked(query, total)
        seen += range(total)[part.rows]
        links = {link.label: link for link in paging.pager(part, total, "", {}).links}
        if "Next" not in links:
            break
        query = {"part": links["Next"].address.partition("part=")[2]}
    assert seen == [*range(total)]


@pytest.mark.parametrize("size", [1, 2, 3, 100])
def test_a_session_s_parts_add_up_to_the_whole(size):
    for session in (curt.read(two_turns()), curt.read(SAMPLES / "careful.curt")):
        edges = range(1, len(session.calls) + size + 1, size)
        slices = [chapters.recorded(session, range(*ends)).entries for ends in pairwise(edges)]
        assert {own[0].form for own in slices} == {"prompt"}
        joined = dict.fromkeys(entry.anchor for own in slices for entry in own)
        assert [*joined] == [entry.anchor for entry in chapters.recorded(session).entries]


def test_a_client_s_note_of_no_output_has_no_row(project):
    texts = ["<local-command-stdout></local-command-stdout>", "<b></b>"]
    lines = [{"type": "user", "sessionId": "s", "message": {"content": text}} for text in texts]
    (project / "s.jsonl").write_text("\n".join(map(json.dumps, lines)))
    session = curt.read(project / "s.jsonl")
    assert len(session.messages) == 2
    assert [entry.what for entry in chapters.recorded(session).entries] == ["<b></b>"]


def test_a_long_session_comes_in_parts_and_a_call_finds_its_own(view):
    viewer = view(told({"Count": steps(450)}))
    assert viewer.address.endswith("/session?id=s1")
    assert calls(viewer.get("session?id=s1&call=200")) == [*range(1, 201)]
    assert calls(viewer.get("session?id=s1&call=401")) == [*range(401, 451)]
    assert calls(viewer.get("session?id=s1&part=1-")) == [*range(1, 451)]


def test_a_long_session_opens_on_its_last_part_until_it_ends(view):
    session_of(*steps(205))
    viewer = view()
    assert calls(viewer.get("session?id=s1")) == [*range(201, 206)]
    feed([payload("SessionEnd")])
    assert calls(viewer.get("session?id=s1")) == [*range(1, 201)]


def test_the_list_names_a_worktree_by_its_repository_and_finds_refusals(view):
    session_of(bash("make", "refused"), id="a", project="/home/dev/shop/.worktrees/2")
    session_of(bash("make"), id="b")
    answer = view().get("?with=denials")
    assert listed(answer) == ["a"]
    assert ">shop/.worktrees/2<" in answer.text


def test_the_list_is_searched_filtered_and_sorted(view):
    session_of(bash("drop table users"), bash("ls"), id="a")
    session_of(bash("drop the table", "failed"), id="b", project="/home/dev/blog")
    viewer = view()
    for query, wanted in {
        "": "ba",
        "sort=calls": "ab",
        "with=failures": "b",
        "with=denials": "",
        "project=/home/dev/blog": "b",
        "agent=codex": "",
        "days=1": "ba",
        "q=TABLE+drop": "ba",
        "q=%22drop+table%22": "a",
        "q=%E2%80%9Cdrop+table%E2%80%9D": "a",
        "q=(": "",
    }.items():
        assert (query, listed(viewer.get(f"?{query}"))) == (query, [*wanted])


def test_the_list_adds_up_the_cost(view, cli, project):
    for id, tokens in (("a", 1_000_000), ("b", 250_000)):
        line = reply(id, "2026-01-05", input_tokens=tokens) | {"sessionId": id}  # $1 a million
        (project / f"{id}.jsonl").write_text(json.dumps(line) + "\n")
    cli("import", project)
    assert "$1.25 at list prices" in view().get().text


def test_a_project_s_files_come_before_those_outside_it(view):
    session_of(bash("touch old.py"), bash("touch new.py"), bash("touch /tmp/scratch.txt"))
    paths = re.findall(r"<code>(.*?)</code>", view().get("file").text)
    assert (sorted(paths[:2]), paths[2:]) == (["new.py", "old.py"], ["/tmp/scratch.txt"])


def test_a_page_is_sent_again_only_when_it_has_changed(view, cli):
    session_of(bash("ls"))
    viewer = view("--rules", policy_file("block Bash"))
    names = ["", "session?id=s1", "audit", "replay", "file", "diff?a=s1&b=s1"]
    had = {name: version(viewer.get(name)) for name in names}
    assert {viewer.get(name, has).status for name, has in had.items()} == {204}
    session_of(bash("ls"), bash("rm a.py"))
    assert {viewer.get(name, has).status for name, has in had.items()} == {200}
    cli("rm", "s1", "--yes")
    assert viewer.get("session?id=s1").status == 404
    assert listed(viewer.get()) == []


def test_only_the_chosen_sessions_are_on_view(view):
    session_of(bash("ls"), id="a")
    session_of(bash("ls"), id="b", project="/home/dev/blog")
    for viewer in (view("a"), view("--project", "/home/dev/shop")):
        assert listed(viewer.get()) == ["a"]
        assert viewer.get("session?id=b").status == 404


def test_a_named_folder_is_followed(view):
    Path("logs").mkdir()
    shutil.copy(SAMPLES / "hasty.curt", "logs")
    viewer = view("logs")
    assert len(listed(viewer.get())) == 1
    shutil.copy(SAMPLES / "careful.curt", "logs")
    assert len(listed(viewer.get())) == 2


def test_a_log_that_cannot_be_read_is_named_and_the_rest_are_shown(view, store):
    session_of(bash("ls"))
    Path(store.log_path("broken")).write_bytes(b"not a log")
    viewer = view("--rules", "recommended")
    assert listed(viewer.get()) == ["s1"]
    for name in ("", "audit", "replay", "file"):
        answer = viewer.get(name)
        assert answer.status == 200 and "broken.curt" in answer.text


def test_a_call_s_row_says_who_dealt_with_its_alert(cli):
    session_of(bash("git push --force origin main"))
    cli("ack", "s1", "--call", "1", "--note", "agreed with the team")
    page = cli("show", "s1", "--format", "html").stdout
    summary = re.search(r'id="s1:1".*?</summary>', page, re.DOTALL)[0]
    assert 'data-kinds="acknowledged"' in summary
    assert re.search("Alert: .* Acknowledged by .*agreed with the team", summary)
