"""The tags that a `.pr` file's maps give to a call's actions."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from heapq import heappop, heappush

from msgspec.structs import replace

from curt.actions import globs
from curt.actions.action import EXPLICIT_NAMES, Action, Command, Trait
from curt.actions.request import Request
from curt.actions.shell.commands import program_name
from curt.actions.traits import traits_of
from curt.model.calls import FileOp
from curt.model.site import Site
from curt.policy.engine import Tags
from curt.policy.pr.commands import RunPattern
from curt.policy.pr.syntax import (
    Condition,
    FieldMap,
    HostMap,
    Map,
    NameMap,
    PathMap,
    RunMap,
    canonical,
    fits,
)
from curt.support import regexes

_UNKNOWN_PART = "\ufffd"  # in a path: only a wildcard matches it


class Tagger:
    """Maps that build on other maps' tags come after those, whatever their order in the file."""

    def __init__(self, maps: Sequence[Map]) -> None:
        self.maps = _in_dependency_order(maps)
        self._ranks = {each: rank for rank, each in enumerate(self.maps)}
        self.run_maps = [each for each in maps if isinstance(each, RunMap)]
        self.path_maps = [each for each in maps if isinstance(each, PathMap)]
        self.host_maps = [each for each in maps if isinstance(each, HostMap)]
        self._field_maps = [each for each in maps if isinstance(each, FieldMap)]
        self._by_name: dict[str, list[NameMap]] = {}
        for each in maps:
            if isinstance(each, NameMap):
                for name in each.names.patterns:
                    self._by_name.setdefault(name, []).append(each)
        self.hidden = EXPLICIT_NAMES & {each.given for each in maps}
        self._uses_traits = any(name in [*Trait] for each in maps for name in each.needs)
        self._by_tool: dict[str, list[FieldMap]] = {}
        self._by_program: dict[str, list[tuple[RunMap, RunPattern]]] = {}
        self._for_path = lru_cache(maxsize=1024)(self._match_path)  # a session's files recur

    def tags(self, request: Request, assumed: Tags | None = None) -> Tags:
        """`assumed` are tags to start from, in place of the built-in names."""
        actions = request.actions
        tags = [list(own) for own in assumed or map(self._built_in_names, actions)]
        facts = [set(own) for own in tags]
        if actions[0].kind == "call" and "call" not in self.hidden:
            facts[0].add("call")
        candidates: list[tuple[int, int]] = []  # a heap of a map's rank and an action's position
        for position, action in enumerate(actions):
            if self._uses_traits:
                facts[position] |= traits_of(action, request.site)
            for each in self._matching(action, request):
                heappush(candidates, (self._ranks[each], position))
            for name in facts[position] & self._by_name.keys():
                for each in self._by_name[name]:
                    heappush(candidates, (self._ranks[each], position))
        while candidates:
            rank, position = heappop(candidates)
            each = self.maps[rank]
            if each.given in tags[position]:
                continue
            if all(_holds(condition, position, actions, facts) for condition in each.conditions):
                tags[position].append(each.given)
                facts[position].add(each.given)
                for follower in self._by_name.get(each.given, ()):
                    heappush(candidates, (self._ranks[follower], position))
        return tags

    def _built_in_names(self, action: Action) -> tuple[str, ...]:
        return () if action.kind != "call" and action.kind in self.hidden else action.names

    def for_tool(self, tool: str) -> list[FieldMap]:
        if tool not in self._by_tool:
            own = (m for m in self._field_maps if fits(canonical(m.tool.text), canonical(tool)))
            self._by_tool[tool] = list(own)
        return self._by_tool[tool]

    def for_program(self, program: str) -> list[tuple[RunMap, RunPattern]]:
        """A pattern is compiled only once its program turns up, since the catalogue has many."""
        if program not in self._by_program:
            self._by_program[program] = [
                (each, pattern)
                for each in self.run_maps
                if program in each.source or "*" in each.source
                for pattern in RunPattern.for_program(each.patterns, program)
            ]
        return self._by_program[program]

    def _matching(self, action: Action, request: Request) -> Iterator[Map]:
        """The maps whose pattern fits the action, before their conditions are looked at."""
        if action.command:
            for command in _spellings(action.command, action, request.site):
                for each, pattern in self.for_program(command.program):
                    if pattern.matches(command) and not each.excepts(command):
                        yield each
        elif action.kind == "call":
            for field_map in self.for_tool(request.tool):
                value = request.field(field_map.field)
                if value is not None and regexes.search(field_map.regex, value):
                    yield field_map
        elif action.kind == "file":
            for path in _paths_of(action):
                yield from self._for_path(path, action.names, action.remote_op, request.site)
        elif action.destination:
            yield from (each for each in self.host_maps if each.matches(action.destination))

    def _match_path(
        self, path: str, names: tuple[str, ...], remote_op: FileOp | None, site: Site
    ) -> list[PathMap]:
        return [
            each
            for each in self.path_maps
            if each.concerns(names, remote_op)
            and globs.any_matches(each.globs, path, site)
            and not globs.any_matches(each.exceptions, path, site)
        ]


def _spellings(command: Command, action: Action, site: Site) -> list[Command]:
    """Where the disk ignores case, a pattern may name a program as written or in lower case."""
    if site.platform == "linux" or action.host:
        return [command]
    names = {program_name(command.words[0].text), command.program.lower()} - {command.program}
    return [command, *(replace(command, program=name) for name in names)]


def _paths_of(action: Action) -> set[str]:
    """The paths that stand for a file: as named, as links led, and as far as it is known."""
    if action.path is None:
        return {action.outline.replace("*", _UNKNOWN_PART)} if action.outline else set()
    paths = {action.path, action.real or action.path}
    if action.is_glob:
        paths.add(action.path.replace("/**/", "/"))
    return paths


def _holds(
    condition: Condition, position: int, actions: Sequence[Action], facts: Sequence[set[str]]
) -> bool:
    action, names = actions[position], condition.names.patterns
    match condition.keyword:
        case "with":
            return not facts[position].isdisjoint(names)
        case "except":
            return facts[position].isdisjoint(names)
        case "from":
            return any(not facts[each].isdisjoint(names) for each in action.fed_by)
        case "by":
            while action.by is not None and facts[action.by].isdisjoint(names):
                action = actions[action.by]
            return action.by is not None
    assert condition.regex
    if condition.keyword == "sql":
        return any(regexes.search(condition.regex, each) for each in action.statements)
    text = " ".join([*action.environment, str(action), action.host]).strip()
    return regexes.search(condition.regex, text)


def _in_dependency_order(maps: Sequence[Map]) -> list[Map]:
    needs: dict[str, set[str]] = {}
    for each in maps:
        needs.setdefault(each.given, set()).update(each.needs)
    if not any(needs.values()):
        return list(maps)
    try:
        order = {name: at for at, name in enumerate(TopologicalSorter(needs).static_order())}
    except CycleError as error:
        circle = error.args[1][::-1]
        culprit = next(m for m in reversed(maps) if m.given in circle and {*m.needs} & {*circle})
        message = f"these names are defined by each other: {' > '.join(circle)}"
        raise culprit.line.error(culprit.name, message) from None
    return sorted(maps, key=lambda each: order[each.given])
