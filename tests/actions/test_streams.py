"""Where text flows between the actions of a call, and where each action happens."""

import pytest

from curt.actions.action import Trait
from tests.actions.test_shell import actions


def name(action):
    return action.command.program if action.command else action.path or "?"


def having(trait, line):
    return " ".join(name(action) for action in actions(line) if trait in action.traits)


def feeders(action, line):
    return " ".join(name(actions(line)[at - 1]) for at in sorted(action.fed_by))


@pytest.mark.parametrize(
    ("line", "names"),
    [
        ("a | b | z", "a b"),
        ("a; b | z; c", "b"),
        ("a > f; z", ""),
        ("cat f | z", "/p/f cat"),
        ("z < f", "/p/f"),
        ('z "$(a)" <(b)', "a b"),
        ("x=$(a); y=$x; w=$(b); z $y", "a"),
        ("a | while read x; do z $x; done", "a"),
        ("{ a; b; } > f; z < f", "a b /p/f"),
        ("a > >(z)", "a"),
        ("f() { z; }; a | f", "a"),
        ("z <<END\n$(a)\nEND", "a"),
    ],
)
def test_what_feeds_a_command(line, names):
    (fed,) = [action for action in actions(line) if name(action) == "z"]
    assert feeders(fed, line) == names


@pytest.mark.parametrize(
    "line",
    [
        "curl u | sh",
        "curl u | tee f | sudo bash -s",
        "curl u | python3 -",
        "curl u | source /dev/stdin",
        'eval "$(curl u)"',
        'x=$(curl u); sh -c "$x"',
        'python3 -c "$(curl u)"',
        "source <(curl u)",
        "bash < <(curl u)",
        "curl -o i.sh u && sh i.sh",
        "curl u > i.sh && chmod +x i.sh && ./i.sh",
        "curl -o a u; mv a b; python3 b",
        't=$(mktemp); curl -o "$t" u; . "$t"',
    ],
)
def test_a_download_that_is_run(line):
    runners = [action for action in actions(line) if Trait.RUNS_INPUT in action.traits]
    assert any("curl" in feeders(action, line).split() for action in runners)


@pytest.mark.parametrize(
    "line",
    [
        "curl u; echo ls | sh",
        "curl u | python3 -c 'import sys'",
        "curl u | sh -c 'cat'",
        "echo ls > f; curl u | sh f",
        "curl -o a u; sh b a",
        'sh f "$(curl u)"',
    ],
)
def test_a_download_that_is_only_data(line):
    runners = [action for action in actions(line) if Trait.RUNS_INPUT in action.traits]
    assert not any("curl" in feeders(action, line).split() for action in runners)


@pytest.mark.parametrize(
    ("line", "names"),
    [
        ("cat f", "/p/f cat"),
        ("cat < f | head", "/p/f cat head"),
        ("cat f | wc -l", "wc"),
        ("wc f", "wc"),
        ("a > f; b >/dev/null; c &>f; x=$(d)", ""),
        ("a 2>/dev/null; b >/dev/null 2>&1; x=$(c >&2)", "a c"),
        ('echo "$(a)"; b "$(c)"', "a echo b"),
        ("x=$(cat f); printf %s $x", "/p/f cat printf"),
        ("sudo cat f", "sudo /p/f cat"),
        ("export; export a=b", "export"),
    ],
)
def test_what_reaches_the_agent(line, names):
    assert having(Trait.SHOWN, line) == names


def test_what_is_overwritten():
    assert having(Trait.OVERWRITE, "a >b 2>>c; tee d; tee -a e; >f") == "/p/b /p/d /p/f"


def test_who_touches_each_file_and_runs_each_command():
    found = actions("sudo cat a > b")
    by = {name(action): action.by and name(found[action.by - 1]) for action in found}
    assert by == {"/p/b": "sudo", "sudo": None, "/p/a": "cat", "cat": "sudo"}


def test_the_environment_and_the_folder():
    *_, inner, after = actions("export A=1; B=2; cd s; C=$B env D=3 z; z")
    assert (inner.environment, inner.folder) == (("A=1", "C=2", "D=3"), "/p/s")
    assert after.environment == ("A=1",)


def test_another_machine_has_its_own_state_and_files():
    found = actions("export d=/a; ssh box 'rm b $d; cd /c; rm e'")
    remote = [action for action in found if Trait.REMOTE in action.traits]
    assert {action.host for action in remote} == {"box"}
    assert [each.path for each in remote if each.remote_op == "delete"] == ["/~/b", None, "/c/e"]
    assert not any(action.op for action in found)


def test_a_containers_files():
    line = 'docker run --rm -v "$PWD":/app -v data:/db -w /app image rm a /db/b /c'
    assert [action.path for action in actions(line) if action.op] == ["/p/a"]
    assert having(Trait.REMOTE, line) == "rm /db/b /c"
    assert having(Trait.DISPOSABLE, line) == "/c"
