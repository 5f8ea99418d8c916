"""The manual's examples work."""

import re

import pytest
import typer

from curt_cli.app import build_app
from tests.helpers import ROOT, SAMPLES, policy, policy_file
from tests.reference import reference

PAGES = [ROOT / "README.md", SAMPLES / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(language):
    found = [
        pytest.param(code, id=f"{page.stem}-{n}")
        for page in PAGES
        for n, code in enumerate(re.findall(f"```{language}\n(.*?)```", page.read_text(), re.S))
    ]
    assert found
    return pytest.mark.parametrize("code", found)


@pytest.fixture(autouse=True)
def samples_at_hand(project):
    (project / "samples").symlink_to(SAMPLES)


@examples("python")
def test_python(code):
    exec(code, {})


@examples("pr")
def test_policies(code):
    loaded = policy(code)
    assert loaded.nets and not loaded.warnings


@examples("text")
def test_shown_verdicts(code, cli):
    """A policy, an empty line, then its examples."""
    rules, _, calls = code.partition("\n\n")
    assert cli("check", policy_file(rules), "--test", "-", stdin=calls.encode()).stderr == ""


@examples("toml")
def test_nets(code):
    assert policy(code, "net.toml").nets


@examples("sql")
def test_queries(code, cli):
    assert cli.json("sql", code, SAMPLES)


@examples("console")
def test_shown_output(code, cli):
    command, *shown = code.splitlines()
    printed = iter(cli(*command.split()[2:]).stdout.splitlines())
    assert all(line in printed for line in shown if line.strip() != "...")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_command_reference_is_current():
    assert (ROOT / "docs" / "reference.md").read_text() == reference(), "run `make reference`"


def test_every_command_that_the_manual_shows_is_accepted():
    """Each option in a `curt ...` line exists for that command."""
    commands = typer.main.get_command(build_app()).commands
    lines = [
        line
        for page in PAGES
        for line in re.findall(r"(?:`|^|\s\s)curt (\w[^`#\n]*)", page.read_text(), re.M)
    ]
    checked = [words for line in lines if (words := line.split(" -- ")[0].split())[0] in commands]
    assert len(checked) > 60
    for name, *words in checked:
        known = {flag for each in commands[name].params for flag in each.opts + each.secondary_opts}
        assert {word for word in words if re.fullmatch(r"--?[a-z][a-z-]*", word)} <= known, (
            name,
            words,
        )
