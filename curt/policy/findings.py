"""What `curt check` finds wrong with a policy."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from curt.errors import PolicyError

Kind = Literal[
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


class PolicyFinding(Struct, frozen=True):
    kind: Kind
    at: str
    message: str
    hint: str | None = None
    excerpt: str | None = None  # the line, with the place marked

    @classmethod
    def of(cls, kind: Kind, error: PolicyError) -> "PolicyFinding":
        at = f"{error.path}:{error.line}" if error.line else error.path
        return cls(kind, at, error.message, error.hint, error.excerpt or None)

    @classmethod
    def unused_map(cls, at: str, name: str) -> "PolicyFinding":
        return cls("unused-map", at, f"no rule uses `{name}`")


def in_order(findings: Iterable[PolicyFinding]) -> list[PolicyFinding]:
    """By file and line, with no repeats."""
    return sorted(dict.fromkeys(findings), key=_position)


def _position(finding: PolicyFinding) -> tuple[str, int]:
    path, _, line = finding.at.rpartition(":")
    return (path, int(line)) if line.isdigit() else (finding.at, 0)
