"""Damage to a log, as a value that code can decide on. Its sentence is only for people."""

from typing import Literal

from msgspec import Struct


class Damage(Struct, frozen=True):
    """A stretch of a log's bytes that fails its checks."""

    kind: Literal["torn", "corrupt"]  # only an append that was cut short at the end is torn
    start: int
    end: int
    cause: str

    def __str__(self) -> str:
        return f"{self.kind} at bytes {self.start}-{self.end}: {self.cause}"
