"""Who may ask the viewer, and for what."""

import socket
import time
from urllib.parse import urlsplit

import psutil
import pytest

from tests.helpers import bash, policy_file, session_of

PAGES = ["", "session?id=s1", "audit", "replay", "file", "file?path=a.py", "diff?a=s1&b=s1"]


def test_it_listens_on_loopback_alone(view):
    viewer = view()
    sockets = psutil.Process(viewer.process.pid).net_connections()
    assert [tuple(each.laddr) for each in sockets] == [("127.0.0.1", viewer.port)]


def test_nothing_is_served_without_the_token(view):
    session_of(bash("echo private"))
    viewer, other = view(), view()
    assert "echo private" in viewer.get("session?id=s1").text
    for start in ("", "/", f"/{other.token}", f"/{viewer.token[:-1]}", f"/{viewer.token}x", "/%ff"):
        for name in ("", "session?id=s1", "page.js"):
            answer = viewer.send(f"{start}/{name}")
            assert answer.status == 403
            assert "private" not in answer.text and viewer.token not in str(answer)


def test_it_answers_only_to_its_own_name_and_only_to_reading(view):
    viewer = view()
    path = f"/{viewer.token}/"
    hosts = ["localhost", f"localhost:{viewer.port}", "shop.example", "127.0.0.1.example", ""]
    statuses = [viewer.send(path, headers={"Host": host}).status for host in hosts]
    assert statuses == [200, 200, 400, 400, 400]
    assert {viewer.send(path, method).status for method in ("POST", "PUT", "DELETE")} == {405}


def test_every_answer_has_a_strict_policy_and_leaves_the_logs_alone(view, store):
    session_of(bash("rm a.py"))
    before = store.stamps()
    viewer = view("--rules", "recommended")
    answers = [viewer.get(name) for name in (*PAGES, "page.js", "page.css")]
    assert {each.status for each in answers} == {200}
    for each in (*answers, viewer.get("nowhere"), viewer.send("/")):
        policy = each.headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none'") and "unsafe" not in policy
        assert each.headers["Cache-Control"] == "no-store"
    assert store.stamps() == before


def test_the_browser_is_given_an_address_that_works_once(view, home, monkeypatch):
    (script := home / "browser").write_text(
        '#!/bin/sh\necho "$1" > "$HOME/part"; mv "$HOME/part" "$HOME/opened"'
    )
    script.chmod(0o755)
    monkeypatch.setenv("BROWSER", str(script))
    viewer = view(opens=True)
    deadline = time.monotonic() + 30
    while not (home / "opened").exists() and time.monotonic() < deadline:
        time.sleep(0.02)
    given = urlsplit((home / "opened").read_text().strip()).path
    assert viewer.token not in given
    assert viewer.send(given).headers["Location"] == f"/{viewer.token}/"
    assert viewer.send(given).status == 403


@pytest.mark.parametrize("is_used", [False, True])
def test_ctrl_c_ends_it_quietly(view, is_used):
    viewer = view()
    if is_used:
        viewer.get("audit")
    assert viewer.interrupt().count("\n") <= 1
    assert viewer.process.returncode == 0


def test_mistakes_in_the_command_are_told_before_it_starts(cli):
    def error(*arguments):
        return cli.process.error("view", "--no-open", *arguments)

    assert "team.pr:1" in error("--rules", policy_file("blok Bash"))
    assert "nosuch" in error("nosuch")
    assert "--rules" in error("--against", "recommended")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "cannot listen on port" in error("--port", taken.getsockname()[1])


def test_a_wrong_address_names_its_cause(view):
    session_of(bash("ls"))
    viewer = view()
    for name, status, cause in [
        ("nowhere", 404, "No such page"),
        ("session?id=gone", 404, "there is no session"),
        ("session?id=../../etc/passwd", 404, "there is no session"),
        ("session?id=%00", 404, "there is no session"),
        ("session", 404, "there is no session"),
        ("diff?a=s1&b=gone", 404, "there is no session"),
        ("session?id=s1&call=x", 400, "is a number"),
        ("session?id=s1&part=0-", 400, "is not a part of a list"),
        ("?days=soon", 400, "is one of"),
    ]:
        answer = viewer.get(name)
        assert (name, answer.status, cause in answer.text) == (name, status, True)
