"""The tags that a `.pr` file's maps give to a call's actions.

Where a part of an action is computed, opaque or redacted, `guess_tags` gives the tags that it might
have had.
"""

from collections.abc import Iterable, Iterator, Sequence, Set
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from heapq import heapify, heappop, heappush
from typing import NamedTuple

from msgspec.structs import replace

from curt.actions import globs
from curt.actions.action import (
    BUILT_IN_NAMES,
    EXPLICIT_NAMES,
    FILE_NAMES,
    LATER_TRAITS,
    Action,
    Command,
    Trait,
    Word,
)
from curt.actions.request import Request
from curt.actions.shell.commands import program_name
from curt.actions.traits import traits_of
from curt.model.calls import FileOp
from curt.model.site import Site
from curt.policy.engine import SOME_OTHER_FILE, Tags
from curt.policy.file import UNRECORDED, Cause, Guess, Uncertainty, is_built_in, uncertainty_about
from curt.policy.pr.commands import RunPattern
from curt.policy.pr.reach import Reach
from curt.policy.pr.syntax import (
    Condition,
    FieldMap,
    HostMap,
    Map,
    NameMap,
    PathMap,
    RunMap,
    Selector,
    canonical,
    fits,
)
from curt.redaction.secrets import is_redacted
from curt.support import regexes

_UNKNOWN_PART = "\ufffd"  # in a path: only a wildcard matches it
_LONGEST_CACHED = 500  # characters of a command
_TRAIT = "trait:"  # before the name of a trait that the policy has taken for a name of its own

PossibleTags = Iterator[tuple[tuple[str, ...], Uncertainty]]  # tags that one action may also have


class _Examined(NamedTuple):
    """What holds for an action whatever its tags. Finding it out is the slow part of tagging."""

    traits: Set[str]
    fitting: list[Map]  # the maps whose pattern fits it


