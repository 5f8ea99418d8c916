"""What the doctor has to say."""

from typing import Literal

from msgspec import Struct


class SetupFinding(Struct, frozen=True):
    check: str
    status: Literal["ok", "note", "problem"]
    message: str
    fix: str | None = None

    @classmethod
    def problem(cls, check: str, message: str, fix: str) -> "SetupFinding":
        return cls(check, "problem", message, fix)
