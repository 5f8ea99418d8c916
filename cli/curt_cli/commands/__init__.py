"""One module for each command: parse the arguments, call the library, render the result.

Commands import the library when they run, so that `--help` does not wait for it to load.
"""

from collections.abc import Callable
from typing import NamedTuple


class Extras(NamedTuple):
    """What the app gives a command as `context.obj`."""

    passed_on: list[str]  # the words after `--`, for the agent. `log` gets the `--` too
    run_curt: Callable[[list[str]], int]


class DeniedError(Exception):
    """Ends a `curt run` in which a call was denied."""