class Tagger:
    """Gives each action of a call the tags of a file's maps.

    Maps that build on other maps' tags come after those, whatever their order in the file.
    """

    def __init__(self, maps: Sequence[Map], reach: Reach) -> None:
        self._reach = reach
        self._own_names = LATER_TRAITS & {mapping.given for mapping in maps}
        if self._own_names:
            maps = [_with_traits_renamed(mapping, self._own_names) for mapping in maps]
        self.maps = _in_dependency_order(maps)
        self._ranks = {mapping: rank for rank, mapping in enumerate(self.maps)}
        self.run_maps = [mapping for mapping in maps if isinstance(mapping, RunMap)]
        self.path_maps = [mapping for mapping in maps if isinstance(mapping, PathMap)]
        self.host_maps = [mapping for mapping in maps if isinstance(mapping, HostMap)]
        self._field_maps = [mapping for mapping in maps if isinstance(mapping, FieldMap)]
        self._by_name: dict[str, list[NameMap]] = {}
        for mapping in maps:
            if isinstance(mapping, NameMap):
                for name in mapping.names.patterns:
                    self._by_name.setdefault(name, []).append(mapping)
        # The built-in names that a map of this file redefines.
        self.hidden = EXPLICIT_NAMES & {mapping.given for mapping in maps}
        needed = {name.removeprefix(_TRAIT) for mapping in maps for name in mapping.needs}
        self._uses_traits = not needed.isdisjoint(Trait)
        self._taken_names = {*BUILT_IN_NAMES, *Trait, *(mapping.given for mapping in maps)}
        self._by_tool: dict[tuple[str, str], list[FieldMap]] = {}
        self._by_program: dict[str, list[tuple[RunMap, RunPattern]]] = {}
        self._by_verb: dict[str, dict[str | None, list[tuple[RunMap, RunPattern]]]] = {}
        self._for_path = lru_cache(maxsize=1024)(self._match_path)  # a session's files recur
        self._for_short_command = lru_cache(maxsize=1024)(self._match_parts)  # and its commands

    def examine(self, request: Request) -> list[_Examined]:
        return [
            _Examined(self._traits(action, request.site), [*self._matching_maps(action, request)])
            for action in request.actions
        ]

    def tags(self, request: Request) -> Tags:
        """The tags of each action."""
        tags = [list(self._built_in_names(action)) for action in request.actions]
        self.complete(tags, range(len(tags)), request, self.examine(request))
        return tags

    def complete(
        self, tags: Tags, positions: Iterable[int], request: Request, examined: list[_Examined]
    ) -> None:
        """Add to `tags` all that the maps give the actions at these positions."""
        actions = request.actions
        facts = [{*given, *found.traits} for given, found in zip(tags, examined, strict=True)]
        if actions[0].kind == "call" and "call" not in self.hidden:
            facts[0].add("call")
        candidates: list[tuple[int, int]] = []  # a heap of a map's rank and an action's position
        for position in positions:
            for mapping in examined[position].fitting:
                candidates.append((self._ranks[mapping], position))
            for name in facts[position]:
                for mapping in self._by_name.get(name, ()):
                    candidates.append((self._ranks[mapping], position))
        heapify(candidates)
        while candidates:
            rank, position = heappop(candidates)
            candidate = self.maps[rank]
            if candidate.given in tags[position]:
                continue
            for condition in candidate.conditions:
                if not _condition_holds(condition, position, actions, facts):
                    break
            else:
                if self._reach.spares(candidate, request, position, tags):
                    continue
                for named in self._reach.named_by(candidate, request, position, tags):
                    tags[named].append(candidate.given)
                    facts[named].add(candidate.given)
                    for follower in self._by_name.get(candidate.given, ()):
                        heappush(candidates, (self._ranks[follower], named))

    def _traits(self, action: Action, site: Site) -> Set[str]:
        traits = traits_of(action, site) if self._uses_traits else frozenset()
        if self._own_names.isdisjoint(traits):
            return traits
        return {_TRAIT + trait if trait in self._own_names else trait for trait in traits}

    def _built_in_names(self, action: Action) -> tuple[str, ...]:
        if action.kind != "call":
            return () if action.kind in self.hidden else action.names
        # An agent's own name for a tool, such as `edit`, must not be taken for another meaning.
        is_free = action.text not in action.names and action.text not in self._taken_names
        return (*action.names, action.text) if is_free else action.names

    def for_tool(self, request: Request) -> list[FieldMap]:
        """The maps that look at a field of this call's input."""
        key = request.tool, request.like
        if key not in self._by_tool:
            self._by_tool[key] = [m for m in self._field_maps if is_about(m.tool.text, request)]
        return self._by_tool[key]

    def for_program(self, program: str) -> list[tuple[RunMap, RunPattern]]:
        """The maps that could match a program.

        A pattern is compiled only once its program turns up, since the catalogue has many.
        """
        if program not in self._by_program:
            self._by_program[program] = [
                (mapping, pattern)
                for mapping in self.run_maps
                if program in mapping.source or "*" in mapping.source
                for pattern in RunPattern.for_program(mapping.patterns, program)
            ]
        return self._by_program[program]

    def _for_command(self, command: Command) -> list[tuple[RunMap, RunPattern]]:
        """The same, less those that need another first operand. That rules out most of git's."""
        if command.program not in self._by_verb:
            index: dict[str | None, list[tuple[RunMap, RunPattern]]] = {None: []}
            for mapping, pattern in self.for_program(command.program):
                for verb in pattern.verbs or [None]:
                    index.setdefault(verb, []).append((mapping, pattern))
            self._by_verb[command.program] = index
        index = self._by_verb[command.program]
        if not command.operands:
            return index[None]
        return index[None] + index.get(command.operands[0].text, [])

    def _matching_maps(self, action: Action, request: Request) -> Iterator[Map]:
        """The maps whose pattern fits the action, before their conditions are looked at."""
        if action.command:
            for command in _spellings(action.command, action, request.site):
                yield from self._match_command(command)
        elif action.kind == "call":
            for field_map in self.for_tool(request):
                value = request.field(field_map.field)
                if value is not None and regexes.search(field_map.regex, value):
                    yield field_map
        elif action.kind == "file":
            for path in _paths_of(action):
                yield from self._for_path(path, action.names, action.remote_op, request.site)
        elif action.destination:
            yield from (
                mapping for mapping in self.host_maps if mapping.matches(action.destination)
            )

    def _match_command(self, command: Command) -> list[RunMap]:
        if not self._for_command(command):
            return []
        is_short = sum([len(word.text) for word in command.words]) <= _LONGEST_CACHED
        match = self._for_short_command if is_short else self._match_parts
        return match(command.program, frozenset(command.options), tuple(command.operands))

    def _match_parts(
        self, program: str, options: frozenset[str], operands: tuple[Word, ...]
    ) -> list[RunMap]:
        """The maps that fit a command, given all the parts of it that patterns look at."""
        command = Command(program, [], set(options), list(operands))
        return [
            mapping
            for mapping, pattern in self._for_command(command)
            if pattern.matches(command) and not mapping.excepts(command)
        ]

    def _match_path(
        self, path: str, names: tuple[str, ...], remote_op: FileOp | None, site: Site
    ) -> list[PathMap]:
        return [
            mapping
            for mapping in self.path_maps
            if mapping.concerns(names, remote_op)
            and globs.any_matches(mapping.globs, path, site)
            and not globs.any_matches(mapping.exceptions, path, site)
        ]


