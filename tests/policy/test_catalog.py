"""The catalogue's own examples, and `recommended` on accidents and their look-alikes."""

import re

import pytest

import curt
from curt.actions.request import Request
from curt.model.events import PolicySource
from curt.model.site import Site
from curt.policy.file import with_includes
from curt.policy.load import read_source
from curt.policy.pr.parse import parse
from tests.helpers import PROJECT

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
