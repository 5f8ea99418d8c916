"""What the guards share."""

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar, Literal, NamedTuple

from curt.actions.request import Request
from curt.policy.nets.net import Net, Transition

Level = Literal["warn", "deny"]
Setting = int | tuple[str, ...]

PASS = "pass"  # the label of something that a guard looked at and let through


class Alarm(NamedTuple):
    level: Level
    why: str


class Guard:
    """`DEFAULTS` names the settings. A number stays a number, and a list a list."""

    DEFAULTS: ClassVar[Mapping[str, Setting]] = {}
    TAKES_PATHS: ClassVar[bool] = False

    def __init__(self, settings: Mapping[str, Setting], paths: Sequence[str] = ()) -> None:
        self.settings = {**self.DEFAULTS, **settings}
        self.paths = paths

    def listed(self, name: str) -> tuple[str, ...]:
        value = self.settings[name]
        assert isinstance(value, tuple)
        return value

    def number(self, name: str) -> int:
        value = self.settings[name]
        assert isinstance(value, int)
        return value

    def inspect(
        self, request: Request, guessed: Sequence[bool]
    ) -> Iterator[tuple[int, Alarm | None]]:
        """A finding for each action that concerns this guard, by position.

        `guessed` actions are to be taken at their worst, to see whether the verdict hangs on them.
        """
        yield 0, None


def guard_net(name: str) -> Net:
    return Net(
        f"guard-{name}",
        ["never"],
        {},
        [
            Transition(PASS, tools=[PASS]),
            Transition("warn", tools=["warn"], type="warn"),
            Transition("deny", ["never"], ["never"], ["deny"]),
        ],
    )


def words(text: str) -> tuple[str, ...]:
    return tuple(text.split())
