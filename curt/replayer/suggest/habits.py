"""What each call of a history would need a policy to allow."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from msgspec import Struct, field

from curt.actions.action import Action, Command
from curt.actions.request import Request
from curt.actions.traits import TEMPORARY_FOLDERS
from curt.model.session import Session
from curt.model.site import Site, is_within
from curt.policy.pr.pieces import KEYWORDS

_SUBCOMMAND_PROGRAMS = """
    apt apt-get aws az brew bun bundle cargo composer conda deno docker dotnet gcloud gem gh git
    glab go gradle helm just kubectl make mise mvn npm pip pip3 pnpm podman poetry systemctl
    terraform uv yarn
"""
_HAVE_SUBCOMMANDS = frozenset(_SUBCOMMAND_PROGRAMS.split())
# What a rule can hold as it stands. Anything else in a recording is never written into one.
_PLAIN_WORD = re.compile(r"[\w.:\[][\w.:+@-]*")
_PLAIN_NAME = re.compile(r"\w[\w:-]*")


class Habit(NamedTuple):
    """One item of an allow-list. `other` is what no list can hold, and so is always asked about."""

    kind: Literal["run", "write", "tool", "other"]
    text: str


OPAQUE = Habit("other", "opaque")
_UNNAMEABLE = Habit("other", "")


class Habits(Struct):
    """`needs` counts calls by their entries. `peaks` has each entry's most uses in a session."""

    needs: Counter[frozenset[Habit]] = field(default_factory=Counter)
    peaks: Counter[Habit] = field(default_factory=Counter)

    def add(self, other: "Habits") -> None:
        self.needs.update(other.needs)
        self.peaks |= other.peaks


def habits_of(session: Session) -> Habits:
    site, habits = Site.recorded(session.header), Habits()
    for call in session.calls:
        actions = [] if call.event.rejected else Request.of(call.event, site).actions
        entries = [entry for action in actions for entry in _entries(action, site)]
        habits.peaks.update(entries)
        if not call.event.inherited:
            habits.needs[frozenset(entries)] += 1
    return habits


def _entries(action: Action, site: Site) -> Iterator[Habit]:
    if action.kind == "call":
        yield _tool(action.names[0])
    elif action.command:
        yield _command(action.command)
    elif action.kind == "command":
        yield OPAQUE
    elif "write" in action.names:
        paths = filter(None, {action.path, action.real})
        yield from (Habit("write", _folder(path, site)) for path in paths)


def _tool(name: str) -> Habit:
    is_nameable = _PLAIN_NAME.fullmatch(name) and name not in KEYWORDS
    return Habit("tool", name) if is_nameable else _UNNAMEABLE


def _command(command: Command) -> Habit:
    if not _PLAIN_WORD.fullmatch(command.program) or command.program == "...":
        return _UNNAMEABLE
    if command.program not in _HAVE_SUBCOMMANDS:
        return Habit("run", command.program)
    first = command.operands[0].text if command.operands else ""
    # With no subcommand to name, as in `git --version`, only the whole program would do.
    return Habit(
        "run", f"{command.program} {first}" if _PLAIN_NAME.fullmatch(first) else command.program
    )


def _folder(path: str, site: Site) -> str:
    """A glob for the top-level folder that a path is in."""
    if site.project and site.holds(site.project, path):
        top, _, rest = path[len(site.project) :].lstrip("/").partition("/")
        return f"{_escaped(top)}/**" if rest else "*" if top else "."
    if root := next((each for each in TEMPORARY_FOLDERS if is_within(path, each)), None):
        return f"{root}/**"
    if site.home and is_within(path, site.home):
        path = "~" + path[len(site.home) :]
    folders = posixpath.dirname(path).split("/")
    # Near the top, as in /etc or a home folder, one file must not open up all its neighbours.
    depth = 3 if path.startswith("~") else 4
    return f"{_escaped('/'.join(folders[:depth]))}/**" if len(folders) >= depth else _escaped(path)


def _escaped(name: str) -> str:
    """A character that means something to a glob, a policy or a terminal becomes a wildcard."""
    return re.sub(r"(?!^~/)[^\w ./:+@=-]", "?", name)
