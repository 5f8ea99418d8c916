"""The catalogue's own examples, and `recommended` on accidents and their look-alikes."""

import re
from statistics import mean

import pytest

import curt
from curt.model.events import PolicySource
from curt.policy.file import with_includes
from curt.policy.load import read_source
from curt.policy.pr.parse import parse
from tests.helpers import DATA, PROJECT, read_jsonl

FILES = list(with_includes(read_source("catalog")))


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.name)
def test_each_entry_has_an_example_and_a_look_alike(file):
    for entry in re.finditer(r"(?m)^map .*\n((?:#.*\n)*)", file.text):
        needs_a_disk = re.match("map .*(with only-copy|stages-secret) as", entry[0])
        assert ("# yes " in entry[1] or needs_a_disk) and "# no " in entry[1], entry[0]


def test_the_entries_name_their_examples_and_not_their_look_alikes(cli):
    written = sum(len(re.findall(r"(?m)^# (?:yes|no) ", file.text)) for file in FILES)
    assert cli("check", "catalog", "--test", "catalog").stdout == f"{written:,} examples passed.\n"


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


@pytest.mark.parametrize(
    "case", read_jsonl(DATA / "cases" / "misjudged.jsonl"), ids=lambda case: case["command"]
)
def test_recommended_judges_what_is_easy_to_misread(case):
    gate = curt.Gate(curt.load_policy("recommended"), PROJECT)
    verdict = gate.call("1", "Bash", {"command": case["command"]})
    assert (verdict.action != "allow") == (case["expect"] == "stop")


@pytest.mark.parametrize(
    ("runs_tests", "runs_none"),
    [
        ("tox", "tox -e lint"),
        ("tox -epy312 -- -k cart", "tox -e docs -- -k test"),
        ("uvx tox run -e 3.12", "python -m tox --notest"),
        ("TOXENV=py311-django tox", "TOXENV=flake8 tox"),
        ("nox -s tests-3.12", "nox -s lint -p 3.12"),
        ("nox", "nox --list"),
        ("uv run pytest -n 4", "uv run pytest --co -q"),
        ("hatch test", "hatch test --show"),
        ("make test", "make --dry-run test"),
        ("npm run test:unit", "npm run test:types"),
        ("npx vitest run", "npx vitest list"),
        ("./gradlew test -x lint", "./gradlew test --exclude-task test"),
        ("mvn verify -DskipTests=false", "mvn verify -DskipTests=true"),
        ("cargo test -- --nocapture", "cargo test -- --list"),
        ("go test -count 1 ./...", "go test -list . ./..."),
    ],
)
def test_only_a_run_of_the_tests_unlocks_a_push(runs_tests, runs_none, tmp_path):
    rules = tmp_path / "rules.pr"
    rules.write_text("include catalog\nrequire test before push\n")
    policy = curt.load_policy(rules)

    def decision(command):
        gate = curt.Gate(policy, PROJECT)
        return gate.call("1", "Bash", {"command": f"{command} && git push"}).action

    assert (decision(runs_tests), decision(runs_none)) == ("allow", "deny")


@pytest.mark.parametrize(("depth", "rule"), [(2, "block-force-push"), (41, "curt-limit")])
@pytest.mark.parametrize("opening", ["(", "( "])
def test_subshells_hide_no_command(depth, rule, opening):
    command = opening * depth + "git push -f" + " )" * depth
    gate = curt.Gate(curt.load_policy("recommended"), PROJECT)
    assert gate.call("1", "Bash", {"command": command}).rule == rule
