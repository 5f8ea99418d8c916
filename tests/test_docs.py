"""The manual's examples work."""

import re
import shlex
from pathlib import Path

import pytest
import typer

from curt_cli.app import build_app
from tests.analysis.working import Workplace
from tests.helpers import ROOT, SAMPLES, policy, policy_file
from tests.reference import reference

PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    SAMPLES / "README.md",
    *sorted((ROOT / "docs").rglob("*.md")),
]


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", page.read_text(), re.S)


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def anchors(page):
    """The anchors that GitHub gives to a page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def examples(language):
    found = [
        pytest.param(code, id=f"{name_of(page)}-{n}")
        for page in PAGES
        for n, code in enumerate(blocks(page, language))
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


TEAM_GUIDE = ROOT / "docs/guides/team.md"  # it needs an agent, so test_team_guide.py runs it
SHOWING = [page for page in PAGES if blocks(page, "console") and page != TEAM_GUIDE]


@pytest.mark.parametrize("page", SHOWING, ids=name_of)
def test_shown_output(page, cli):
    """A page's commands run in order, with one store. `cat FILE` makes the file that it shows."""
    for step in re.split(r"^\$ ", "".join(blocks(page, "console")), flags=re.M)[1:]:
        command, _, shown = step.partition("\n")
        program, *arguments = shlex.split(command)
        if program == "cat":
            Path(*arguments).write_text(shown)
            continue
        done = cli.execute(arguments, b"", env={"TZ": "UTC"})
        printed = (done.stderr + done.stdout).decode().removesuffix("\n") + "\n"
        assert re.fullmatch(output_pattern(shown), printed), f"{command}\n{printed}"


def test_the_readmes_accident(project, cli):
    work = Workplace(project, committed={"tidy.sh": "rm NOTES.md\n"})
    asked = cli.execute(["check", "recommended", "--here", "--try", "sh tidy.sh"], b"")
    assert asked.stdout.startswith(b"ask")
    work.run("sh tidy.sh")
    [story] = blocks(ROOT / "README.md", "shell-session")
    for step in story.split("$ curt ")[1:]:
        arguments, _, shown = step.partition("\n")
        done = cli(*arguments.split())
        assert done.stdout + done.stderr == shown
    assert (project / "NOTES.md").exists()


def output_pattern(shown):
    """Every line must be printed as it is shown, except that `...` stands for any lines."""
    lines = shown.splitlines(keepends=True)
    return "".join(r"(?:.*\n)*" if line == "...\n" else re.escape(line) for line in lines)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page for page in PAGES[1:] if f"]({name_of(page)})" not in readme] == []


def test_the_command_reference_is_current():
    page = ROOT / "docs" / "reference" / "commands.md"
    assert page.read_text() == reference(), "run `make reference`"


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
        params = commands[name].params
        known = {flag for param in params for flag in param.opts + param.secondary_opts}
        assert {word for word in words if re.fullmatch(r"--?[a-z][a-z-]*", word)} <= known, (
            name,
            words,
        )


def test_every_file_that_the_architecture_names_exists():
    named = re.findall(
        r"`((?:curt|cli|tests)/[\w./]+)`", (ROOT / "docs/architecture.md").read_text()
    )
    assert len(named) > 40
    assert [path for path in named if not (ROOT / path).exists()] == []
