"""No command and no page interprets a recorded call twice, or holds on to a session."""

import gc
import shlex
from collections import Counter

import pytest

import curt
from curt.actions.shell import interpret
from curt.analysis.session import AnalysedSession, analyse
from curt.sources.selection import Selection
from curt.support.workers import Workers
from curt.viewer.answers import Answerer
from curt.viewer.library import Library
from tests.helpers import bash, feed, hook, payload, payloads_of, policy_file, session_of

SESSIONS = [f"s{n}" for n in range(1, 7)]  # more than the viewer keeps open
RULES = """
include catalog
require test before push
require test before stop
"""
HTML = "--format html"


def lines_of(session):
    return [
        f"echo {session} > notes.txt",
        f"git commit -m {session}",
        f"git push origin {session}",
        f"pytest -k {session}",
        f"rm -rf ~/{session}",
        f"$TOOL {session}",
    ]


RECORDED = {line for session in SESSIONS for line in lines_of(session)}


@pytest.fixture
def interpreted(monkeypatch):
    """Records the sessions under a policy, then counts how often each of their lines is read."""
    team = policy_file(RULES)
    policy_file("include catalog\nblock commit", "old.pr")
    policy_file('{"permissions": {"deny": ["Bash(git push:*)"]}}', "settings.json")
    for session in SESSIONS:
        feed([payload("UserPromptSubmit", session, prompt="Ship it")])
        for event in payloads_of(map(bash, lines_of(session)), session):
            hook(event, team, mode="shadow")
        feed([payload("Stop", session, last_assistant_message="Done")])
    counts, real = Counter(), interpret.add_shell_actions

    def counting(actions, line, *rest):
        if line in RECORDED:  # a policy's own examples are interpreted too
            counts[line] += 1
        real(actions, line, *rest)

    monkeypatch.setattr(interpret, "add_shell_actions", counting)
    return counts


@pytest.fixture
def run_curt(cli):
    def run(words):
        done = cli.execute(words.split(), b"")
        assert done.returncode in (0, 1), done.stderr
        return done.stdout

    return run


def viewer(store):
    return Answerer(Library(Selection([], store), Workers()), ["team.pr"], ["old.pr"])


@pytest.mark.parametrize(
    "words",
    [
        "replay --rules team.pr",
        "replay --rules team.pr --against old.pr",
        f"replay --rules team.pr --against old.pr {HTML}",
        f"replay s1 --rules team.pr --rules settings.json {HTML}",
        "replay s1 --rules team.pr --against old.pr --explain 3 --check",
        "show s1 --summary",
        f"show s1 {HTML}",
        f"show s1 --call 3 {HTML}",
        "show s1 --call 1 --before",
        "diff s1 s2",
        f"diff s1 s2 {HTML}",
        "audit",
        f"audit {HTML}",
        "audit s1",
        f"audit s1 {HTML}",
        "sql 'from changes, commits, objections'",
        "log /",
        "log -p /",
        "suggest",
    ],
)
def test_a_command_interprets_each_call_once(interpreted, cli, words):
    done = cli.execute(shlex.split(words), b"")
    assert set(interpreted.values()) == {1}, done.stderr


@pytest.mark.parametrize(
    ("page", "query"),
    [
        ("session", {"id": "s1"}),
        ("replay", {}),
        ("diff", {"a": "s1", "b": "s2"}),
        ("audit", {}),
        ("file", {}),
        ("file", {"path": "notes.txt"}),
    ],
)
def test_a_page_of_the_viewer_interprets_each_call_once(interpreted, store, page, query):
    status, html = viewer(store).answer(page, query, shown_version="none")
    assert status == 200, html
    assert set(interpreted.values()) == {1}


def test_what_is_found_in_the_tables_is_interpreted_once_to_be_drawn(interpreted, run_curt, store):
    """The store's tables are built once for each log, and hold neither diffs nor entries."""
    run_curt("audit")
    run_curt("log /")
    for draw in (
        lambda: run_curt("log -p /"),
        lambda: run_curt(f"audit {HTML}"),
        lambda: viewer(store).answer("file", {"path": "notes.txt"}, shown_version="none"),
    ):
        interpreted.clear()
        draw()
        assert set(interpreted.values()) == {1}


def test_a_shared_command_line_keeps_what_is_true_of_each_call():
    in_background = ("Bash", {"command": "pytest", "run_in_background": True}, "ok")
    calls = analyse(session_of(bash("pytest"), in_background, bash("pytest"))).calls
    assert [call.actions[1].unproven for call in calls] == ["", "it ran in the background", ""]


def test_a_session_is_freed_as_soon_as_it_is_done_with(interpreted):
    def held():
        return sum(isinstance(found, AnalysedSession) for found in gc.get_objects())

    gc.collect()
    gc.disable()  # the command line collects seldom, so no cycle may keep a session
    try:
        before = held()
        curt.replay(SESSIONS, "team.pr", "old.pr")
        curt.diff("s1", "s2")
        curt.connect(SESSIONS).close()
        assert held() == before
    finally:
        gc.enable()
