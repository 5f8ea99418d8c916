"""The sessions that the viewer keeps between saves give the same replay as fresh ones."""

import os

import curt
from curt.sources.selection import Selection
from curt.support.workers import Workers
from curt.viewer.library import Library
from curt.viewer.memory import AnalysedSessions
from tests.helpers import bash, policy, session_of


def held(shelf):
    return {id: shelved.held for id, shelved in shelf.sessions.items() if shelved.held}


def test_no_verdict_outlives_an_edit_of_a_map_or_a_rule(store):
    fresh = session_of(bash("git push"), bash("git $X"), bash("make"), bash("touch 'a  b'"))
    [kept] = held(
        AnalysedSessions().held_on(Library(Selection([], store), Workers()).shelf())
    ).values()
    for text in (
        'map run "git push" as it\nblock it',
        'map run "git push" as it\nwarn it',
        'map run "make" as it\nwarn it',
        'map write "a b" as it\nblock it',
        'map write "a  b" as it\nblock it',
        'map run "git push" as it\nblock it\nrewrite Bash.command /push/ to "log"',
        'map run "git push" as it\nblock it',
    ):
        assert curt.replay(kept, policy(text)) == curt.replay(fresh, policy(text))


def test_only_what_fits_is_kept_and_a_removed_session_is_forgotten(store):
    for id in "abc":
        session_of(bash("ls"), id=id)
    library, memory = Library(Selection([], store), Workers()), AnalysedSessions(room=40_000)
    before = held(memory.held_on(library.shelf()))
    removed, staying = before
    os.remove(store.log_path(removed))
    after = held(memory.held_on(library.shelf()))
    assert after.keys() == {*"abc"} - {removed}
    assert after[staying] is before[staying]
