"""From the parts of calls that ask, to the narrowest entries that would cover them."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from curt.actions.request import Request
from curt.permissions.claude import wrappers
from curt.permissions.claude.routine import Nameable, use_of
from curt.permissions.claude.rulings import Ground, Ruling
from curt.permissions.claude.syntax import read_line

_SOURCE_SUFFIXES = """
    .py .pyi .js .jsx .mjs .ts .tsx .vue .svelte .go .rs .rb .java .kt .scala .swift .c .h .cc .cpp
    .hpp .cs .php .ex .exs .dart .lua .zig .css .scss .html .md .mdx .rst
"""
_INSTRUCTIONS = re.compile(r"(?i)(?:CLAUDE|AGENTS|GEMINI)\b")
_PLAIN_NAME = re.compile(r"\w[\w.-]*", re.ASCII)
_PUBLIC_HOST = re.compile(r"(?:[a-z0-9-]+\.)+(?!(?:local|localhost|internal|lan)$)[a-z]{2,}")

_OUTSIDE = "curt opens nothing outside the project: see `additionalDirectories`"
_NEVER = {
    Ground.READ_OUTSIDE: _OUTSIDE,
    Ground.WRITE_OUTSIDE: _OUTSIDE,
    Ground.RULE: "an `ask` entry beats any `allow`",
    Ground.PROTECTED: "the client asks whatever the rules say",
    Ground.SYNTAX: "the client asks whatever prefix is allowed",
    Ground.PERSON: "it is a question to you",
    Ground.MODE: "the mode asks whatever the rules say",
}


class Named(NamedTuple):
    """A finished entry, for a tool other than the shell."""

    entry: str


def remedy_for(ruling: Ruling, request: Request) -> Nameable | Named | str:
    """What could lift this prompt, or else why nothing is proposed."""
    if ruling.ground is Ground.EDIT:
        return _for_edit(posixpath.relpath(ruling.part, request.site.project or "/"))
    if ruling.ground is not Ground.UNCOVERED:
        return _NEVER.get(ruling.ground, "no allow entry lifts it")
    if request.tool in ("Bash", "Monitor"):
        return _for_command(ruling.part, request.site.home)
    if request.tool == "WebSearch":
        return Named("WebSearch")
    if request.tool == "WebFetch":
        is_public = _PUBLIC_HOST.fullmatch(ruling.part)
        return Named(f"WebFetch(domain:{ruling.part})") if is_public else "it is no public host"
    return "curt cannot tell what this tool does"


def _for_command(text: str, home: str) -> Nameable | str:
    parts = read_line(text, home).parts
    if len(parts) != 1 or wrappers.has_unknown_variable(parts[0]):
        return "a variable in front of a command can change what it runs"
    return use_of(wrappers.spellings_for_allow(parts[0])[0])


def _for_edit(path: str) -> Named | str:
    """One kind of source file in one top-level folder, so that no secret or setting is covered."""
    top, _, below = path.partition("/")
    suffix = posixpath.splitext(path)[1]
    is_source = suffix in _SOURCE_SUFFIXES.split() and not _INSTRUCTIONS.match(top)
    if not is_source or not _PLAIN_NAME.fullmatch(top):
        return "only source files get an entry, not settings, scripts or hidden folders"
    return Named(f"Edit(./{top}/**/*{suffix})" if below else f"Edit(./{top})")


def entries_for(remedies: Iterable[Nameable | Named], least: int) -> Iterator[str]:
    """An entry for each that was needed `least` times. Uses of one stem count together."""
    times = Counter(remedies)
    families: dict[tuple[str, ...], list[Nameable]] = {}
    for remedy, count in times.items():
        if isinstance(remedy, Nameable) and remedy.stem:
            families.setdefault(remedy.stem, []).append(remedy)
        elif count >= least:
            yield _narrowest([remedy]) if isinstance(remedy, Nameable) else remedy.entry
    for uses in families.values():
        if sum(times[use] for use in uses) >= least:
            yield _narrowest(uses)


def _narrowest(uses: Sequence[Nameable]) -> str:
    columns = zip(*(use.words for use in uses), strict=False)
    shared = " ".join(
        column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)
    )
    return f"Bash({shared})" if len(uses) == 1 and uses[0].is_plain else f"Bash({shared} *)"
