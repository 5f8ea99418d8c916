"""The plainest things that can be true of an action, and how they bear on each other.

`implies` and `excludes` may miss a relation, which only leaves a rule unchecked. They must never
claim one that some action breaks.
"""

import re
from collections.abc import Hashable
from fnmatch import fnmatchcase
from glob import has_magic

from msgspec import Struct

from curt.policy.pr.commands import Choice, RunPattern
from curt.policy.pr.syntax import fits


class Fact(Struct, frozen=True, cache_hash=True):
    """Something that may be true of an action. `kind` limits it to actions of that kind."""

    kind: str

    def implies(self, other: "Fact") -> bool:
        return other == Fact(self.kind)

    def excludes(self, other: "Fact") -> bool:
        return bool(self.kind and other.kind) and self.kind != other.kind


class Opaque(Fact, frozen=True):
    """A fact that cannot be reasoned about. Two are the same if their keys are equal."""

    key: Hashable


class Does(Fact, frozen=True):
    """The one thing that is done to a file."""

    op: str
    is_remote: bool = False

    def excludes(self, other: Fact) -> bool:
        return other != self if isinstance(other, Does) else super().excludes(other)


class Tool(Fact, frozen=True):
    """The call's tool, or its `tool.action`, fits a pattern."""

    pattern: str

    def implies(self, other: Fact) -> bool:
        if isinstance(other, Tool):
            return fits(other.pattern, self.pattern)
        return super().implies(other)

    def excludes(self, other: Fact) -> bool:
        if isinstance(other, Tool):
            return other != self and not {"*", "."} & {*self.pattern, *other.pattern}
        return super().excludes(other)


class Runs(Fact, frozen=True):
    program: Choice
    operands: tuple[Choice | None, ...]
    options: frozenset[Choice]

    @classmethod
    def of(cls, pattern: RunPattern) -> "Runs":
        return cls("command", pattern.program, pattern.operands, frozenset(pattern.options))

    def implies(self, other: Fact) -> bool:
        if not isinstance(other, Runs):
            return super().implies(other)
        return (
            bool(
                other.program.wild or self.program.plain <= other.program.plain
            )  # the quick way out
            and _is_narrower(self.program, other.program)
            and len(self.operands) >= len(other.operands)
            and all(map(_is_narrower, self.operands, other.operands))
            and all(
                any(
                    mine.plain <= option.plain and {*mine.wild} <= {*option.wild}
                    for mine in self.options
                )
                for option in other.options
            )
        )

    def excludes(self, other: Fact) -> bool:
        if not isinstance(other, Runs):
            return super().excludes(other)
        words = zip((self.program, *self.operands), (other.program, *other.operands), strict=False)
        for own, theirs in words:
            if own is None or theirs is None:
                break
            could_meet = own.wild and theirs.wild
            if not (
                could_meet or any(map(own.fits, theirs.plain)) or any(map(theirs.fits, own.plain))
            ):
                return True
        return False


class At(Fact, frozen=True):
    """One of a file's paths fits a glob. A link gives it two, so no glob excludes another."""

    glob: str
    exceptions: frozenset[str]

    def implies(self, other: Fact) -> bool:
        if not isinstance(other, At):
            return super().implies(other)
        return _is_within(self.glob, other.glob) and all(
            any(_is_within(exception, mine) for mine in self.exceptions)
            for exception in other.exceptions
        )


class Reaches(Fact, frozen=True):
    """A host fits a glob."""

    glob: str

    def implies(self, other: Fact) -> bool:
        if not isinstance(other, Reaches):
            return super().implies(other)
        return not {"?", "["} & {*self.glob, *other.glob} and fits(other.glob, self.glob)

    def excludes(self, other: Fact) -> bool:
        if not isinstance(other, Reaches):
            return super().excludes(other)
        pairs = [(self.glob, other.glob), (other.glob, self.glob)]
        return any(not has_magic(host) and not fnmatchcase(host, glob) for host, glob in pairs)


def _is_narrower(one: Choice | None, other: Choice | None) -> bool:
    if one is None or other is None:
        return one is other
    return all(map(other.fits, one.plain)) and ("*" in other.wild or {*one.wild} <= {*other.wild})


def _is_within(glob: str, other: str) -> bool:
    """Whether all that fits one glob fits another.

    It knows the two usual shapes: all that is in a folder, and a name or ending anywhere.
    """
    if glob == other:
        return True
    if not re.fullmatch(r"[\w.*/~-]+", glob) or ".." in glob or "//" in glob:
        return False
    if folder := re.fullmatch(r"([\w./~-]+/)\*\*", other):
        return glob.startswith(folder[1])
    if ending := re.fullmatch(r"\*\*/(\*?)([\w.-]*\w)", other):
        return glob.endswith(ending[2]) if ending[1] else f"/{glob}".endswith(f"/{ending[2]}")
    return False
