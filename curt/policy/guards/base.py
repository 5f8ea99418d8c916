"""What the guards share."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

from curt.actions.request import Request
from curt.policy.engine import Engine, Opinion, Tags
from curt.policy.verdict import Objection, Rule

Setting = int | tuple[str, ...]


class Guard(Engine):
    """An engine for one rule. `DEFAULTS` names its settings, each a number or a list."""

    DEFAULTS: ClassVar[Mapping[str, Setting]] = {}
    TAKES_PATHS: ClassVar[bool] = False

    def __init__(self, rule: Rule, settings: Mapping[str, Setting], paths: Sequence[str]) -> None:
        self.rule = rule
        self.settings = settings
        self.paths = paths

    def listed(self, name: str) -> tuple[str, ...]:
        value = self.settings[name]
        assert isinstance(value, tuple)
        return value

    def number(self, name: str) -> int:
        value = self.settings[name]
        assert isinstance(value, int)
        return value

    def inspect(self, request: Request, tags: Tags) -> Iterator[Objection | None]:
        """For each action that concerns a guard with no state: its objection, if it has one."""
        return iter(())

    def prepare(self, request: Request, tags: Tags) -> Any:
        return list(self.inspect(request, tags))

    def judge(self, state: Any, call: str, prepared: Any) -> Opinion:
        return Opinion([each for each in prepared if each], involved=[(self.rule, "")])


def words(text: str) -> tuple[str, ...]:
    return tuple(text.split())
