"""The orderings, bans and limits that are worth trying on a history."""

from collections.abc import Iterator
from typing import NamedTuple

from curt.model.profiles import usual_tool
from curt.model.tools import EditTool, FetchTool, SpawnTool, WebSearchTool, WriteTool
from curt.replayer.suggest.habits import KNOWN_PUSH, SUBAGENT_CALL, Habit, Habits

_SOURCE_FILES = "**/*.{py,js,jsx,ts,tsx,vue,go,rs,java,kt,swift,rb,php,cs,c,cc,cpp,h,tf}"
_EDIT = f'map write "{_SOURCE_FILES}" except outside as edit'
# The steps that the catalogue has no name for.
_COMMANDS = {
    "review": ("git diff", "git status"),
    "plan": ("terraform plan",),
    "apply": ("terraform apply",),
}
_ORDERINGS = (
    ("test", "commit"),
    ("test", "push"),
    ("test", "publish"),
    ("lint", "commit"),
    ("lint", "push"),
    ("review", "commit"),
    ("plan", "apply"),
)
_LIMITED = (
    usual_tool(SpawnTool),
    usual_tool(FetchTool),
    usual_tool(WebSearchTool),
    "push",
    "publish",
    "apply",
)
_FEWEST_EXAMPLES = 2  # once is no habit
_HEADROOM = 2
_LOWEST_LIMIT = 5
_LOWEST_CALL_LIMIT = 200


class Candidate(NamedTuple):
    """A rule that the history may bear out.

    `forms` are one rule, with the best wording first. `maps` define the names that they use.
    """

    forms: tuple[str, ...]
    why: str
    maps: tuple[str, ...] = ()


def orderings(habits: Habits) -> Iterator[Candidate]:
    for first, then in _ORDERINGS:
        if _uses(habits, first) and (uses := _uses(habits, then)) >= _FEWEST_EXAMPLES:
            forms = (
                f"require {first} between edit and {then}",
                f"require {first} once before {then}",
            )
            yield Candidate(forms, f"held for all {uses:,}", (_EDIT, *_maps(first, then)))
    if (edits := habits.uses[edit := usual_tool(EditTool)]) >= _FEWEST_EXAMPLES:
        rule = f"require read, {usual_tool(WriteTool)} once before {edit} per file"
        yield Candidate((rule,), f"held for all {edits:,}")


def bans(habits: Habits) -> Iterator[Candidate]:
    if (pushes := habits.uses[KNOWN_PUSH]) >= _FEWEST_EXAMPLES:
        rule = 'block push on branch "main", "master"'
        yield Candidate((rule,), f"held for all {pushes:,} whose branch is known")
    if (calls := habits.uses[SUBAGENT_CALL]) >= _FEWEST_EXAMPLES:
        forms = ("block write in subagent", "block commit, push in subagent")
        yield Candidate(forms, f"held for all {calls:,} calls")


def limits(habits: Habits) -> Iterator[Candidate]:
    for name in _LIMITED:
        if peak := _peak(habits, name):
            rule = f"limit {name} to {max(_HEADROOM * peak, _LOWEST_LIMIT)} per session"
            yield Candidate((rule,), f"at most {peak:,} so far", _maps(name))
    if peak := _peak(habits, "call"):
        rule = f"limit call to {max(_HEADROOM * peak, _LOWEST_CALL_LIMIT)} per session else ask"
        yield Candidate((rule,), f"at most {peak:,} so far")


def _maps(*names: str) -> tuple[str, ...]:
    known = (name for name in names if name in _COMMANDS)
    return tuple(f'map run "{command}" as {name}' for name in known for command in _COMMANDS[name])


def _commands(name: str) -> list[Habit]:
    return [Habit("run", command) for command in _COMMANDS.get(name, ())]


def _uses(habits: Habits, name: str) -> int:
    entries = _commands(name)
    counts = (count for need, count in habits.needs.items() if not need.isdisjoint(entries))
    return habits.uses[name] + sum(counts)


def _peak(habits: Habits, name: str) -> int:
    return habits.tag_peaks[name] + sum(habits.peaks[entry] for entry in _commands(name))
