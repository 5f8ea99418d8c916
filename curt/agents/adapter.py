"""What an agent's package provides. Each protocol is met by one module of that package."""

from collections.abc import Mapping
from typing import Protocol

from curt.agents.payload import Payload
from curt.codec import Json
from curt.events import Event
from curt.log.ledger import Ledger


class Hooks(Protocol):
    def project_root(self, payload: Payload, environment: Mapping[str, str]) -> str: ...

    def translate(self, payload: Payload, ledger: Ledger) -> list[Event]:
        """The events that a payload reports. The ledger drops those it already holds."""


class Settings(Protocol):
    def settings_path(self, project: str, scope: str, environment: Mapping[str, str]) -> str:
        """The file that holds the hooks. `scope` is `project`, `local` or `user`."""

    def handlers(self, command: str) -> dict[str, Json]:
        """The handler to install for each hook event."""
