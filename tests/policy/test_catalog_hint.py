"""A rule that uses one of the catalogue's names without including it."""

import pytest

from tests.helpers import policy, policy_file

HINT = "the catalogue defines it: add the line `include catalog`"


def hints(text):
    return [warning.hint for warning in policy(text).warnings]


@pytest.mark.parametrize("text", ["require test before push", "block force-push, lint"])
def test_the_hint_is_to_include_it_and_that_is_enough(text):
    assert hints(text) == [HINT, HINT]
    assert hints(f"include catalog\n{text}") == []


def test_other_names_keep_their_hints():
    assert hints("block Bsah") == ["did you mean `Bash`?"]
    assert hints("block zzz") == ["define it with `map ... as zzz`"]


def test_check_and_init_show_it(cli):
    path = policy_file("require test before push")
    assert HINT in cli("check", path, status=1).stdout
    assert HINT in cli("check", path, "--try", "git push").stderr
    assert HINT in cli("init", "--rules", path).stderr