def is_about(pattern: str, request: Request) -> bool:
    """Whether a pattern names a call's tool, or the tool that it is like."""
    return any(fits(canonical(pattern), canonical(tool)) for tool in (request.tool, request.like))


def _with_traits_renamed(mapping: Map, own_names: frozenset[str]) -> Map:
    """In a user's map, such a word means the user's name. In a built-in one it means the trait."""
    if not is_built_in(mapping.line.path):
        return mapping

    def renamed(names: Selector) -> Selector:
        return Selector(
            tuple(
                replace(token, text=_TRAIT + token.text) if token.text in own_names else token
                for token in names.tokens
            )
        )

    conditions = [replace(old, names=renamed(old.names)) for old in mapping.conditions]
    if isinstance(mapping, NameMap):
        return replace(mapping, names=renamed(mapping.names), conditions=conditions)
    return replace(mapping, conditions=conditions)


def _spellings(command: Command, action: Action, site: Site) -> list[Command]:
    """The command, under each name by which a pattern may know its program.

    Where the disk ignores case, that is as written and in lower case.
    """
    if site.platform == "linux" or action.host:
        return [command]
    names = {program_name(command.words[0].text), command.program.lower()} - {command.program}
    return [command, *(replace(command, program=name) for name in names)]


def _paths_of(action: Action) -> set[str]:
    """The paths to match a file action by: as it was named, and where its links led.

    If only part of the path is known, that part is used.
    """
    if action.path is None:
        return {action.outline.replace("*", _UNKNOWN_PART)} if action.outline else set()
    paths = {action.path, action.real or action.path}
    if action.is_glob:
        paths.add(action.path.replace("/**/", "/"))
    return paths


def _condition_holds(
    condition: Condition, position: int, actions: Sequence[Action], facts: Sequence[set[str]]
) -> bool:
    action, names = actions[position], condition.names.patterns
    match condition.keyword:
        case "with":
            return not facts[position].isdisjoint(names)
        case "except":
            return facts[position].isdisjoint(names)
        case "from":
            return any(not facts[feeder].isdisjoint(names) for feeder in action.fed_by)
        case "by":
            while action.by is not None and facts[action.by].isdisjoint(names):
                action = actions[action.by]
            return action.by is not None
    assert condition.regex
    if condition.keyword == "sql":
        return any(regexes.search(condition.regex, statement) for statement in action.statements)
    text = " ".join([*action.environment, str(action), action.host]).strip()
    return regexes.search(condition.regex, text)


def _in_dependency_order(maps: Sequence[Map]) -> list[Map]:
    needs: dict[str, set[str]] = {}
    for mapping in maps:
        needs.setdefault(mapping.given, set()).update(mapping.needs)
    if not any(needs.values()):
        return list(maps)
    try:
        order = {name: at for at, name in enumerate(TopologicalSorter(needs).static_order())}
    except CycleError as error:
        circle = error.args[1][::-1]
        culprit = next(m for m in reversed(maps) if m.given in circle and {*m.needs} & {*circle})
        message = f"these names are defined by each other: {' > '.join(circle)}"
        raise culprit.line.error(culprit.name, message) from None
    return sorted(maps, key=lambda mapping: order[mapping.given])


