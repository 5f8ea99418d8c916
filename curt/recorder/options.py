"""What the hook is given beside its payload: flags, a context, and perhaps a supervisor."""

import argparse
import os
import sys
import time
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NoReturn, Protocol

from msgspec import Struct, field

from curt.errors import CurtError, did_you_mean
from curt.model.events import Decision, Mode

_FLAGS = ("--agent", "--store", "--rules", "--mode", "--run", "--resident")


class HookOptions(Struct, frozen=True):
    agent: str | None = None
    rules: Sequence[str] = ()
    mode: Mode = "shadow"
    run: str | None = None  # the folder of the `curt run` that this hook works for
    store: str | None = None

    @property
    def enforces(self) -> bool:
        return bool(self.rules) and self.mode == "enforce"


class Context(Struct, frozen=True):
    """Where and when the agent started the hook. `now` is in milliseconds."""

    environment: Mapping[str, str]
    folder: str = field(default_factory=os.getcwd)
    now: int = field(default_factory=lambda: time.time_ns() // 1_000_000)
    may_detach: bool = False  # whether to leave a process behind that completes an ended session
    is_warm: bool = False  # whether this process has loaded the parsers already
    first_tried: int | None = None  # the `now` of a worker that took this event and gave no reply

    @property
    def platform(self) -> str:
        return "macos" if sys.platform == "darwin" else "linux"


class Supervisor(Protocol):
    """Whatever runs the agent unattended."""

    @property
    def scopes(self) -> Sequence[str]:
        """The folders to which the scope guard is narrowed."""

    def register_session(self, session: str, transcript: str) -> None: ...

    def veto(self) -> tuple[str, str] | None:
        """A rule's name and a reason, if no call may run any more."""

    def answer(self, decision: Decision, rule: str | None) -> Decision:
        """Take note of a verdict, and say what the agent is to be told."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise CurtError(message)  # argparse would exit 2, which an agent takes for an order


def parse_flags(arguments: Sequence[str]) -> HookOptions:
    # With no width, argparse imports shutil to find one.
    formatter = partial(argparse.HelpFormatter, width=80)
    parser = _Parser("curt record", add_help=False, allow_abbrev=False, formatter_class=formatter)
    for flag in ("--agent", "--store", "--run"):
        parser.add_argument(flag, type=_not_empty)
    parser.add_argument("--rules", type=_not_empty, action="append", default=[])
    parser.add_argument("--mode", choices=["shadow", "enforce"], default="shadow")
    parser.add_argument("--resident", action="store_true")
    flags, unknown = parser.parse_known_args(arguments)
    if unknown:
        name = unknown[0].partition("=")[0]
        raise CurtError(f"unknown option `{name}`", did_you_mean(name, _FLAGS))
    return HookOptions(flags.agent, flags.rules, flags.mode, flags.run, flags.store)


def _not_empty(value: str) -> str:
    if not value:
        raise argparse.ArgumentTypeError("expected a value")
    return value
