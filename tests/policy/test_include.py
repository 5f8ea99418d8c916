"""`include`: one policy built on others."""

from pathlib import Path

import pytest

import curt
from curt.model.events import PolicyEvent
from tests.helpers import PROJECT, decision, hook, policy, policy_file, pre


def verdicts(loaded, *commands):
    gate = curt.Gate(loaded, PROJECT)
    return [gate.call(str(n), "Bash", {"command": each}) for n, each in enumerate(commands)]


@pytest.fixture
def shared():
    Path("shared").mkdir()
    policy_file('map run "make deploy" as deploy\nmap write "db/**" as schema', "shared/names.pr")
    return policy_file('include "names.pr"\nlimit deploy to 1 per session', "shared/base.pr")


def test_files_are_found_from_the_including_file_and_globs_from_the_project(shared):
    loaded = policy(f'include "{shared}"\nmap run "./ship" as deploy\nblock schema')
    said = verdicts(loaded, "make deploy", "./ship", "touch db/a", "touch shared/db/a")
    assert [each.at for each in said] == [None, "shared/base.pr:2", "team.pr:3", None]
    assert not loaded.warnings


def test_a_second_include_does_nothing(shared):
    Path("link.pr").symlink_to(shared)
    loaded = policy(f'include "{shared}"\ninclude "./shared/../{shared}"\ninclude "link.pr"')
    assert [net.name for net in loaded.nets] == ["limit-deploy-1"]


def test_a_policy_adds_to_the_catalogue_and_excuses_from_it():
    loaded = policy(
        'include recommended\nmap run "make nuke" as destructive-cloud\n'
        'map run "git reset --hard origin/scratch" as harmless'
    )
    commands = ("make nuke", "git reset --hard origin/scratch", "git reset --hard")
    assert [each.action for each in verdicts(loaded, *commands)] == ["ask", "allow", "ask"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('include "team.pr"', "circle"),
        ('include "other.pr"', "circle"),
        ('include "absent.pr"', "absent.pr: no such policy"),
        ("include catalogue", "did you mean `catalog`"),
        ("include other.pr", "with quotes"),
        ('include "catalog"', "for a built-in without"),
        ("include safe-coding", "only a .pr policy"),
        ("include", "the line ends"),
    ],
)
def test_mistakes_have_a_place_and_a_cause(line, words):
    policy_file('# a circle\ninclude "team.pr"', "other.pr")
    with pytest.raises(curt.PolicyError) as caught:
        policy(f"block Bash\n{line}")
    assert words in str(caught.value) and caught.value.line == 2


def test_a_chain_of_includes_has_a_limit():
    for n in range(30):
        policy_file(f'include "{n + 1}.pr"', f"{n}.pr")
    with pytest.raises(curt.PolicyError, match="limit of 20"):
        curt.load_policy("0.pr")


def test_included_files_are_stored_reloaded_and_protected(shared, project, cli):
    rules = policy_file(f'include "{shared}"\ninclude recommended')
    assert decision(hook(pre("make deploy", id="1"), rules)) is None
    assert decision(hook(pre(f"echo > {project}/shared/names.pr", id="2"), rules)) == "ask"
    assert decision(hook(pre("make deploy", id="3"), rules)) == "deny"
    assert 'class="net"' in cli("show", "s1", "-f", "html").stdout
    policy_file('map run "make ship" as deploy', "shared/names.pr")
    assert decision(hook(pre("make deploy", id="4"), rules)) is None
    first, second = (e for e in curt.read("s1").events if isinstance(e, PolicyEvent))
    assert "make deploy" in repr(first) and "make ship" in repr(second)
    assert len(repr(first)) < 10_000  # the catalogue is not stored
