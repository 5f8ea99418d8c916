"""What `curt suggest --for` comes to, for any client."""

from typing import NamedTuple

from msgspec import Struct


class Saving(Struct):
    """`saves` prompts come back without this entry. `shared` of them need another new one too."""

    entry: str
    saves: int = 0
    shared: int = 0


class Remaining(Struct):
    """Prompts that stay. They are `removable` if an entry that curt did not propose lifts them."""

    cause: str
    prompts: int
    removable: bool
    why: str


class AllowSuggestion(Struct):
    sessions: int
    left_out: int  # the sessions of other clients
    prompts_before: int
    prompts_after: int
    allow: list[Saving]
    remaining: list[Remaining]


class Proposal(NamedTuple):
    found: AllowSuggestion
    settings: bytes  # the client's file, with the entries added
    list_name: str  # where in that file they go
    runs_project_code: bool  # whether an entry allows a test, a build or a task
