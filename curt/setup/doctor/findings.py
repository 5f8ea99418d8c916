"""The result of one of `curt doctor`'s checks."""

from typing import Literal

from msgspec import Struct


class SetupFinding(Struct, frozen=True):
    check: str
    status: Literal["ok", "note", "problem"]
    message: str
    fix: str | None = None


def ok(check: str, message: str) -> SetupFinding:
    return SetupFinding(check, "ok", message)


def note(check: str, message: str, fix: str) -> SetupFinding:
    return SetupFinding(check, "note", message, fix)


def problem(check: str, message: str, fix: str) -> SetupFinding:
    return SetupFinding(check, "problem", message, fix)
