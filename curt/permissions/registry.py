"""Each client's package here, found by its profile. Its modules load when they are first needed.

An agent has a package if its profile has `rules`. The module `rules` is needed, `suggest` is not.
"""

from collections.abc import Mapping, Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Protocol, cast

from curt.model.profiles import PROFILES

if TYPE_CHECKING:
    from pathlib import Path

    from curt.model.events import PolicySource
    from curt.permissions.policy import ClientRules
    from curt.permissions.proposal import Proposal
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
