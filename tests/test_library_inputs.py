"""The library takes paths and names where it takes sessions and policies."""

import pytest

import curt
from tests.helpers import SAMPLES, bash, session_of

HASTY, CAREFUL, TEAM = (SAMPLES / name for name in ("hasty.curt", "careful.curt", "team.pr"))


def test_replay_takes_paths_and_names():
    stored = session_of(bash("git push -f"))
    team, recommended = curt.load_policy(TEAM), curt.load_policy("recommended")
    expected = curt.replay([curt.read(HASTY), stored], recommended, team)
    assert expected.summary.deny == 2
    assert curt.replay([str(HASTY), "s1"], "recommended", str(TEAM)) == expected
    assert curt.replay(iter([HASTY, stored]), ["recommended"], against=TEAM) == expected
    assert curt.replay("last", [TEAM, "recommended"]).summary.deny == 1


def test_replay_of_a_folder_is_the_command_s(cli):
    printed = cli.json("replay", SAMPLES, "--rules", "recommended")["summary"]
    summary = curt.replay(SAMPLES, "recommended").summary
    assert (summary.sessions, summary.calls) == (printed["sessions"], printed["calls"])


def test_diff_connect_and_the_gate_take_them_too():
    assert curt.diff(str(HASTY), CAREFUL) == curt.diff(curt.read(HASTY), curt.read(CAREFUL))
    connection = curt.connect([HASTY, curt.read(CAREFUL)])
    assert connection.sql("select count(*) from calls").fetchall() == [(14,)]
    for policy in ("recommended", [TEAM, "recommended"]):
        assert curt.Gate(policy).call("c", "Bash", {"command": "git push -f"}).action == "deny"


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda: curt.replay(None, TEAM), "`sessions` must be a Session.* not NoneType"),
        (lambda: curt.replay([3], TEAM), "each of `sessions` must be .* not int"),
        (lambda: curt.replay(b"a.curt", TEAM), "not bytes"),
        (lambda: curt.replay(HASTY, None), "`policy` must be a Policy"),
        (lambda: curt.replay(HASTY, []), "`policy` names no policy"),
        (lambda: curt.replay(HASTY, TEAM, False), "`against` must be .* not bool"),
        (lambda: curt.replay(curt.load_policy(TEAM), curt.read(HASTY)), "not Session"),
        (lambda: curt.replay("missing.curt", TEAM), "missing.curt"),
        (lambda: curt.diff(HASTY, [CAREFUL]), "`b` must be .* not list"),
        (lambda: curt.load_policy([TEAM]), "each part of a policy must be .* not list"),
        (lambda: curt.connect(3), "`sessions` must be"),
        (lambda: curt.connect(store=3), "`store` must be"),
        (lambda: curt.Gate({}), "`policy` must be"),
        (lambda: curt.Gate(TEAM, project=None), "`project` must be"),
        (lambda: curt.read(None), "`session` must be"),
    ],
)
def test_a_wrong_argument_is_named(call, said):
    with pytest.raises(curt.CurtError, match=said):
        call()
