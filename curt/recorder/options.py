"""The flags of `curt record`. They are read by hand, since a parser would double its run."""

from collections.abc import Sequence

from msgspec import Struct

from curt.errors import CurtError, did_you_mean
from curt.model.events import Mode

_VALUED = ("--agent", "--store", "--rules", "--mode", "--run")


class HookOptions(Struct, frozen=True):
    agent: str | None = None
    rules: Sequence[str] = ()
    mode: Mode = "shadow"
    run: str | None = None  # the folder of the `curt run` that this hook works for
    store: str | None = None

    @property
    def enforces(self) -> bool:
        return bool(self.rules) and self.mode == "enforce"


def parse_flags(arguments: Sequence[str]) -> HookOptions:
    given: dict[str, list[str]] = {}
    words = (word for word in arguments if word != "--resident")
    for word in words:
        name, equals, value = word.partition("=")
        if name not in _VALUED:
            raise CurtError(
                f"unknown option `{name}`", did_you_mean(name, [*_VALUED, "--resident"])
            )
        given.setdefault(name, []).append(value if equals else next(words, ""))
        if not given[name][-1]:
            raise CurtError(f"`{name}` needs a value")
    last = {name: values[-1] for name, values in given.items()}
    if (mode := last.get("--mode", "shadow")) not in ("shadow", "enforce"):
        raise CurtError(f"the mode is shadow or enforce, not `{mode}`")
    return HookOptions(
        last.get("--agent"),
        given.get("--rules", []),
        "enforce" if mode == "enforce" else "shadow",
        last.get("--run"),
        last.get("--store"),
    )
