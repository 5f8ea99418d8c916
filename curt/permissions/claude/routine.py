"""Which shell commands an entry may name. What curt does not know to be routine is refused."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from curt.actions.request import Request
from curt.model.site import Site
from curt.permissions.accidents import accidents, risk_of
from curt.permissions.claude.entries import parse_entry
from curt.permissions.claude.traps import runs_any_code
from curt.policy.load import CATALOG, load_built_in
from curt.policy.policy import Policy
from curt.policy.pr.examples import PROJECT

ONLY_EXACT = "these arguments are rare or unsafe, and a `*` would allow any"

# These mean the same to the shell, to an entry and to a terminal. No star, bracket or backslash.
_PLAIN_WORD = re.compile(r"""[\w./:=@+,-]+|"[\w./:=@+,| -]*"|'[\w./:=@+,| -]*'""", re.ASCII)
_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|[^ ])+""")
_LONGEST_ENTRY, _LONGEST_STEM = 200, 4
_LEAVES_PROJECT = re.compile(r"""(?:^(?:-\w)?|[ ='",:])/|(?<!\.)\.\.(?!\.)""")

# What only finds one of the project's tools and starts it.
_LAUNCHER = re.compile(
    r"(?:(?:uv|poetry|pdm|pipenv) run |(?:bundle|pnpm) exec |npx )?"
    r"(?:(?:\./)?(?:\.?venv/bin|node_modules/\.bin|vendor/bin)/|\./(?=gradlew|mvnw))?"
    r"(?:python3? -m )?"
)
# They take several tasks, or variables that change a task, so only one task is ever named.
_TASK_RUNNERS = r"""
    g?make | just | task | rake | mvnw? | gradlew? | mise | turbo | nx | sbt | poe | invoke | inv
    | mage | lein | tox | nox | hatch | pdm | pixi | composer | moon
"""
_SCRIPT_RUNNERS = ("npm", "pnpm", "yarn")
# The further words of these name files, tests or things to look up, and never a program.
_OPEN_ENDED = r"""
    pytest | unittest | jest | vitest | mocha | rspec | phpunit | playwright\ test
    | ruff\ check | flake8 | mypy | pyright | ty\ check | eslint | tsc | shellcheck
    | golangci-lint\ run | go\ (?:doc|version) | npm\ (?:ls|outdated) | git\ ls-tree
    | gh\ (?:pr|issue|run|release)\ (?:view|list|diff|checks|status)
"""
# Routine work besides these, and besides what the catalogue calls a test or a lint.
_ROUTINE = rf"""{_OPEN_ENDED}
    | (?:go|cargo|swift|dotnet)\ build | cargo\ (?:check|fmt) | go\ (?:fmt|mod\ tidy)
    | ruff\ format | gofmt | black | prettier | git\ (?:add|fetch)
    | (?:npm|pnpm|yarn|bun|make|just|task|mise)\ (?:run\ )?(?:build|check|fmt|format)
"""
# Any other option might name a program to run, as `go test -exec` does.
_PLAIN_OPTION = re.compile(
    r"""-[vqlwADu] | -j\d* | -(?:run|count|race|short|tags|timeout|cover) | --(?:
        all|all-files|all-targets|all-features|workspace|lib|release|check|fix|write|quiet|verbose
        |prune|test|nocapture|locked|run)?""",
    re.VERBOSE,
)


class Nameable(NamedTuple):
    """A command that an entry may name. Those with one `stem` may share an entry with a star."""

    words: tuple[str, ...]
    stem: tuple[str, ...] = ()
    is_plain: bool = True  # an entry can spell all its words
    has_arguments: bool = False


@lru_cache(maxsize=4096)
def use_of(command: str) -> Nameable | str:
    """The command as an entry could name it, or why none should."""
    written = _WORD.findall(command[:_LONGEST_ENTRY])
    is_plain = [bool(_PLAIN_WORD.fullmatch(word)) for word in written]
    words = tuple(written[: is_plain.index(False)] if False in is_plain else written)
    is_whole = " ".join(words) == command
    launcher = _LAUNCHER.match(command)
    start = launcher[0].count(" ") if launcher else 0
    launched = " ".join(words)[launcher.end() if launcher else 0 :].split(" ")
    stems = (launched[:length] for length in range(1, min(len(launched), _LONGEST_STEM) + 1))
    routine = next((stem for stem in stems if _is_routine(" ".join(stem))), None)
    if not routine:
        return _why_not(words)
    if risk_of(command):
        return "the catalogue calls it risky"
    if _LEAVES_PROJECT.search(command):
        return "it names a path outside the project"
    length = start + len(routine)
    if re.fullmatch(_OPEN_ENDED, " ".join(routine), re.VERBOSE):
        stem = words[:length]
    elif (
        launched[0] in _SCRIPT_RUNNERS and "--" in words[length : length + 1] and _is_tame(routine)
    ):
        stem = words[: length + 1]  # what follows goes to the project's script
    elif is_whole and _is_tame(launched):
        return Nameable(words, has_arguments=len(words) > length)
    else:
        return ONLY_EXACT
    return _accident_under(" ".join(stem)) or Nameable(words, stem, is_whole)


def _is_tame(words: Sequence[str]) -> bool:
    """Whether the words after a routine program leave it routine."""
    program, *arguments = (word.strip("'\"") for word in words)
    options = [word.partition("=")[0] for word in arguments if word.startswith("-")]
    tasks = [word for word in arguments if word not in ("run", "clean") and word[:1] != "-"]
    if re.fullmatch(_TASK_RUNNERS, program, re.VERBOSE) and len(tasks) > 1:
        return False
    if program == "git" and any(":" in word for word in arguments):  # a host, or a branch to move
        return False
    return all(map(_PLAIN_OPTION.fullmatch, options))


@cache
def _is_routine(command: str) -> bool:
    """Whether a command is everyday work, such as a build, a test or a lint.

    It must be the program itself that tests or lints, and not one that it starts.
    """
    if re.fullmatch(_ROUTINE, command, re.VERBOSE):
        return True
    request = Request("Bash", {"command": command}, Site.of(PROJECT), PROJECT)
    [tags] = _catalog().match(request).tags or [[]]
    kinds = [names for action, names in zip(request.actions, tags, strict=False) if action.command]
    is_by_name = "/" not in command.partition(" ")[0]
    return is_by_name and len(kinds) == 1 and not {"test", "lint"}.isdisjoint(kinds[0])


def _why_not(words: Sequence[str]) -> str:
    if runs_any_code(words):
        return "it runs any code"
    has_subcommand = len(words) > 1 and re.fullmatch(r"[a-z-]+", words[1])
    stem = " ".join(words[: 2 if has_subcommand else 1])
    return _accident_under(stem) or "curt does not know it to be harmless"


@cache
def _accident_under(stem: str) -> str | None:
    entry = parse_entry(f"Bash({stem} *)", "allow")
    covered = [
        accident.command for accident in accidents() if stem and entry.covers(accident.command)
    ]
    return f"`{stem} *` would also allow `{min(covered, key=len)}`" if covered else None


@cache
def _catalog() -> Policy:
    return load_built_in(CATALOG)