def guess_tags(tagger: Tagger, request: Request, tags: Tags) -> Iterator[Guess]:
    """One guess for each possible tag, which gives it to every action that could have it."""
    found: dict[str, Guess] = {}
    for position, action in enumerate(request.actions):
        for extra, uncertainty in _possible_tags(tagger, action, request):
            tag = extra[-1]
            if tag in tags[position]:
                continue
            if tag not in found:
                found[tag] = Guess(tag, [list(given) for given in tags], uncertainty)
            given = found[tag].tags[position]
            given += [added for added in extra if added not in given]
    if not found:
        return
    examined, dependents = tagger.examine(request), _dependents(request.actions)
    for guess in found.values():
        # A script may have hundreds of actions, and a guess concerns few of them.
        concerned = [at for at, given in enumerate(guess.tags) if given != tags[at]]
        listed = set(concerned)
        for position in concerned:  # it grows meanwhile
            concerned += dependents[position] - listed
            listed |= dependents[position]
        tagger.complete(guess.tags, concerned, request, examined)
        yield guess


def _dependents(actions: Sequence[Action]) -> list[set[int]]:
    """For each action, those whose tags may hang on its own: what it feeds, does or runs."""
    dependents = [set(range(len(actions))), *(set[int]() for _ in actions[1:])]
    for position, action in enumerate(actions):
        for other in (*action.fed_by, action.by or 0):
            dependents[other].add(position)
    return dependents


def _possible_tags(tagger: Tagger, action: Action, request: Request) -> PossibleTags:
    """The tags that an action might also have, each with the reason for the doubt."""
    if action.kind == "call":
        for mapping in tagger.for_tool(request):
            if why := uncertainty_about(request, mapping.field):
                yield (mapping.given,), why
    elif action.command:
        yield from _possible_for_command(tagger, action.command)
    elif action.kind == "command":
        why = _uncertainty(action.text, Cause.OPAQUE, request)
        yield from (((mapping.given,), why) for mapping in tagger.run_maps)
        yield from ((names, why) for names in (*FILE_NAMES.values(), (SOME_OTHER_FILE,)))
        yield from (((*FILE_NAMES[mapping.op], mapping.given), why) for mapping in tagger.path_maps)
        if "host" not in tagger.hidden:
            yield ("host",), why
            yield from ((("host", mapping.given), why) for mapping in tagger.host_maps)
    elif action.kind == "host":
        if action.destination is None:
            cause = Cause.REDACTED if is_redacted(action.text) else Cause.COMPUTED
            why = _uncertainty(action.text, cause, request)
            yield from (((mapping.given,), why) for mapping in tagger.host_maps)
    elif action.path is None or action.is_glob:
        yield from _possible_for_file(tagger, action, request)


def _possible_for_command(tagger: Tagger, command: Command) -> PossibleTags:
    patterns = tagger.for_program(command.program)
    if not patterns:
        return
    if word := next((operand for operand in command.operands if operand.computed), None):
        why = Uncertainty(Cause.COMPUTED, f"`{_brief(word.text)}` is computed")
    elif word := next((operand for operand in command.operands if is_redacted(operand.text)), None):
        why = Uncertainty(Cause.REDACTED, f"`{_brief(word.text)}` is redacted")
    else:
        return
    for mapping, pattern in patterns:
        could_fit = pattern.matches(command, generously=True)
        if could_fit and not mapping.conditions and not mapping.excepts(command):
            yield (mapping.given,), why


def _possible_for_file(tagger: Tagger, action: Action, request: Request) -> PossibleTags:
    why = _uncertainty(action.text, Cause.COMPUTED, request)
    if action.path is None and action.names:
        yield (SOME_OTHER_FILE,), why
    shape = action.path or action.outline
    for mapping in tagger.path_maps:
        if mapping.concerns(action.names, action.remote_op) and (
            shape is None
            or any(
                globs.may_overlap(glob, shape, action.is_glob, request.site)
                for glob in mapping.globs
            )
        ):
            yield (mapping.given,), why


def _uncertainty(text: str, cause: Cause, request: Request) -> Uncertainty:
    if request.input is None:
        return UNRECORDED
    return Uncertainty(cause, f"`{_brief(text)}` is {cause.value}")


def _brief(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= 60 else f"{line[:59]}…"
