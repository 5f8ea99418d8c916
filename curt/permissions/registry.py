"""What each client's package here must provide, and how to load it on first use.

An agent has a package if its profile has `rules`. The package must have a module `rules`, and may
have a module `suggest`.
"""

from collections.abc import Mapping, Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple, Protocol, cast

from msgspec import Struct

from curt.model.profiles import PROFILES

if TYPE_CHECKING:
    from pathlib import Path

    from curt.model.events import PolicySource
    from curt.permissions.policy import ClientRules
    from curt.sources.selection import Report, Selection
    from curt.support.workers import Workers


class Rules(Protocol):
    """The module `rules`: the client's own permission rules, for `--rules`."""

    def in_force(self, root: str, environment: Mapping[str, str]) -> list["PolicySource"]:
        """The files that hold at `root`. Never empty: a client with no files still has verdicts."""

    def compile_rules(self, sources: Sequence["PolicySource"]) -> "ClientRules":
        """The files as one, pooled as the client pools them."""


class Suggest(Protocol):
    """The module `suggest`: `curt suggest --for`."""

    def propose(
        self,
        names: Sequence[str],
        output: "Path | None",
        selection: "Selection",
        report: "Report",
        workers: "Workers",
    ) -> "Proposal":
        """Entries to add to the settings in `names`, which will be written to `output`."""


def kind_of(agent: str) -> str:
    """The kind of source that holds the agent's rules."""
    rules = PROFILES[agent].rules
    assert rules, f"{agent} has a package here, so its profile needs `rules`"
    return rules.kind


def rules_of(agent: str) -> Rules:
    return cast(Rules, import_module(_module_name(agent, "rules")))


def suggest_of(agent: str) -> Suggest:
    return cast(Suggest, import_module(_module_name(agent, "suggest")))


def agents_with_suggestions() -> list[str]:
    agents = (agent for agent, profile in PROFILES.items() if profile.rules)
    return [agent for agent in agents if find_spec(_module_name(agent, "suggest"))]


def _module_name(agent: str, module: str) -> str:
    return f"{__package__}.{PROFILES[agent].package}.{module}"


class Saving(Struct):
    """A proposed allow entry, and how many prompts it saves."""

    entry: str
    saves: int = 0  # the prompts that would come back without this entry
    shared: int = 0  # how many of those also need another new entry


class Remaining(Struct):
    """Prompts with one cause that the proposed entries do not remove."""

    cause: str
    prompts: int
    removable: bool  # whether an entry that curt did not propose would remove them
    why: str  # why curt proposes none


class AllowSuggestion(Struct):
    """The entries that `curt suggest --for` proposes, and their effect on the history."""

    sessions: int
    left_out: int  # the sessions of other clients
    prompts_before: int
    prompts_after: int
    allow: list[Saving]
    remaining: list[Remaining]


class Proposal(NamedTuple):
    """The result of `curt suggest --for`: the suggestion, and a settings file that has it."""

    found: AllowSuggestion
    settings: bytes  # the client's file, with the entries added
    list_name: str  # where in that file they go
    runs_project_code: bool  # whether an entry allows a test, a build or a task
