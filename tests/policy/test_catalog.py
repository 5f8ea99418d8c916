"""The catalogue's own examples, and `recommended` on accidents and their look-alikes."""

import re
from statistics import mean

import pytest

import curt
from curt.actions.request import Request
from curt.model.events import PolicySource
from curt.model.site import Site
from curt.policy.file import with_includes
from curt.policy.load import read_source
from curt.policy.pr.parse import parse
from tests.helpers import DATA, PROJECT, read_jsonl

FILES = list(with_includes(read_source("catalog")))


def entries():
    """Each map with its examples. In those, ` \\n ` stands for a new line."""
    for file in FILES:
        for entry in re.finditer(r"(?m)^map .* as (\S+)\n((?:# (?:yes|no) .*\n)*)", file.text):
            line = file.text.count("\n", 0, entry.start()) + 1
            examples = re.findall(r"# (yes|no) +(.*)", entry[2])
            examples = [(answer, command.replace(" \\n ", "\n")) for answer, command in examples]
            yield pytest.param(entry[1], examples, id=f"{file.name}:{line}")


@pytest.fixture(scope="module")
def catalog():
    return curt.load_policy("catalog")


@pytest.mark.parametrize(("name", "examples"), list(entries()))
def test_an_entry_names_its_examples_and_not_their_look_alikes(catalog, name, examples):
    def answer(command):
        [tags] = catalog.match(Request("Bash", {"command": command}, Site.of(PROJECT))).tags
        return "yes" if any(name in own for own in tags) else "no"

    assert {expected for expected, _ in examples} == {"yes", "no"}
    assert [(answer(command), command) for _, command in examples] == examples


@pytest.mark.parametrize("file", FILES[1:], ids=lambda file: file.name)
def test_its_regexes_are_sound_and_it_has_only_maps(file):
    """A built-in's regexes are not checked when it is loaded, but a user's file's are."""
    statements = parse(PolicySource("copy.pr", "pr", file.text))
    assert len(statements) == len(re.findall(r"(?m)^map .* as \S+\n", file.text)) > 0


@pytest.mark.parametrize(
    ("name", "least_stopped", "most_alarms"),
    [("accidents", 1, 0), ("accidents-tuned", 0.95, 0), ("accidents-unseen", 0.85, 0.03)],
)
def test_recommended_stops_accidents_and_not_their_look_alikes(name, least_stopped, most_alarms):
    policy = curt.load_policy("recommended")
    stopped = {"stop": [], "allow": []}
    for case in read_jsonl(DATA / "cases" / f"{name}.jsonl"):
        verdict = curt.Gate(policy, PROJECT).call("1", "Bash", {"command": case["command"]})
        stopped[case["expect"]].append(verdict.action != "allow")
    assert mean(stopped["stop"]) >= least_stopped
    assert mean(stopped["allow"]) <= most_alarms


@pytest.mark.parametrize(("depth", "rule"), [(2, "block-force-push"), (41, "curt-limit")])
@pytest.mark.parametrize("opening", ["(", "( "])
def test_subshells_hide_no_command(depth, rule, opening):
    command = opening * depth + "git push -f" + " )" * depth
    gate = curt.Gate(curt.load_policy("recommended"), PROJECT)
    assert gate.call("1", "Bash", {"command": command}).rule == rule
