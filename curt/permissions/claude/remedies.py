"""Finds the narrowest allow entry that would remove a prompt, or says why none is safe.

An entry is proposed for a shell command only if curt knows the command to be routine work, such
as a build, a test or a lint.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import takewhile
from typing import NamedTuple

from curt.actions.request import Request
from curt.model.site import Site
from curt.permissions.check import accidents, risk_of
from curt.permissions.claude.commands import has_unknown_variable, spellings_for_allow
from curt.permissions.claude.rulings import Ground, Ruling
from curt.permissions.claude.settings import parse_entry
from curt.permissions.claude.syntax import read_line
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

# A prefix that only finds one of the project's tools and starts it.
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

_SOURCE_SUFFIXES = """
    .py .pyi .js .jsx .mjs .ts .tsx .vue .svelte .go .rs .rb .java .kt .scala .swift .c .h .cc .cpp
    .hpp .cs .php .ex .exs .dart .lua .zig .css .scss .html .md .mdx .rst
"""
_INSTRUCTIONS = re.compile(r"(?i)(?:CLAUDE|AGENTS|GEMINI)\b")
_PLAIN_NAME = re.compile(r"\w[\w.-]*", re.ASCII)
_PUBLIC_HOST = re.compile(r"(?:[a-z0-9-]+\.)+(?!(?:local|localhost|internal|lan)$)[a-z]{2,}")

_OUTSIDE = "curt opens nothing outside the project: see `additionalDirectories`"
_WHY_NO_ENTRY = {
    Ground.READ_OUTSIDE: _OUTSIDE,
    Ground.WRITE_OUTSIDE: _OUTSIDE,
    Ground.RULE: "an `ask` entry beats any `allow`",
    Ground.PROTECTED: "the client asks whatever the rules say",
    Ground.SYNTAX: "the client asks whatever prefix is allowed",
    Ground.PERSON: "it is a question to you",
    Ground.MODE: "the mode asks whatever the rules say",
}


class RoutineCommand(NamedTuple):
    """A shell command that is safe to name in an allow entry."""

    words: tuple[str, ...]
    stem: tuple[str, ...] = ()  # commands with the same stem may share an entry that ends in `*`
    is_plain: bool = True  # an entry can spell all its words
    has_arguments: bool = False


@lru_cache(maxsize=4096)
def _as_routine(command: str) -> RoutineCommand | str:
    """The command as an entry could name it, or the reason why no entry should."""
    written = _WORD.findall(command[:_LONGEST_ENTRY])
    words = tuple(takewhile(_PLAIN_WORD.fullmatch, written))
    is_whole = " ".join(words) == command
    launcher = _LAUNCHER.match(command)
    launcher_text = launcher[0] if launcher else ""
    launched = " ".join(words)[len(launcher_text) :].split(" ")
    stems = (launched[:length] for length in range(1, min(len(launched), _LONGEST_STEM) + 1))
    routine = next((stem for stem in stems if _is_routine(" ".join(stem))), None)
    if not routine:
        return _why_not_routine(words)
    if risk_of(command):
        return "the catalogue calls it risky"
    if _LEAVES_PROJECT.search(command):
        return "it names a path outside the project"
    length = launcher_text.count(" ") + len(routine)
    if re.fullmatch(_OPEN_ENDED, " ".join(routine), re.VERBOSE):
        stem = words[:length]
    elif (
        launched[0] in _SCRIPT_RUNNERS
        and "--" in words[length : length + 1]
        and _has_safe_arguments(routine)
    ):
        stem = words[: length + 1]  # what follows goes to the project's script
    elif is_whole and _has_safe_arguments(launched):
        return RoutineCommand(words, has_arguments=len(words) > length)
    else:
        return ONLY_EXACT
    return _accident_under(" ".join(stem)) or RoutineCommand(words, stem, is_whole)


def _has_safe_arguments(words: Sequence[str]) -> bool:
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


def _why_not_routine(words: Sequence[str]) -> str:
    if runs_any_code(words):
        return "it runs any code"
    has_subcommand = len(words) > 1 and re.fullmatch(r"[a-z-]+", words[1])
    stem = " ".join(words[: 2 if has_subcommand else 1])
    return _accident_under(stem) or "curt does not know it to be harmless"


@cache
def _accident_under(stem: str) -> str | None:
    """The reason to refuse `stem *`, if it would allow one of the catalogue's accidents."""
    entry = parse_entry(f"Bash({stem} *)", "allow")
    covered = [
        accident.command for accident in accidents() if stem and entry.covers(accident.command)
    ]
    return f"`{stem} *` would also allow `{min(covered, key=len)}`" if covered else None


