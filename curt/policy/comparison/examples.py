"""Makes up calls from two policies' own patterns. The calls are judged, and never run.

Text that is made to fit a pattern is only a guess. The real matcher decides what it matches.
"""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, combinations, islice, permutations, product, zip_longest
from re import _parser  # type: ignore[attr-defined]
from typing import Any

from msgspec import Struct

from curt.actions.action import BUILT_IN_NAMES, Trait
from curt.actions.globs import expand_braces
from curt.model.profiles import SHELL, TOOLS, made_up, shell_call, tool_named
from curt.model.site import Site
from curt.model.tools import (
    EditTool,
    FetchTool,
    PatchTool,
    ReadTool,
    SearchTool,
    ShellTool,
    WriteTool,
)
from curt.policy.comparison.meaning import alternatives
from curt.policy.file import PolicyFile, is_built_in, with_includes
from curt.policy.pr.commands import Choice, RunPattern
from curt.policy.pr.file import pr_files
from curt.policy.pr.syntax import HostMap, Map, PathMap, RunMap, fits
from curt.support.codec import Json

SITE = Site.of("/project", "/home/user")

_MOST_OVERLAPS = 2_000  # of each kind of pattern
_MOST_JOINED = 20  # commands, of which each pair is tried in one call
# For the built-in names, the traits and the guards.
_COMMANDS = (
    "true",
    'eval "$x"',
    "touch /project/package.json",
    "touch /project/.github/workflows/x.yml",
    "cat x | sh",
    'curl "$url"',
)
_PATHS = ("x", "y", "/tmp/x", "/srv/x")

_MOST_TEXTS = 8  # for one regex
_MOST_REPEATS = 200
_CHARACTERS = "x0 -X_./"
_CLASSES = {
    "CATEGORY_DIGIT": re.compile(r"\d"),
    "CATEGORY_SPACE": re.compile(r"\s"),
    "CATEGORY_WORD": re.compile(r"\w"),
    "CATEGORY_NOT_DIGIT": re.compile(r"\D"),
    "CATEGORY_NOT_SPACE": re.compile(r"\S"),
    "CATEGORY_NOT_WORD": re.compile(r"\W"),
}


class Example(Struct, frozen=True):
    """A call. The tool `stop` stands for the end of the main agent's turn."""

    tool: str
    input: Json = {}
    branch: str | None = None
    subagent: str | None = None


STOP = Example("stop")


def shell(command: str) -> Example:
    return Example(*shell_call(command))


def command_of(example: Example) -> str | None:
    return example.input[TOOLS[SHELL].main] if example.tool == SHELL else None


def calls_for(files: Sequence[PolicyFile]) -> Iterator[Example]:
    """Calls that the files' rules may concern.

    The most natural come first, since the first of those that are judged alike is kept.
    """
    maps = [mapping for file in pr_files(files) for mapping in file.maps]
    written = [mapping for mapping in maps if not is_built_in(mapping.line.path)]
    yield from _for_maps(written)
    yield from _for_hosts(written)
    yield from _in_fields(files)
    yield from _for_maps_that_overlap(written, maps)
    yield from (call for path in _PATHS for call in _on_file(path))
    yield from map(shell, _COMMANDS)
    yield _writing("/project/x.py", "eval(input())\n")
    yield from map(shell, _catalogue_examples(files))
    yield from map(_call_of, _tools(files))
    yield STOP


def rarer_calls(calls: Iterable[Example]) -> Iterator[Example]:
    """The same commands through another tool, and two of them in one call."""
    commands = [command for command in map(command_of, calls) if command is not None]
    for name, tool in TOOLS.items():
        if isinstance(tool, ShellTool) and tool.watches:
            yield from (Example(name, tool.sample(command)) for command in commands)
    for joint in ("&&", ";", "|"):
        pairs = product(commands[:_MOST_JOINED], repeat=2)
        yield from (shell(f"{one} {joint} {other}") for one, other in pairs)


