"""The unit that rules judge."""

from typing import Literal

from msgspec import Struct

BUILT_IN_NAMES = frozenset({"read", "write"})


class Action(Struct):
    """The call itself, or one thing that it does."""

    kind: Literal["call", "file"]
    names: tuple[str, ...]
    path: str | None = None
    # The earlier actions of this call, by position, that must have succeeded for this one to run.
    needs: frozenset[int] = frozenset()
    # Why the call's success would not show that this action succeeded. Empty if it would.
    unproven: str = ""
