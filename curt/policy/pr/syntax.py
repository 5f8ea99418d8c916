"""The statements of a `.pr` file, as the parser hands them over."""

import re
from collections.abc import Collection
from typing import Literal

from msgspec import Struct

from curt.model.tools import ALIASES, FileOp
from curt.policy.guards.base import Guard, Setting
from curt.policy.pr.commands import RunPattern
from curt.policy.tokens import Line, Token


class Selector(Struct, frozen=True):
    """A comma-separated list of names and globs. An empty one matches nothing."""

    tokens: tuple[Token, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.tokens)

    def __str__(self) -> str:
        return ",".join(token.text for token in self.tokens)

    @property
    def patterns(self) -> list[str]:
        return [canonical(token.text) for token in self.tokens]

    def matches(self, names: Collection[str]) -> bool:
        return any(fits(pattern, name) for pattern in self.patterns for name in names)


def canonical(name: str) -> str:
    return ALIASES.get(name, name)


def fits(pattern: str, name: str) -> bool:
    if "*" not in pattern:
        return pattern == name
    return bool(re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), name, re.DOTALL))


class Statement(Struct):
    line: Line


class RuleStatement(Statement, kw_only=True):
    """A statement that becomes a rule. `text` leaves out what it is `saying`."""

    target: Selector
    text: str = ""
    saying: str = ""


class Restrict(RuleStatement, kw_only=True):
    """`block`, `warn` or `require human-approval before`."""

    response: Literal["block", "ask", "warn"]
    unless: Selector = Selector()
    after: Selector = Selector()


class Require(RuleStatement, kw_only=True):
    first: Selector
    once: bool = False
    since: Selector = Selector()
    per_file: bool = False


class Limit(RuleStatement, kw_only=True):
    count: int
    refill: Selector = Selector()


class Guarded(RuleStatement, kw_only=True):
    name: str
    kind: type[Guard]
    settings: dict[str, Setting]
    paths: list[str]


class Map(Statement, kw_only=True):
    """`shown` is the pattern as it was written."""

    name: Token
    shown: str

    @property
    def given(self) -> str:
        return canonical(self.name.text)


class FieldMap(Map, kw_only=True):
    tool: Token
    field: str
    regex: re.Pattern[str]


class RunMap(Map, kw_only=True):
    pattern: RunPattern


class PathMap(Map, kw_only=True):
    op: FileOp
    globs: list[str]
    exceptions: list[str]


class Rewrite(Statement, kw_only=True):
    tool: Token
    field: str
    regex: re.Pattern[str]
    replacement: str