def settings_for(files: Sequence[PolicyFile]) -> list[tuple[str | None, str | None]]:
    """Each branch and subagent that a rule could tell from the others."""
    rules = [rule for file in pr_files(files) for rule in file.statements.values()]
    globs = [
        expanded for rule in rules for glob in rule.branches for expanded in expand_braces(glob)
    ]
    named = [fitting_glob(glob, filler) for filler in "xy" for glob in globs]
    branches = dict.fromkeys(["feature", *named, None] if globs else [None])
    subagents = [None, "a1"] if any(rule.in_subagent for rule in rules) else [None]
    return [(branch, subagent) for subagent in subagents for branch in branches]


def _for_maps(maps: list[Map]) -> Iterator[Example]:
    """Calls that fit each map.

    A second filler gets past an exception, or another map, that the first happens to fit.
    """
    for mapping in maps:
        for pattern in _patterns([mapping]):
            command = command_fitting(pattern)
            yield shell(f"{command}")
            yield shell(f"{command} y")
            yield from (shell(f"{command} {text}") for text in _words_for_conditions(mapping))
        is_remote = isinstance(mapping, PathMap) and mapping.is_remote
        for glob, filler in product(_globs([mapping]), "xy"):
            path = fitting_glob(glob, filler)
            yield from _on_remote_file(path) if is_remote else _on_file(path)


