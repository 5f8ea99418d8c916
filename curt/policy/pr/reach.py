"""How far a `.pr` file's rules and exceptions reach into scripts, tasks and MCP tools.

A ban reaches in. But what a policy allows by name stays allowed, whatever turns up inside it.
"""

from collections.abc import Iterator, Sequence, Set

from curt.actions.action import BUILT_IN_NAMES, Action
from curt.actions.nesting import outer_positions
from curt.actions.request import Request
from curt.policy.engine import Tags
from curt.policy.file import is_built_in
from curt.policy.pr.nets import Trigger
from curt.policy.pr.syntax import Limit, Map, Require, Restrict, RuleStatement, Selector, Statement

# The command that runs a script is a `shell` already, and a script need not be readable.
_ONLY_IF_SPELT_OUT = frozenset({"shell", "opaque"})


class Reach:
    """Knows the *excuses* of one file: the names that its built-in statements have after `except`.

    The catalogue gives a command an excuse such as `harmless` for what that command does itself:
    `npm publish --dry-run` still runs its scripts for real. So its excuses cover nothing inside.
    """

    def __init__(self, statements: Sequence[Statement]) -> None:
        self._excuses = {
            name
            for statement in statements
            if is_built_in(statement.line.path)
            for name in _excepted(statement)
        }

    def named_by(self, mapping: Map, request: Request, position: int, tags: Tags) -> list[int]:
        """The action that a map fits and, if it gives a user's own excuse, those inside it."""
        if mapping.given not in self._excuses or is_built_in(mapping.line.path):
            return [position]
        later = (at for at in range(position + 1, len(tags)) if mapping.given not in tags[at])
        return [position, *(at for at in later if position in outer_positions(request, at))]

    def spares(self, mapping: Map, request: Request, position: int, tags: Tags) -> bool:
        """Whether an `except` of a user's map fits something that the action is inside."""
        if is_built_in(mapping.line.path):
            return False
        outer = outer_positions(request, position)
        return bool(outer) and not self._names_of(outer, tags).isdisjoint(_excepted(mapping))

    def sets_off(
        self, rule: RuleStatement, trigger: Trigger, request: Request, position: int, tags: Tags
    ) -> bool:
        """Whether an action that fits a trigger, and is inside another, counts for it."""
        if trigger.unless.matches(self._names_of(outer_positions(request, position), tags)):
            return False
        action = request.actions[position]
        if action.source and isinstance(rule, Require) and rule.per_file:
            return False  # the agent has not seen what a script reads, nor chosen what it writes
        names = {*tags[position]} - _hidden_from(rule, action)
        narrow = Selector(tuple(token for token in trigger.selector.tokens if token.text != "*"))
        return narrow.matches(names)

    def _names_of(self, positions: Sequence[int], tags: Tags) -> set[str]:
        return {name for position in positions for name in tags[position]} - self._excuses


def _hidden_from(rule: RuleStatement, action: Action) -> Set[str]:
    """The built-in names that a rule does not see on an action that is inside another."""
    if isinstance(rule, Limit) or (action.source and not isinstance(rule, Restrict)):
        return BUILT_IN_NAMES & {*action.names} - {"piped-shell"}
    return _ONLY_IF_SPELT_OUT if action.source else frozenset()


def _excepted(statement: Statement) -> Iterator[str]:
    if isinstance(statement, Restrict):
        yield from statement.unless.patterns
    elif isinstance(statement, Map):
        for condition in statement.conditions:
            if condition.keyword == "except":
                yield from condition.names.patterns
