"""One file of a policy, in whatever language, and what `curt check` can find wrong with it."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum
from typing import TYPE_CHECKING, Literal, NamedTuple

from msgspec import Struct

from curt.actions.request import Request
from curt.errors import PolicyError
from curt.model.events import PolicySource
from curt.policy.engine import SomeEngine, Tags
from curt.policy.verdict import Rule
from curt.redaction.secrets import is_redacted
from curt.support.codec import Json

if TYPE_CHECKING:
    from curt.policy.nets.engine import NetEngine

HOOK = "hook"  # the kind of `hook:COMMAND`, whose text is the command

FindingKind = Literal[
    "unbounded",
    "never-fires",
    "deadlock",
    "typo",
    "unused-map",
    "trap",
    "empty",
    "no-effect",
    "surprise",
    "escape",
    "accident",
]


class Cause(Enum):
    """Why a part of a call cannot be seen."""

    UNRECORDED = "unrecorded"
    REDACTED = "redacted"
    COMPUTED = "computed"
    OPAQUE = "opaque"


class Uncertainty(NamedTuple):
    """Why a call's tags are in doubt: the kind of cause, and a phrase for the user."""

    cause: Cause
    why: str


UNRECORDED = Uncertainty(Cause.UNRECORDED, "its input was not recorded")


class Guess(NamedTuple):
    """The tags that a call would have if its hidden part earned `tag`."""

    tag: str
    tags: Tags
    uncertainty: Uncertainty


Definitions = dict[str, object]  # for each mapped name that a rule depends on, its maps


class WrittenRule(NamedTuple):
    """A rule in the form that is used to compare two versions of a policy."""

    rule: Rule
    form: object  # equal for rules that say the same of the same names
    definitions: Definitions


class FieldPattern(NamedTuple):
    """What a file looks for in one field of a tool's input."""

    tool: str
    field: str
    pattern: str
    is_regex: bool


class PolicyFinding(Struct, frozen=True):
    """One thing that `curt check` finds wrong with a policy."""

    kind: FindingKind
    at: str
    message: str
    hint: str | None = None
    excerpt: str | None = None  # the line, with the place marked

    @classmethod
    def of(cls, kind: FindingKind, error: PolicyError) -> "PolicyFinding":
        at = f"{error.path}:{error.line}" if error.line else error.path
        return cls(kind, at, error.message, error.hint, error.excerpt or None)

    @classmethod
    def unused_map(cls, at: str, name: str) -> "PolicyFinding":
        return cls("unused-map", at, f"no rule uses `{name}`")


def in_order(findings: Iterable[PolicyFinding]) -> list[PolicyFinding]:
    """Findings sorted by file and line, with no repeats."""
    return sorted(dict.fromkeys(findings), key=_position)


def _position(finding: PolicyFinding) -> tuple[str, int]:
    path, _, line = finding.at.rpartition(":")
    return (path, int(line)) if line.isdigit() else (finding.at, 0)


class PolicyFile(ABC):
    """A compiled file: its rules in order, the engines that run them, and how it tags a call."""

    agent: str | None = None  # if set, it judges only this agent's sessions
    protects_curt = True  # whether it brings protect-curt into a policy

    def __init__(
        self, source: PolicySource, rules: Sequence[Rule], engines: Sequence[SomeEngine]
    ) -> None:
        self.source = source
        self.sources: Sequence[PolicySource] = [source]
        self.rules = rules
        self.engines = engines

    @property
    def paths(self) -> list[str]:
        """The names of the files that it was read from, the built-in ones aside."""
        parts = (part for source in self.sources for part in with_includes(source))
        return [part.name for part in parts if not is_built_in(part.name)]

    @property
    def minds_losses(self) -> bool:
        """Whether a rule depends on what the disk shows that a call would destroy."""
        return False

    def judges(self, agent: str) -> bool:
        return self.agent in (None, agent)

    @abstractmethod
    def tags(self, request: Request) -> Tags:
        """The names that this file gives to each action of a call."""

    def rewrite(self, request: Request) -> Json | None:
        """The call's new input, if this file changes it."""
        return None

    @property
    def stop_engine(self) -> SomeEngine | None:
        """The engine whose rules name `stop`, if any do. Only it is asked about a stop."""
        return None

    def guesses(self, request: Request, tags: Tags) -> Iterator[Guess]:
        """Other tags that the call may really have had."""
        return iter(())

    def warnings(self) -> Iterator[PolicyError]:
        """Warnings about what is legal but probably not meant."""
        if not self.rules:
            has_bare_cr = "\r" in self.source.text.replace("\r\n", "")
            hint = "its lines end in CR alone: save it with LF" if has_bare_cr else None
            message = "it has no rules, so it allows everything"
            yield PolicyError(message, hint, path=self.source.name)

    # The rest is for checking and comparing policies. The gate asks none of it.

    def findings(self) -> Iterator[PolicyFinding]:
        """What is wrong in this file, taken by itself."""
        for warning in self.warnings():
            yield PolicyFinding.of("typo" if warning.line else "empty", warning)

    def written_rules(self) -> Iterator[WrittenRule]:
        return (WrittenRule(rule, evenly_spaced(rule.text), {}) for rule in self.rules)

    def names_in_rules(self) -> list[str]:
        """The names and tools that its nets use."""
        return []

    def mapped_names(self) -> set[str]:
        """The names that its maps give."""
        return set()

    def tools_named(self) -> list[str]:
        """Each name or glob in it that might be a tool's."""
        return []

    def field_patterns(self) -> Iterator[FieldPattern]:
        return iter(())

    def tagging_key(self) -> object:
        """A value that is equal for two files only if their nets see calls under the same names."""
        return None

    def engine_of(self, rule: Rule) -> "NetEngine | None":
        """The engine that runs a rule, if that is one of this file's nets."""
        return None


def is_built_in(name: str) -> bool:
    """Whether a name is a built-in policy's. Only a user's file has a suffix."""
    return "." not in name


def evenly_spaced(text: str) -> str:
    """A rule's text with exactly one space after each comma."""
    return re.sub(r" ?, ?", ", ", text)


def with_includes(source: PolicySource) -> Iterator[PolicySource]:
    """A source, followed by all that it includes at any depth."""
    yield source
    for included in source.includes:
        yield from with_includes(included)


def uncertainty_about(request: Request, field: str) -> Uncertainty | None:
    """Why a field of a call's input cannot be seen in full, or None if it can."""
    if request.input is None:
        return UNRECORDED
    if is_redacted(request.field(field) or ""):
        return Uncertainty(Cause.REDACTED, f"a secret was redacted from its {field}")
    return None