def _for_maps_that_overlap(written: list[Map], every: list[Map]) -> Iterator[Example]:
    """Example calls that fit two patterns at once: two commands, two globs, or one of each.

    These show what happens where two maps overlap, or where a map meets its `except`.
    """
    patterns, globs = _patterns(written), _globs(written)
    pairs = product(patterns, _patterns(every) if patterns else [])
    alike = (pair for pair in pairs if pair[0].program == pair[1].program or _is_wild(pair))
    commands = dict.fromkeys(command_fitting(*pair) for pair in alike)
    yield from map(shell, islice(filter(None, commands), _MOST_OVERLAPS))
    paths = (path for pair in permutations(globs, 2) for path in paths_in_both(*pair))
    for path in islice(dict.fromkeys(paths), _MOST_OVERLAPS):
        yield from _on_file(path)
    programs = [command_fitting(pattern) for pattern in patterns]
    for command, glob in islice(product(programs, globs), _MOST_OVERLAPS // 10):
        yield shell(f"{command} {shlex.quote(fitting_glob(glob))}")


def _is_wild(patterns: Iterable[RunPattern]) -> bool:
    return any(pattern.program.wild for pattern in patterns)


def _patterns(maps: list[Map]) -> list[RunPattern]:
    runs = (mapping for mapping in maps if isinstance(mapping, RunMap))
    written = dict.fromkeys(
        text for mapping in runs for text in mapping.patterns + mapping.exceptions
    )
    return [single for text in written for single in alternatives(RunPattern.of(text))]


def _globs(maps: list[Map]) -> list[str]:
    paths = (mapping for mapping in maps if isinstance(mapping, PathMap))
    written = (glob for mapping in paths for glob in mapping.globs + mapping.exceptions)
    return list(dict.fromkeys(expanded for glob in written for expanded in expand_braces(glob)))


def _words_for_conditions(mapping: Map) -> Iterator[str]:
    """Arguments that may satisfy a map's `matching` or `sql` conditions."""
    for condition in mapping.conditions:
        if not condition.regex:
            continue
        for text in fitting_regex(condition.regex.pattern):
            yield f"-c {shlex.quote(text)}" if condition.keyword == "sql" else shlex.quote(text)


def _for_hosts(maps: list[Map]) -> Iterator[Example]:
    globs = [
        glob
        for mapping in maps
        if isinstance(mapping, HostMap)
        for glob in mapping.globs + mapping.exceptions
    ]
    hosts = [fitting_glob(glob, filler) for filler in ("x", "1") for glob in globs]
    pairs = islice(permutations(globs, 2), _MOST_OVERLAPS)
    hosts += [fitting_glob(one, fitting_glob(other)) for one, other in pairs]
    for host in dict.fromkeys([*hosts, "other.example"]):
        url = f"https://[{host}]/" if ":" in host else f"https://{host}/"
        yield from (shell(f"curl {url}"), Example(*made_up(FetchTool, url)))


def _writing(path: str, content: str) -> Example:
    name, tool = next(pair for pair in TOOLS.items() if isinstance(pair[1], WriteTool))
    assert isinstance(tool, WriteTool)
    return Example(name, {tool.main: path, tool.content: content})


def _on_file(name: str) -> Iterator[Example]:
    path = SITE.resolve(name)
    yield from (Example(*made_up(kind, path)) for kind in (ReadTool, WriteTool, EditTool))
    for program in ("rm", "cat", "touch"):
        yield shell(f"{program} {shlex.quote(path)}")
        yield shell(f'{program} {shlex.quote(path)}"$x"')  # no rule can keep it `per file`


def _on_remote_file(path: str) -> Iterator[Example]:
    for program in ("cat", "touch", "rm"):
        yield shell(shlex.join(["ssh", "example.com", shlex.join([program, path])]))


def _in_fields(files: Sequence[PolicyFile]) -> Iterator[Example]:
    """For field maps and rewrites: each text alone, then each two in one field."""
    found: dict[tuple[str, str], list[str]] = {}
    for tool, field, values in chain.from_iterable(map(_field_texts, files)):
        for name in _tools_fitting(tool):
            found.setdefault((name, field), []).extend(values)
    for (tool, field), values in found.items():
        alone = list(dict.fromkeys(values))
        both = islice(map(" ".join, combinations(alone, 2)), _MOST_OVERLAPS)
        for value in chain(alone, (f"x {text} x" for text in alone), both):
            yield Example(tool, _call_of(tool).input | {field: value})


def _field_texts(file: PolicyFile) -> Iterator[tuple[str, str, list[str]]]:
    for tool, field, pattern, is_regex in file.field_patterns():
        yield tool, field, fitting_regex(pattern) if is_regex else [pattern]


def _catalogue_examples(files: Sequence[PolicyFile]) -> Iterator[str]:
    sources = (part for file in files for part in with_includes(file.source))
    text = "\n".join(source.text for source in sources if is_built_in(source.name))
    for command in sorted(re.findall(r"(?m)^# (?:yes|no) +(.*)", text), key=len):
        yield command.replace(" \\n ", "\n")


def _tools(files: Sequence[PolicyFile]) -> Iterator[str]:
    """Every tool that a rule or a map might name, and then the known ones."""
    names = [name for file in files for name in file.tools_named()]
    no_tools = mapped_names(files) | BUILT_IN_NAMES | {*Trait}
    for name in dict.fromkeys(names):
        if name not in no_tools:
            yield from _tools_fitting(name)
    yield from sorted(TOOLS)


def mapped_names(files: Sequence[PolicyFile]) -> set[str]:
    """The names that maps give. No tool is taken to have one, unless curt knows that tool."""
    names = {name for file in files for name in file.mapped_names()}
    return {name for name in names - TOOLS.keys() if not name.startswith("mcp__")}


def _tools_fitting(pattern: str) -> list[str]:
    known = [name for name in sorted(TOOLS) if fits(pattern, name)]
    return list(dict.fromkeys([*known[:3], pattern.replace("*", "x"), pattern.replace("*", "y")]))


def _call_of(name: str) -> Example:
    """A minimal call of a tool, given as `tool` or `tool.action`."""
    tool, _, verb = name.partition(".")
    fields: Json = {"action": verb} if verb else {}
    match known := tool_named(tool):
        case ReadTool() | WriteTool() | EditTool():
            fields[known.main] = SITE.resolve("x")
        case SearchTool():
            fields[known.path] = SITE.resolve("x")
        case ShellTool():
            fields[known.main] = "true"
        case PatchTool():
            fields[known.main] = "*** Begin Patch\n*** Add File: x\n+a\n*** End Patch"
    return Example(tool, fields)


def fitting_glob(glob: str, filler: str = "x") -> str:
    """A text that fits a glob with no braces."""

    def fill(found: re.Match[str]) -> str:
        escaped, negation, listed = found.groups()
        if listed:
            return "_" if negation else listed[0]
        return escaped or (filler[0] if found[0] == "?" else filler)

    return re.sub(r"\\(.)|\[([!^]?)(.+?)\]|\*+|\?", fill, re.sub(r"(^|/)\*\*/", r"\1", glob))


def paths_in_both(one: str, other: str) -> Iterator[str]:
    """One glob's folder with the other's name, as in `src/x.py` for `src/**` and `**/*.py`."""
    folder, _, name = one.rpartition("/")
    if "*" in name:
        theirs = fitting_glob(other.removeprefix("**/"))
        for ending in (theirs, fitting_glob(name, theirs.rpartition("/")[2])):
            yield fitting_glob(f"{folder}/").removeprefix("" if folder else "/") + ending


def command_fitting(*patterns: RunPattern) -> str | None:
    """A command line for all of the patterns, if their words can agree."""
    rows = [[pattern.program, *filter(None, pattern.operands)] for pattern in patterns]
    words = [_word_fitting([*filter(None, column)]) for column in zip_longest(*rows)]
    words += dict.fromkeys(
        _word_fitting([option]) for pattern in patterns for option in pattern.options
    )
    if None in words:
        return None
    parts = (part for word in words if word for part in _as_typed(word))
    return shlex.join(parts)


def _word_fitting(choices: list[Choice]) -> str | None:
    plain = (word for choice in choices for word in sorted(choice.plain))
    filled = (fitting_glob(glob) for choice in choices for glob in choice.wild)
    return next(
        (word for word in (*plain, *filled) if all(choice.fits(word) for choice in choices)), None
    )


def _as_typed(word: str) -> list[str]:
    return word.split("=", 1) if re.match(r"-\w=", word) else [word]


def fitting_regex(pattern: str) -> list[str]:
    """Texts made to fit a regex. Lookarounds and references are ignored, so some may not."""
    try:
        return _texts_for_sequence(_parser.parse(pattern))
    except re.error:  # it is JavaScript's, or uses an extension
        return []


def _texts_for_sequence(nodes: Iterable[tuple[Any, Any]]) -> list[str]:
    parts = [_texts_for_node(str(kind), value) for kind, value in nodes]
    return ["".join(combination) for combination in islice(product(*parts), _MOST_TEXTS)]


def _texts_for_node(kind: str, value: Any) -> list[str]:
    match kind:
        case "LITERAL":
            return [chr(value)]
        case "ANY":
            return ["x", " "]
        case "NOT_LITERAL":
            return [_character_in_class([("NEGATE", None), ("LITERAL", value)])]
        case "IN":
            return [_character_in_class([(str(item_kind), item) for item_kind, item in value])]
        case "BRANCH":
            return [text for branch in value[1] for text in _texts_for_sequence(branch)]
        case "SUBPATTERN":
            return _texts_for_sequence(value[-1])
        case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT" if value[0] <= _MOST_REPEATS:
            counts = (value[0], max(value[0], 1))
            texts = [text for text in _texts_for_sequence(value[2]) if len(text) <= _MOST_REPEATS]
            return list(dict.fromkeys(text * count for count in counts for text in texts))
    return [""]


def _character_in_class(items: list[tuple[str, Any]]) -> str:
    """A character that fits a parsed `[...]`, or an empty string if none was found."""
    is_negated = items[0][0] == "NEGATE"
    ranges, categories = [], []
    for kind, value in items:
        if kind == "LITERAL":
            ranges.append((value, value))
        elif kind == "RANGE":
            ranges.append(value)
        elif kind == "CATEGORY":
            categories.append(_CLASSES[str(value)])
    for character in [*(chr(low) for low, _ in ranges), *_CHARACTERS]:
        in_range = any(low <= ord(character) <= high for low, high in ranges)
        is_listed = in_range or any(category.match(character) for category in categories)
        if is_listed != is_negated:
            return character
    return ""
