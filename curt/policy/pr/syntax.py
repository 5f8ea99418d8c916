"""The statements of a `.pr` file, as the parser hands them over."""

import re
from collections.abc import Collection
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Literal

from msgspec import Struct

from curt.actions.action import FILE_NAMES, Command
from curt.model.calls import FileOp
from curt.model.profiles import ALIASES
from curt.policy.guards.base import GuardKind, Setting
from curt.policy.pr.commands import RunPattern
from curt.policy.tokens import Line, Token
from curt.support.regexes import Regex


class Selector(Struct, frozen=True, dict=True):
    """A comma-separated list of names and globs. An empty one matches nothing."""

    tokens: tuple[Token, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.tokens)

    def __str__(self) -> str:
        return ",".join(token.text for token in self.tokens)

    @cached_property
    def patterns(self) -> list[str]:
        return [canonical(token.text) for token in self.tokens]

    def matches(self, names: Collection[str], explicit: Collection[str] = ()) -> bool:
        """Whether any of the names fits. The `explicit` ones must be listed, and fit no glob."""
        return any(
            pattern in explicit or any(fits(pattern, name) for name in names)
            for pattern in self.patterns
        )


def canonical(name: str) -> str:
    """A tool's current name, given that or an older one."""
    return ALIASES.get(name, name)


def fits(pattern: str, name: str) -> bool:
    """Whether a name fits a pattern, in which only `*` is special."""
    if "*" not in pattern:
        return pattern == name
    return bool(re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), name, re.DOTALL))


class Statement(Struct, eq=False, dict=True):
    line: Line


class Include(Statement, kw_only=True):
    """An `include`. `target` is a file if `is_file`, and otherwise the name of a built-in."""

    target: Token
    is_file: bool


class RuleStatement(Statement, kw_only=True):
    """A statement that becomes a rule. `text` leaves out what it is `saying`."""

    target: Selector
    text: str = ""
    saying: str = ""
    branches: tuple[str, ...] = ()
    in_subagent: bool = False
    otherwise: Literal["ask", "warn"] | None = None
    is_final: bool = False  # it says `without exception`


class Restrict(RuleStatement, kw_only=True):
    """`block`, `warn` or `require human-approval before`."""

    response: Literal["block", "ask", "warn"]
    unless: Selector = Selector()
    after: Selector = Selector()


class Require(RuleStatement, kw_only=True):
    """`require A before B`, in any form. `between` is `since` with a gate that starts open."""

    first: Selector
    once: bool = False
    since: Selector = Selector()
    starts_open: bool = False
    per_file: bool = False


class Limit(RuleStatement, kw_only=True):
    """`limit A to N per B`. `refill` is B, and is empty for `per session`."""

    count: int
    refill: Selector = Selector()


class Guarded(RuleStatement, kw_only=True):
    """A `guard` statement, with the guard's class and its settings."""

    name: str
    kind: GuardKind
    settings: dict[str, Setting]
    paths: list[str]


class Condition(Struct, frozen=True):
    """What else must hold for a map to give its name. It has `names`, or else a `regex`."""

    keyword: str
    names: Selector = Selector()
    regex: Regex | None = None


class Map(Statement, kw_only=True):
    """A `map` of any kind. `shown` is the pattern as it was written."""

    name: Token = Token("", 0, 0)
    shown: str
    conditions: list[Condition] = []

    @cached_property
    def given(self) -> str:
        """The name that it gives."""
        return canonical(self.name.text)

    @property
    def used(self) -> list[Token]:
        """The names that it builds on, as they are written."""
        return [token for condition in self.conditions for token in condition.names.tokens]

    @cached_property
    def needs(self) -> list[str]:
        """The names that it builds on, in their canonical form."""
        return [canonical(token.text) for token in self.used]


class FieldMap(Map, kw_only=True):
    """`map Tool.field PATTERN as NAME`."""

    tool: Token
    field: str
    regex: Regex


class RunMap(Map, kw_only=True):
    """`map run "WORDS" as NAME`."""

    patterns: tuple[str, ...]
    exceptions: tuple[str, ...]

    @cached_property
    def source(self) -> str:
        """The first word of each pattern, in one string, to rule a program out quickly."""
        return " ".join(pattern.split(None, 1)[0] for pattern in self.patterns)

    def excepts(self, command: Command) -> bool:
        exceptions = RunPattern.for_program(self.exceptions, command.program)
        return any(pattern.matches(command) for pattern in exceptions)


class PathMap(Map, kw_only=True):
    """`map read|write|delete "GLOB" as NAME`."""

    op: FileOp
    globs: tuple[str, ...]
    exceptions: tuple[str, ...]
    is_remote: bool = False

    def concerns(self, names: tuple[str, ...], remote_op: FileOp | None) -> bool:
        """Whether an action with these names does the operation that this map is about."""
        if self.is_remote:
            return remote_op is not None and self.op in FILE_NAMES[remote_op]
        return self.op in names


class HostMap(Map, kw_only=True):
    """A `map host`. Its globs are in lower case, with their braces expanded."""

    globs: tuple[str, ...]
    exceptions: tuple[str, ...]

    def matches(self, host: str) -> bool:
        is_listed = any(fnmatchcase(host, glob) for glob in self.globs)
        return is_listed and not any(fnmatchcase(host, glob) for glob in self.exceptions)


class NameMap(Map, kw_only=True):
    """`map A, B as NAME`, which builds on other names."""

    names: Selector

    @property
    def used(self) -> list[Token]:
        return [*self.names.tokens, *super().used]


class Rewrite(Statement, kw_only=True):
    """`rewrite Tool.field PATTERN to "text"`."""

    tool: Token
    field: str
    regex: Regex
    replacement: str
