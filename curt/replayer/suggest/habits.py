"""Counts what the calls of a history need allowed, and chooses a short allow-list from that."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from msgspec import Struct, field

from curt.actions.action import Action, Command
from curt.actions.request import Request
from curt.actions.traits import TEMPORARY_FOLDERS
from curt.analysis.session import AnalysedSession
from curt.model.site import Site, is_within
from curt.policy.load import CATALOG, load_policy_at
from curt.policy.policy import Policy
from curt.policy.pr.pieces import KEYWORDS

_SUBCOMMAND_PROGRAMS = """
    apt apt-get aws az brew bun bundle cargo composer conda deno docker dotnet gcloud gem gh git
    glab go gradle helm just kubectl make mise mvn npm pip pip3 pnpm podman poetry systemctl
    terraform uv yarn
"""
_HAVE_SUBCOMMANDS = frozenset(_SUBCOMMAND_PROGRAMS.split())
# Recorded text is written into a rule only if it matches one of these.
_PLAIN_WORD = re.compile(r"[\w.:\[][\w.:+@-]*")
_PLAIN_NAME = re.compile(r"\w[\w:-]*")
_PLAIN_HOST = re.compile(r"[a-z0-9:][a-z0-9.:-]*")
# These are counted like tags, though no policy can name them.
SUBAGENT_CALL, KNOWN_PUSH = "(call by a subagent)", "(push to a known branch)"


class Habit(NamedTuple):
    """One item of an allow-list. `other` is what no list can hold, and so is always asked about."""

    kind: Literal["run", "write", "host", "tool", "other"]
    text: str


OPAQUE = Habit("other", "opaque")
_UNNAMEABLE = Habit("other", "")


class Habits(Struct):
    """How often a history used each allow-list entry and each of the catalogue's tags."""

    needs: Counter[frozenset[Habit]] = field(default_factory=Counter)  # calls, by entries needed
    peaks: Counter[Habit] = field(default_factory=Counter)  # an entry's most uses in one session
    uses: Counter[str] = field(default_factory=Counter)  # actions, by tag
    tag_peaks: Counter[str] = field(default_factory=Counter)  # a tag's most uses in one session

    def add(self, other: "Habits") -> None:
        self.needs.update(other.needs)
        self.peaks |= other.peaks
        self.uses.update(other.uses)
        self.tag_peaks |= other.tag_peaks


def habits_of(session: AnalysedSession) -> Habits:
    site, habits = session.site, Habits()
    catalog = load_policy_at("", [CATALOG])
    for call in session.calls:
        request = call.request
        actions = [] if call.event.rejected else request.actions
        tags = list(_tags(request, catalog)) if actions else []
        habits.tag_peaks.update(tags)
        entries = [entry for action in actions for entry in _entries(action, site)]
        habits.peaks.update(entries)
        if not call.event.inherited:
            habits.needs[frozenset(entries)] += 1
            habits.uses.update(tags)
    return habits


def _tags(request: Request, catalog: Policy) -> Iterator[str]:
    yield "call"
    if request.subagent:
        yield SUBAGENT_CALL
    for tags in catalog.match(request).tags:
        for position, names in enumerate(tags):
            yield from names
            if "push" in names and request.branches[position].is_known:
                yield KNOWN_PUSH


def _entries(action: Action, site: Site) -> Iterator[Habit]:
    if action.kind == "call":
        yield _tool(action.names[0])
    elif action.kind == "command" and action.source:
        return  # the entry for the command that runs a script covers the commands in it
    elif action.command:
        yield _command(action.command)
    elif action.kind == "command":
        yield OPAQUE
    elif action.kind == "host":
        is_nameable = _PLAIN_HOST.fullmatch(str(action))
        yield Habit("host", str(action)) if is_nameable else _UNNAMEABLE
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
        if rest:
            return f"{_escaped(top)}/**"
        return "*" if top else "."
    if root := next((folder for folder in TEMPORARY_FOLDERS if is_within(path, folder)), None):
        return f"{root}/**"
    if site.home and is_within(path, site.home):
        path = "~" + path[len(site.home) :]
    folders = posixpath.dirname(path).split("/")
    # Near the top, as in /etc or a home folder, one file must not open up all its neighbours.
    depth = 3 if path.startswith("~") else 4
    return f"{_escaped('/'.join(folders[:depth]))}/**" if len(folders) >= depth else _escaped(path)


def _escaped(name: str) -> str:
    """A name as a glob that is safe to write into a policy.

    A character that means something to a glob, a policy or a terminal becomes a wildcard.
    """
    return re.sub(r"(?!^~/)[^\w ./:+@=-]", "?", name)


def choose_allow_list(needs: Mapping[frozenset[Habit], int], budget: int) -> set[Habit]:
    """A short allow-list that leaves about `budget` calls to be asked about.

    It starts from every entry that was used, and drops those that cost the fewest questions while
    the budget lasts.
    """
    kept = {entry for need in needs for entry in need if entry.kind != "other" or entry == OPAQUE}
    with_subcommands = {
        entry.text.partition(" ")[0] for entry in kept if entry.kind == "run" and " " in entry.text
    }
    allowed = {need: count for need, count in needs.items() if need <= kept}
    budget -= sum(needs.values()) - sum(allowed.values())
    costs: Counter[Habit] = Counter()
    needed_by: dict[Habit, list[frozenset[Habit]]] = {entry: [] for entry in kept}
    for need, count in allowed.items():
        for entry in need:
            costs[entry] += count
            needed_by[entry].append(need)

    def priority(entry: Habit) -> tuple[bool, int, Habit]:
        """The order of dropping. An entry that allows far more than was seen goes first."""
        is_broad = entry == OPAQUE or (entry.kind == "run" and entry.text in with_subcommands)
        return not (is_broad and costs[entry] <= budget), costs[entry], entry

    while kept:
        cheapest = min(kept, key=priority)
        if costs[cheapest] > budget:
            break
        kept.remove(cheapest)
        budget -= costs[cheapest]
        for need in needed_by[cheapest]:
            costs.subtract(dict.fromkeys(need, allowed.pop(need, 0)))
    return {entry for entry in kept if not _is_covered(entry, kept)}


def _is_covered(entry: Habit, kept: set[Habit]) -> bool:
    """Whether the entry is a subcommand of a program that is allowed whole."""
    program, _, subcommand = entry.text.partition(" ")
    return entry.kind == "run" and bool(subcommand) and Habit("run", program) in kept
