"""The parts of a drafted policy: rules worth trying on a history, and the text to write."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from curt.actions.request import Request
from curt.actions.traits import TEMPORARY_FOLDERS
from curt.model.profiles import PROFILES, shell_call, usual_tool
from curt.model.site import Site, is_within
from curt.model.tools import EditTool, FetchTool, SpawnTool, WebSearchTool, WriteTool
from curt.policy.load import CATALOG, load_policy_at
from curt.replayer.suggest.habits import KNOWN_PUSH, OPAQUE, SUBAGENT_CALL, Habit, Habits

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

_WIDTH = 100
# Why an entry allows more than it seems to.
_POWERFUL = {
    r"sudo|doas|su": "runs as root",
    r"(ba|z|da)?sh|source|\.|eval|python[\d.]*|node|ruby|perl": "runs any script",
    r"git|gh|docker|kubectl|aws|gcloud|az|terraform|helm": "has every subcommand allowed",
}
# The same, by a tag that the catalogue would give the command with some arguments.
_RISKY = {
    "network": "reaches the network",
    "destructive": "can destroy work",
    "publish": "can publish",
}


class Candidate(NamedTuple):
    """A rule to propose if the history never broke it."""

    forms: tuple[str, ...]  # ways to write the rule, the best first
    why: str  # the evidence, for a comment beside it
    maps: tuple[str, ...] = ()  # the lines that define the names that it uses


def orderings(habits: Habits) -> Iterator[Candidate]:
    for first, then in _ORDERINGS:
        uses = _uses(habits, then)
        if _uses(habits, first) and uses >= _FEWEST_EXAMPLES:
            forms = (
                f"require {first} between edit and {then}",
                f"require {first} once before {then}",
            )
            yield Candidate(forms, f"held for all {uses:,}", (_EDIT, *_maps(first, then)))
    edit = usual_tool(EditTool)
    if (edits := habits.uses[edit]) >= _FEWEST_EXAMPLES:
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


def allow_lists(entries: set[Habit]) -> Iterator[str]:
    """The policy lines that ask about every command, folder, host and tool not listed."""
    listed = {
        kind: sorted(habit.text for habit in entries if habit.kind == kind)
        for kind in ("run", "write", "host", "tool")
    }
    yield "# The commands in regular use. Any other needs approval."
    yield from _run_maps(listed["run"], "familiar")
    exempt = ["familiar"] if listed["run"] else []
    if OPAQUE in entries:
        exempt.append("opaque")
    yield f"require human-approval before shell{_except(exempt)}"
    yield "\n# The folders that get written to. `*` is the files at the top of the project."
    folders = [f'"{glob}"' for glob in listed["write"]]
    yield f'map write "**"{_except(folders)} as unusual-write'
    yield "require human-approval before unusual-write"
    yield "\n# The hosts that get contacted."
    hosts = ", ".join(f'"{host}"' for host in listed["host"])
    for line in _wrapped(hosts, _WIDTH - len("map host  as known-host")):
        yield f"map host {line.removesuffix(',')} as known-host"
    yield f"require human-approval before host{_except(['known-host'] if hosts else [])}"
    yield "\n# The tools in regular use. The last three names are for what a tool does."
    yield f"require human-approval before *{_except([*listed['tool'], 'shell', 'read', 'write'])}"


def rule_section(title: str, rules: Sequence[Candidate]) -> Iterator[str]:
    if rules:
        yield f"\n# {title}"
        yield from (f"{rule.forms[0]}  # {rule.why}" for rule in rules)


def name_section(rules: Iterable[Candidate]) -> Iterator[str]:
    """The policy lines that define the names that the rules use."""
    yield "\n# Names for the rules below."
    yield f"include {CATALOG}"
    used = (mapping for rule in rules for mapping in rule.maps if _is_used(mapping, rule))
    yield from dict.fromkeys(used)


def _is_used(map_line: str, rule: Candidate) -> bool:
    return any(map_line.split()[-1] in form.split() for form in rule.forms)


def _run_maps(commands: Sequence[str], name: str) -> Iterator[str]:
    """`map run` lines: first for whole programs, then for each program's subcommands."""
    by_program: dict[str, list[str]] = {"": []}
    for command in commands:
        program, _, last = command.rpartition(" ")
        by_program.setdefault(f"{program} ".lstrip(), []).append(last)
    for start, words in by_program.items():
        room = _WIDTH - len(f'map run "{start}" as {name}')
        lines = _wrapped(" ".join(words), room)
        yield from (f'map run "{start}{line.replace(" ", "|")}" as {name}' for line in lines)


def _wrapped(text: str, width: int) -> list[str]:
    return textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)


def risky_entries(entries: set[Habit]) -> Iterator[str]:
    """Notes for the reviewer on entries that allow more than they seem to."""
    commands = sorted(habit.text for habit in entries if habit.kind == "run")
    possible_tags = {command: _possible_tags(command) for command in commands}
    by_reason = {}
    for pattern, why in _POWERFUL.items():
        by_reason[why] = [command for command in commands if re.fullmatch(pattern, command)]
    for tag, why in _RISKY.items():
        by_reason[why] = [command for command in commands if tag in possible_tags[command]]
    for why, found in by_reason.items():
        if found:
            yield f"Allowed, though it {why}: {', '.join(found)}"
    writes = sorted(habit.text for habit in entries if habit.kind == "write")
    if sensitive := [glob for glob in writes if _is_sensitive(glob)]:
        yield f"Allowed, though they control git, CI or the agent: writes to {', '.join(sensitive)}"
    if OPAQUE in entries:
        yield "Allowed, though nobody can tell what they run: opaque commands"
    if outside := [glob for glob in writes if _is_outside(glob)]:
        yield f"Allowed, though outside the project: writes to {', '.join(outside)}"


def _possible_tags(command: str) -> set[str]:
    """Every tag that the catalogue could give the command, whatever its further words."""
    [catalog] = load_policy_at("", [CATALOG]).files
    request = Request(*shell_call(f"{command} $a $b $c"), Site.of("/project"))
    tags = catalog.tags(request)
    ways = [tags, *(guess.tags for guess in catalog.guesses(request, tags))]
    is_opaque = any("opaque" in names for names in tags)  # it is listed as running any script
    return set() if is_opaque else {tag for way in ways for names in way for tag in names}


def _is_sensitive(glob: str) -> bool:
    agent_folders = (f"{profile.folder}/" for profile in PROFILES.values())
    return glob.startswith((".git/", ".github/", ".circleci/", *agent_folders))


def comment(text: str) -> str:
    """Text as a comment. Recorded text cannot break out of it, or act on a terminal."""
    return "# " + "".join(c if c.isprintable() else " " for c in text)


def _is_outside(glob: str) -> bool:
    is_temporary = any(is_within(glob, folder) for folder in TEMPORARY_FOLDERS)
    return bool(re.match(r"[/~]|\w:", glob)) and not is_temporary


def _except(items: Sequence[str]) -> str:
    return f" except {', '.join(items)}" if items else ""
