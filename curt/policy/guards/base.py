"""The base classes of the guards."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

from curt.actions.request import Request
from curt.policy.engine import Engine, Opinion, Plan, Prepared, State, Tags
from curt.policy.verdict import Objection, Rule

Setting = int | tuple[str, ...]


class Guard(Engine[State, Prepared, Plan]):
    """An engine for one rule. `DEFAULTS` names its settings, each a number or a list."""

    DEFAULTS: ClassVar[Mapping[str, Setting]] = {}
    TAKES_PATHS: ClassVar[bool] = False

    def __init__(self, rule: Rule, settings: Mapping[str, Setting], paths: Sequence[str]) -> None:
        self.rule = rule
        self.settings = settings
        self.paths = paths

    def listed(self, name: str) -> tuple[str, ...]:
        """The value of a setting that is a list."""
        value = self.settings[name]
        assert isinstance(value, tuple)
        return value

    def number(self, name: str) -> int:
        """The value of a setting that is a number."""
        value = self.settings[name]
        assert isinstance(value, int)
        return value

    def scopes(self) -> Sequence[str]:
        return self.paths


class ActionGuard(Guard[None, list[Objection | None], None]):
    """A guard that judges each action by itself, with no history."""

    @abstractmethod
    def inspect(self, request: Request, tags: Tags) -> Iterator[Objection | None]:
        """For each action that concerns this guard: its objection, if it has one."""

    def start(self) -> None:
        return None

    def prepare(self, request: Request, tags: Tags) -> list[Objection | None] | None:
        return list(self.inspect(request, tags)) or None

    def judge(self, state: None, call: str, prepared: list[Objection | None]) -> Opinion[None]:
        objections = [objection for objection in prepared if objection]
        return Opinion(objections, involved=[(self.rule, "")], plan=None)


GuardKind = type[Guard[object, object, object]]  # the class of any guard


def words(text: str) -> tuple[str, ...]:
    return tuple(text.split())