@cache
def _catalog() -> Policy:
    return load_built_in(CATALOG)


class ToolEntry(NamedTuple):
    """A finished entry, for a tool other than the shell."""

    entry: str


def remedy_for(ruling: Ruling, request: Request) -> RoutineCommand | ToolEntry | str:
    """What could lift this prompt, or else why nothing is proposed."""
    if ruling.ground is Ground.EDIT:
        return _for_edit(posixpath.relpath(ruling.part, request.site.project or "/"))
    if ruling.ground is not Ground.UNCOVERED:
        return _WHY_NO_ENTRY.get(ruling.ground, "no allow entry lifts it")
    if request.tool in ("Bash", "Monitor"):
        return _for_command(ruling.part, request.site.home)
    if request.tool == "WebSearch":
        return ToolEntry("WebSearch")
    if request.tool == "WebFetch":
        is_public = _PUBLIC_HOST.fullmatch(ruling.part)
        return ToolEntry(f"WebFetch(domain:{ruling.part})") if is_public else "it is no public host"
    return "curt cannot tell what this tool does"


def _for_command(text: str, home: str) -> RoutineCommand | str:
    parts = read_line(text, home).parts
    if len(parts) != 1 or has_unknown_variable(parts[0]):
        return "a variable in front of a command can change what it runs"
    return _as_routine(spellings_for_allow(parts[0])[0])


def _for_edit(path: str) -> ToolEntry | str:
    """An entry for one kind of source file in one top-level folder, or why there is none.

    It is that narrow so that it covers no secret or setting.
    """
    top, _, below = path.partition("/")
    suffix = posixpath.splitext(path)[1]
    is_source = suffix in _SOURCE_SUFFIXES.split() and not _INSTRUCTIONS.match(top)
    if not is_source or not _PLAIN_NAME.fullmatch(top):
        return "only source files get an entry, not settings, scripts or hidden folders"
    return ToolEntry(f"Edit(./{top}/**/*{suffix})" if below else f"Edit(./{top})")


def entries_for(remedies: Iterable[RoutineCommand | ToolEntry], least: int) -> Iterator[str]:
    """An entry for each remedy needed at least `least` times. One stem's commands add up."""
    times = Counter(remedies)
    by_stem: dict[tuple[str, ...], list[RoutineCommand]] = {}
    for remedy, count in times.items():
        if isinstance(remedy, RoutineCommand) and remedy.stem:
            by_stem.setdefault(remedy.stem, []).append(remedy)
        elif count >= least:
            yield _narrowest([remedy]) if isinstance(remedy, RoutineCommand) else remedy.entry
    for commands in by_stem.values():
        if sum(times[command] for command in commands) >= least:
            yield _narrowest(commands)


def _narrowest(commands: Sequence[RoutineCommand]) -> str:
    """The narrowest entry that covers all the commands: the words that they begin with."""
    shared = []
    for column in zip(*(command.words for command in commands), strict=False):
        if len(set(column)) > 1:
            break
        shared.append(column[0])
    prefix = " ".join(shared)
    is_exact = len(commands) == 1 and commands[0].is_plain
    return f"Bash({prefix})" if is_exact else f"Bash({prefix} *)"
