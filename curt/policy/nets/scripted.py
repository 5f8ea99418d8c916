"""Nets written in Python, for what the language cannot say. Their code runs with curt's rights."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from types import ModuleType
from typing import Any

import msgspec

from curt.errors import PolicyError
from curt.model.events import PolicySource
from curt.policy.nets.net import Net
from curt.support.codec import Json

_MODULE = "curt_policy"


def nets_in(source: PolicySource) -> list[Net]:
    """Run the file. Its nets are those in `nets`, or else every `Net` that it names."""
    module = sys.modules[_MODULE] = ModuleType(_MODULE)  # dataclasses look their module up
    code = consult(source.name, compile, source.text, source.name, "exec")
    consult(source.name, exec, code, vars(module))
    listed = vars(module).get("nets")
    candidates = listed if isinstance(listed, list | tuple) else vars(module).values()
    nets = list({id(net): net for net in candidates if isinstance(net, Net)}.values())
    if not nets:
        raise PolicyError("it defines no net", "assign a `curt.Net` to a name", path=source.name)
    return nets


def consult(at: str, function: Callable[..., Any], *arguments: object) -> Any:
    """Call a policy's own code. If that fails, it is an error and never a pass."""
    path = at.rpartition(":")[0] if at.rpartition(":")[2].isdigit() else at
    try:
        with redirect_stdout(sys.stderr):  # stdout carries the hook's reply
            return function(*arguments)
    except (Exception, SystemExit) as error:
        import traceback  # slow to load

        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == path]
        line = error.lineno if isinstance(error, SyntaxError) else lines[-1] if lines else None
        raise PolicyError(f"{type(error).__name__}: {error}", path=path, line=line) from None


def as_stored(at: str, meta: Json) -> Json:
    """A copy of the metadata, just as the next hook process would find it."""
    copy: Json = consult(at, lambda: msgspec.json.decode(msgspec.json.encode(meta)))
    return copy
